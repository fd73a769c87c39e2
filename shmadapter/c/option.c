/* Socket options: conversion between Linux's formats and the integers that the adapter stores. */
#include <netinet/tcp.h>
#include <string.h>

#include "internal.h"

enum option_format { BOOLEAN, NUMBER, BUFFER, TIMEOUT, LINGER, INTERFACE };

/* Linux's minimum buffer sizes. */
enum { MIN_RECEIVE_BUFFER = 2304, MIN_SEND_BUFFER = 4608 };

static const struct option_spec {
    int level, name;
    enum option option;
    enum option_format format;
    int min, max;
} option_specs[] = {
    {SOL_SOCKET, SO_REUSEADDR, OPT_REUSE_ADDRESS, BOOLEAN, 0, 0},
    {SOL_SOCKET, SO_REUSEPORT, OPT_REUSE_PORT, BOOLEAN, 0, 0},
    {SOL_SOCKET, SO_BROADCAST, OPT_BROADCAST, BOOLEAN, 0, 0},
    {SOL_SOCKET, SO_KEEPALIVE, OPT_KEEP_ALIVE, BOOLEAN, 0, 0},
    {SOL_SOCKET, SO_RCVBUF, OPT_RECEIVE_BUFFER, BUFFER, MIN_RECEIVE_BUFFER, BUFFER_BYTES},
    {SOL_SOCKET, SO_SNDBUF, OPT_SEND_BUFFER, BUFFER, MIN_SEND_BUFFER, BUFFER_BYTES},
    {SOL_SOCKET, SO_RCVBUFFORCE, OPT_RECEIVE_BUFFER, BUFFER, MIN_RECEIVE_BUFFER, BUFFER_BYTES},
    {SOL_SOCKET, SO_SNDBUFFORCE, OPT_SEND_BUFFER, BUFFER, MIN_SEND_BUFFER, BUFFER_BYTES},
    {SOL_SOCKET, SO_RCVTIMEO, OPT_RECEIVE_TIMEOUT, TIMEOUT, 0, 0},
    {SOL_SOCKET, SO_SNDTIMEO, OPT_SEND_TIMEOUT, TIMEOUT, 0, 0},
    {SOL_SOCKET, SO_LINGER, OPT_LINGER, LINGER, 0, 0},
    {SOL_SOCKET, SO_PRIORITY, OPT_PRIORITY, NUMBER, 0, INT32_MAX},
    {IPPROTO_IP, IP_TOS, OPT_TOS, NUMBER, 0, 255},
    {IPPROTO_IP, IP_TTL, OPT_TTL, NUMBER, 1, 255},
    {IPPROTO_IP, IP_MULTICAST_TTL, OPT_MULTICAST_TTL, NUMBER, 0, 255},
    {IPPROTO_IP, IP_MULTICAST_LOOP, OPT_MULTICAST_LOOP, BOOLEAN, 0, 0},
    {IPPROTO_IP, IP_MULTICAST_ALL, OPT_MULTICAST_ALL, BOOLEAN, 0, 0},
    {IPPROTO_IP, IP_MULTICAST_IF, OPT_MULTICAST_INTERFACE, INTERFACE, 0, 0},
    {IPPROTO_TCP, TCP_NODELAY, OPT_NO_DELAY, BOOLEAN, 0, 0},
    {IPPROTO_TCP, TCP_QUICKACK, OPT_QUICK_ACK, BOOLEAN, 0, 0},
    {IPPROTO_TCP, TCP_KEEPIDLE, OPT_KEEP_IDLE, NUMBER, 1, 32767},
    {IPPROTO_TCP, TCP_KEEPINTVL, OPT_KEEP_INTERVAL, NUMBER, 1, 32767},
    {IPPROTO_TCP, TCP_KEEPCNT, OPT_KEEP_COUNT, NUMBER, 1, 127},
    {IPPROTO_TCP, TCP_USER_TIMEOUT, OPT_USER_TIMEOUT, NUMBER, 0, INT32_MAX},
};

/* Integer options that only the library stores. */
static const struct stored_option {
    int level, name, initial;
} stored_options[] = {
    /* These enable control messages, */
    {SOL_SOCKET, SO_TIMESTAMP, 0},
    {SOL_SOCKET, SO_TIMESTAMPNS, 0},
    {IPPROTO_IP, IP_PKTINFO, 0},
    {IPPROTO_IP, IP_RECVTTL, 0},
    {IPPROTO_IP, IP_RECVTOS, 0},
    /* and these have no effect on the simulated network. */
    {SOL_SOCKET, SO_OOBINLINE, 0},
    {SOL_SOCKET, SO_DONTROUTE, 0},
    {SOL_SOCKET, SO_DEBUG, 0},
    {SOL_SOCKET, SO_MARK, 0},
    {SOL_SOCKET, SO_NO_CHECK, 0},
    {SOL_SOCKET, SO_BUSY_POLL, 0},
    {SOL_SOCKET, SO_INCOMING_NAPI_ID, 0},
    {IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_WANT},
    {IPPROTO_IP, IP_RECVERR, 0},
    {IPPROTO_IP, IP_FREEBIND, 0},
    {IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 0},
    {IPPROTO_TCP, TCP_CORK, 0},
    {IPPROTO_TCP, TCP_MAXSEG, 1460},
    {IPPROTO_TCP, TCP_DEFER_ACCEPT, 0},
    {IPPROTO_TCP, TCP_FASTOPEN, 0},
    {IPPROTO_TCP, TCP_SYNCNT, 6},
    {IPPROTO_TCP, TCP_LINGER2, 60},
    {IPPROTO_TCP, TCP_WINDOW_CLAMP, 0},
    {IPPROTO_TCP, TCP_NOTSENT_LOWAT, 0},
};
_Static_assert(ARRAY_SIZE(stored_options) <= STORED_OPTION_LIMIT, "stored_options exceeds STORED_OPTION_LIMIT");

void reset_stored_options(const struct slot *s, const struct slot *listener)
{
    for (size_t i = 0; i < ARRAY_SIZE(stored_options); i++)
        kernel_state->stored_options[get_slot_index(s)][i] = listener ? kernel_state->stored_options[get_slot_index(listener)][i] : stored_options[i].initial;
}

int *find_stored_option(const struct slot *s, int level, int name)
{
    for (size_t i = 0; i < ARRAY_SIZE(stored_options); i++)
        if (stored_options[i].level == level && stored_options[i].name == name) return &kernel_state->stored_options[get_slot_index(s)][i];
    return NULL;
}

/* An option's bytes, aligned, and zero beyond their length. */
union value {
    int number;
    unsigned char byte;
    struct timeval timeout;
    struct linger linger;
    struct ip_mreq membership;
    struct group_req group;
    struct tcp_info info;
    char text[16];
};

static const struct option_spec *find_option_spec(int level, int name)
{
    for (const struct option_spec *k = option_specs; k < option_specs + ARRAY_SIZE(option_specs); k++)
        if (k->level == level && k->name == name) return k;
    fail_run("socket option %d of level %d is not simulated", name, level);
}

static size_t get_option_size(const struct option_spec *k)
{
    return k->format == TIMEOUT ? sizeof(struct timeval) : k->format == LINGER ? sizeof(struct linger) : sizeof(int);
}

/* Returns the adapter's number for a value, or a negative errno. */
static int64_t decode_option(const struct option_spec *k, union value v, socklen_t length)
{
    if (k->level == IPPROTO_IP && k->format != INTERFACE && length > 0 && length < sizeof(int))
        v.number = v.byte;
    else if (length < get_option_size(k))
        return -EINVAL;
    switch (k->format) {
    case BOOLEAN:
        return v.number != 0;
    case BUFFER:
        return MIN(MAX(2 * (int64_t)(unsigned)v.number, k->min), k->max);
    case TIMEOUT:
        if (v.timeout.tv_usec < 0 || v.timeout.tv_usec >= SECOND / MICROSECOND) return -EDOM;
        return v.timeout.tv_sec < 0 ? 1 : to_nanoseconds(v.timeout.tv_sec, v.timeout.tv_usec * MICROSECOND);
    case LINGER: /* zero is off */
        return v.linger.l_onoff ? 1 + (int64_t)(unsigned)v.linger.l_linger : 0;
    case INTERFACE:
        return length >= sizeof v.membership ? v.membership.imr_interface.s_addr : (unsigned)v.number;
    default:
        return v.number >= k->min && v.number <= k->max ? v.number : -EINVAL;
    }
}

static union value encode_option(const struct option_spec *k, int64_t number)
{
    if (k->format == TIMEOUT) return (union value){.timeout = to_timeval(number)};
    if (k->format == LINGER) return (union value){.linger = {number > 0, MAX(number - 1, 0)}};
    return (union value){.number = number};
}

static bool is_invalid_level(const struct slot *s, int level)
{
    return level != SOL_SOCKET && level != IPPROTO_IP && level != (s->flags & IS_STREAM ? IPPROTO_TCP : IPPROTO_UDP);
}

static int change_membership(struct slot *s, int name, union value v, socklen_t length)
{
    bool by_index = name == MCAST_JOIN_GROUP || name == MCAST_LEAVE_GROUP;
    if (length < (by_index ? sizeof v.group : sizeof v.membership)) return -EINVAL;
    struct in_addr group = by_index ? ((struct sockaddr_in *)&v.group.gr_group)->sin_addr : v.membership.imr_multiaddr;
    enum op op = name == IP_ADD_MEMBERSHIP || name == MCAST_JOIN_GROUP ? OP_JOIN : OP_LEAVE;
    return call_adapter((struct request){.op = op, .socket = get_slot_index(s), .to.address = ntohl(group.s_addr)});
}

static int set_option(struct slot *s, int level, int name, union value v, socklen_t length)
{
    if (is_invalid_level(s, level)) return -ENOPROTOOPT;
    if ((level == SOL_SOCKET && name == SO_BINDTODEVICE) || (level == IPPROTO_TCP && name == TCP_CONGESTION)) return 0;
    if (level == IPPROTO_IP && (name == IP_ADD_MEMBERSHIP || name == IP_DROP_MEMBERSHIP || name == MCAST_JOIN_GROUP || name == MCAST_LEAVE_GROUP))
        return change_membership(s, name, v, length);
    int *stored_value = find_stored_option(s, level, name);
    if (stored_value) return length < (level == IPPROTO_IP ? 1 : sizeof(int)) ? -EINVAL : (*stored_value = v.number, 0);
    const struct option_spec *k = find_option_spec(level, name);
    int64_t value = decode_option(k, v, length);
    return value < 0 ? value : call_adapter((struct request){.op = OP_SET_OPTION, .socket = get_slot_index(s), .option = k->option, .value = value});
}

SYSCALL(setsockopt, int fd, int level, int name, const void *bytes, socklen_t length)
{
    struct slot *s = begin_socket_call(fd);
    if (!s) return PASS_THROUGH;
    if (!bytes) return length ? -EFAULT : -EINVAL;
    union value v = {.group = {0}};
    memcpy(&v, bytes, MIN(length, sizeof v));
    return set_option(s, level, name, v, length);
}

/* Returns the value of a read-only option, or -1. */
static int get_read_only_option(struct slot *s, int name)
{
    bool stream = s->flags & IS_STREAM;
    switch (name) {
    case SO_ERROR:
        return s->flags & HAS_ERROR ? -call_socket_op(s, OP_TAKE_ERROR, 0) : 0;
    case SO_TYPE:
        return stream ? SOCK_STREAM : SOCK_DGRAM;
    case SO_PROTOCOL:
        return stream ? IPPROTO_TCP : IPPROTO_UDP;
    case SO_DOMAIN:
        return AF_INET;
    case SO_ACCEPTCONN:
        return !!(s->flags & IS_LISTENING);
    case SO_RCVLOWAT:
    case SO_SNDLOWAT:
        return 1;
    default:
        return -1;
    }
}

static struct tcp_info get_tcp_info(const struct slot *s)
{
    int state = s->flags & IS_LISTENING ? TCP_LISTEN : s->flags & IS_CONNECTING ? TCP_SYN_SENT : !(s->flags & IS_CONNECTED) ? TCP_CLOSE
              : s->flags & HAS_EOF ? TCP_CLOSE_WAIT : s->flags & IS_WRITE_SHUT ? TCP_FIN_WAIT2 : TCP_ESTABLISHED;
    int segment = *find_stored_option(s, IPPROTO_TCP, TCP_MAXSEG);
    return (struct tcp_info){.tcpi_state = state, .tcpi_snd_mss = segment, .tcpi_rcv_mss = segment};
}

/* Returns the value's size. */
static size_t get_option(struct slot *s, int level, int name, union value *v)
{
    const int *stored_value = find_stored_option(s, level, name);
    if (stored_value) return v->number = *stored_value, sizeof(int);
    if (level == SOL_SOCKET && (v->number = get_read_only_option(s, name)) >= 0) return sizeof(int);
    if (level == IPPROTO_TCP && name == TCP_INFO) return v->info = get_tcp_info(s), sizeof v->info;
    if (level == IPPROTO_TCP && name == TCP_CONGESTION) return *v = (union value){.text = "reno"}, sizeof v->text;
    if ((level == IPPROTO_IP && (name == IP_OPTIONS || name == IP_PKTOPTIONS)) || (level == SOL_SOCKET && name == SO_BINDTODEVICE)) return 0;
    const struct option_spec *k = find_option_spec(level, name);
    *v = encode_option(k, s->options[k->option]);
    return get_option_size(k);
}

SYSCALL(getsockopt, int fd, int level, int name, void *bytes, socklen_t *length)
{
    struct slot *s = begin_socket_call(fd);
    if (!s) return PASS_THROUGH;
    if (!bytes || !length) return -EFAULT;
    if (is_invalid_level(s, level)) return -EOPNOTSUPP;
    union value v;
    size_t size = get_option(s, level, name, &v);
    *length = MIN(*length, size);
    memcpy(bytes, &v, *length);
    return 0;
}
