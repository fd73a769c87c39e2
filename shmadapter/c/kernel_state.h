/* The simulated kernel's state, shared by the processes of one program. Only the thread that holds the run token
 * accesses it, so it needs no locks. Each process maps it at a different address, so records refer to each other
 * by index. */
#ifndef RTID_KERNEL_STATE_H
#define RTID_KERNEL_STATE_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "layout.h"

enum {
    THREAD_LIMIT = 2048,
    PROCESS_LIMIT = 256,
    DESCRIPTOR_LIMIT = 1 << 16,
    TIMER_LIMIT = 256, /* of a process */
    TIMERFD_LIMIT = 1024,
    EPOLL_LIMIT = 256,
    EPOLL_ITEM_LIMIT = 1 << 19,
    TREE_CAPACITY = 2048,
    STORED_OPTION_LIMIT = 32,
    SIGNAL_LIMIT = 64,
};

/* A set of signals in the kernel's format. */
typedef uint64_t signal_set;

enum kind {
    KIND_UNKNOWN, /* not classified yet */
    KIND_FILE,    /* never blocks */
    KIND_RANDOM,
    KIND_ROUTING, /* a netlink socket that queries interfaces */
    KIND_INTERNAL,   /* a pipe, eventfd or the like, which only this program can change */
    KIND_EXTERNAL, /* a Unix socket, named pipe or device, which other programs can change too */
    KIND_OUTPUT,  /* stdout or stderr, read by the launcher */
    /* The library simulates these, and counts their references. */
    KIND_SOCKET,
    KIND_TIMERFD,
    KIND_EPOLL,
    KIND_COUNT,
};

struct object {
    uint16_t kind, index;
};

struct watch {
    struct object object; /* a socket or an epoll set */
    uint32_t interest;
    uint32_t event_count; /* the object's count when the wait began */
};

struct tournament_tree {
    int64_t nodes[2 * TREE_CAPACITY];
};
_Static_assert(TREE_CAPACITY >= THREAD_LIMIT && TREE_CAPACITY >= TIMERFD_LIMIT, "TREE_CAPACITY must cover THREAD_LIMIT and TIMERFD_LIMIT");

/* The conditions that wake a blocked thread. */
struct wait {
    int64_t deadline;
    int watch_count;
    bool wake_on_ipc, wake_on_end;
    uint64_t ipc_event_count;
    uintptr_t futex;
    uint32_t futex_bits;
    bool futex_shared;
};

enum state {
    FREE,
    READY, /* or running */
    WAITING,
    SUSPENDED, /* in vfork */
    ZOMBIE,      /* its process has exited, and waits in wait_as_zombie */
};

struct thread {
    struct doorbell doorbell;
    _Atomic uint64_t wakeup_count; /* incremented each time that the thread is passed the run token */
    enum state state;       /* written by set_state alone */
    uint64_t queue_order; /* the lowest runs first, and is woken first */
    struct wait wait;
    bool woken; /* through its futex */

    int process;
    pid_t tid;
    uint32_t *tid_word; /* cleared when the thread exits */
    int vfork_parent;   /* the parent's thread index plus one, or zero */

    /* The system call in progress. */
    volatile bool in_library;
    const struct call *call;
    int64_t call_start_time;
    struct object pinned_object;

    volatile bool signals_blocked; /* all signals are blocked, and mask is the program's own */
    volatile bool signal_pending;  /* a signal may be pending */
    bool has_wait_mask;
    volatile signal_set mask;
    signal_set wait_mask;
};

struct timer {
    bool used, has_fired;
    clockid_t clock;
    int64_t expiry, interval;
    struct sigevent event;
    int overruns;
};

struct action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    signal_set mask;
};

struct process {
    bool used, threaded, is_zombie;
    _Atomic uint32_t started;
    pid_t pid;
    int64_t next_expiry;
    int timer_count, descriptor_count; /* upper bounds on the indices in use */
    signal_set handled_signals;
    struct action actions[SIGNAL_LIMIT + 1];
    struct timer timers[TIMER_LIMIT];
    struct object descriptors[DESCRIPTOR_LIMIT];
};

/* Items refer to each other by index in kernel_state.items. Index zero means none. */
struct epoll_item {
    bool used, has_new_event;
    int set, fd;
    struct object object;
    uint32_t events; /* none, once a one-shot has fired */
    uint32_t seen_events;
    uint64_t data;
    int next_sibling;        /* the next item of the same object, or the next free one */
    int next, previous; /* links in the set's ready list; next is zero if the item is not queued */
};

struct epoll {
    int queued, first;
    uint32_t event_count;
    enum kind real_kind; /* KIND_INTERNAL or KIND_EXTERNAL, if the kernel's set has members */
};

/* The descriptors that the library keeps open in every process. */
enum { RESERVED_LINK, RESERVED_TABLE, RESERVED_LIVENESS_PIPE, RESERVED_KERNEL_STATE, RESERVED_COUNT };

struct kernel_state {
    struct reply last_reply;
    uint64_t request_tail, request_head, reply_head;
    bool in_request;

    _Atomic uint64_t run_token; /* a serial number times THREAD_LIMIT, plus the running thread's index */
    uint64_t last_queue_order, ipc_event_count;
    int thread_count, process_count; /* upper bounds on the indices in use */
    _Atomic uint32_t thread_exiting;        /* the kernel clears this when the thread has exited */
    int exiting_process;                       /* a process that is exiting, other than the first */
    int idle_calls_left, shutdown_wait_count;
    uint64_t burst_count; /* sends in this turn */
    bool end_reported, finishing;

    uint64_t random_state;
    int reserved_fds[RESERVED_COUNT];
    struct {
        dev_t device;
        ino_t inode;
    } outputs[2];

    int references[KIND_COUNT][SOCKET_LIMIT];
    int first_items[KIND_COUNT][SOCKET_LIMIT];
    int stored_options[SOCKET_LIMIT][STORED_OPTION_LIMIT];
    struct timer timerfds[TIMERFD_LIMIT];
    struct tournament_tree expiries; /* of the timerfds in epoll sets, until the sets are notified */
    struct tournament_tree ready, deadlines;       /* of threads */
    uint64_t watching[THREAD_LIMIT / 64]; /* the threads that wait for an object or for IPC */
    struct thread threads[THREAD_LIMIT];
    struct watch watches[THREAD_LIMIT][SOCKET_LIMIT];
    struct epoll epolls[EPOLL_LIMIT];
    int item_count, free_item;
    struct epoll_item items[1 + EPOLL_ITEM_LIMIT];
    struct process processes[PROCESS_LIMIT];
};

#endif
