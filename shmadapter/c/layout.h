/* The memory that a program shares with its adapter. layout.go is the Go view of it, and a test checks that the
 * two match.
 *
 * A program has a link, which is a ring of requests and a ring of replies, and a table of sockets, each with a
 * ring of received bytes. The program-visible part of the table changes only while the program waits for a reply,
 * so it never depends on how fast either side runs.
 *
 * A program runs in turns. A turn lasts from the reply to one OP_WAIT until the next OP_WAIT. */
#ifndef RTID_LAYOUT_H
#define RTID_LAYOUT_H

#include <stdatomic.h>
#include <stdint.h>

enum {
    LAYOUT_VERSION = 3,
    LINK_BYTES = 128 << 10,   /* of each ring of a link */
    BUFFER_BYTES = 256 << 10, /* of a socket's ring */
    SOCKET_LIMIT = 1024,
    DATAGRAM_LIMIT = 65507,
    MESSAGE_OVERHEAD = 512, /* bytes charged to the send budget for each message, in addition to its payload */
    DOORBELL_DATA = 1,
    DOORBELL_REASONS = 3,
};

struct cursors {
    _Alignas(128) _Atomic uint64_t tail;
    _Alignas(128) _Atomic uint64_t head;
};

struct doorbell {
    _Alignas(128) _Atomic uint32_t word;
};

struct link {
    struct cursors requests, replies;
    struct doorbell adapter_doorbell, program_doorbell;
    _Alignas(4096) char request_bytes[LINK_BYTES];
    char reply_bytes[LINK_BYTES];
};

enum op {
    /* These get no reply. */
    OP_SEND = 1,
    OP_CONSUMED,
    OP_CLOSE,
    OP_WATCH,
    /* This ends the turn; its reply starts the next. With an option, every polled socket is watched. */
    OP_WAIT,
    /* These are answered in the same turn. */
    OP_FLUSH,
    OP_SOCKET,
    OP_BIND,
    OP_LISTEN,
    OP_ACCEPT,
    OP_CONNECT,
    OP_DISCONNECT,
    OP_SHUTDOWN,
    OP_LOCAL_NAME,
    OP_PEER_NAME,
    OP_TAKE_ERROR,
    OP_SET_OPTION,
    OP_JOIN,
    OP_LEAVE,
};

enum { READING = 1, WRITING = 2 };

/* In the machine's byte order. */
struct endpoint {
    uint32_t address;
    uint16_t port;
    uint16_t length; /* of the datagram that follows, in a socket's ring */
};

/* The header of each datagram in a socket's ring. */
struct datagram {
    struct endpoint from, to;
    int64_t arrival_time;
};

struct request {
    uint16_t op, option;
    uint16_t socket;
    uint16_t length; /* of the bytes that follow */
    struct endpoint to;
    int64_t value;
};

struct reply {
    int64_t now;
    int64_t send_budget, budget_renewal_time; /* bytes that may still be sent, and when the budget is refilled */
    struct endpoint name;
    int32_t result; /* negative: an errno */
    uint32_t ended;
};

enum flag {
    IS_STREAM = 1 << 0,
    IS_LISTENING = 1 << 1,
    IS_CONNECTING = 1 << 2,
    IS_CONNECTED = 1 << 3,
    IS_READ_SHUT = 1 << 4,
    IS_WRITE_SHUT = 1 << 5,
    HAS_ERROR = 1 << 6,
    HAS_PENDING_CONNECTION = 1 << 7,
    HAS_EOF = 1 << 8, /* the peer has shut down its sending side */
};

enum option {
    OPT_REUSE_ADDRESS,
    OPT_REUSE_PORT,
    OPT_BROADCAST,
    OPT_RECEIVE_BUFFER,
    OPT_RECEIVE_TIMEOUT,
    OPT_SEND_TIMEOUT,
    OPT_LINGER,
    OPT_MULTICAST_LOOP,
    OPT_MULTICAST_ALL,
    OPT_MULTICAST_TTL,
    /* These options have no effect on the simulated network, and are only stored. */
    OPT_SEND_BUFFER,
    OPT_MULTICAST_INTERFACE,
    OPT_PRIORITY,
    OPT_TOS,
    OPT_TTL,
    OPT_NO_DELAY,
    OPT_QUICK_ACK,
    OPT_KEEP_ALIVE,
    OPT_KEEP_IDLE,
    OPT_KEEP_INTERVAL,
    OPT_KEEP_COUNT,
    OPT_USER_TIMEOUT,
    OPTION_COUNT,
};

struct slot {
    struct cursors received;
    /* The program writes these three, */
    uint64_t sent;
    uint16_t nonblocking;
    uint16_t polled; /* the directions that epoll sets monitor */
    /* and the adapter the rest. */
    uint32_t flags;
    uint64_t send_limit;
    int64_t options[OPTION_COUNT];
    uint32_t event_count; /* incremented at each event on the socket */
};

enum phase { PHASE_ABSENT, PHASE_STARTING, PHASE_IN_STEP, PHASE_AFTER_STEP };

struct table {
    uint32_t version;
    _Atomic uint32_t phase;
    int64_t epoch, tick, period;
    uint32_t broadcasts[4];
    _Atomic uint32_t failed; /* set after the failure text is written */
    char failure[508];
    uint64_t seed;
    uint32_t address, handshake;
    _Atomic uint32_t running_thread;
    char host_name[68];
    char library_directory[4096];
    char hosts[128 << 10]; /* in the form of /etc/hosts */
    /* The sockets with events since the previous reply, in the order of their first event. */
    uint32_t changed_count;
    uint16_t changed[SOCKET_LIMIT];
    _Alignas(4096) struct slot slots[SOCKET_LIMIT];
    char buffers[SOCKET_LIMIT][BUFFER_BYTES];
};

#endif
