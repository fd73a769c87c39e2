/* Creating, binding and connecting sockets. The adapter implements the operations; this file implements blocking. */
#include <linux/netlink.h>
#include <string.h>
#include <sys/ioctl.h>

#include "internal.h"

enum { DESCRIPTOR_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC };

int call_socket_op(struct slot *s, enum op op, int64_t value)
{
    return call_adapter((struct request){.op = op, .socket = get_slot_index(s), .value = value});
}

int read_address(const struct sockaddr *address, socklen_t length, struct endpoint *to)
{
    struct sockaddr_in in;
    if (length < sizeof in || length > sizeof(struct sockaddr_storage)) return -EINVAL;
    if (!address) return -EFAULT;
    memcpy(&in, address, sizeof in);
    *to = (struct endpoint){.address = ntohl(in.sin_addr.s_addr), .port = ntohs(in.sin_port)};
    return in.sin_family == AF_INET ? 0 : -EAFNOSUPPORT;
}

void write_address(struct endpoint name, struct sockaddr *address, socklen_t *length)
{
    if (!address || !length) return;
    struct sockaddr_in in = {.sin_family = AF_INET, .sin_port = htons(name.port), .sin_addr = {htonl(name.address)}};
    memcpy(address, &in, MIN(*length, sizeof in));
    *length = sizeof in;
}

/* The placeholder descriptor is an unconnected Unix socket. */
static long create_socket_descriptor(int flags, struct request request, const struct slot *listener)
{
    long fd = sys(socket, AF_UNIX, SOCK_STREAM | flags, 0);
    int socket = fd < 0 ? fd : call_adapter(request);
    if (socket < 0) {
        if (fd >= 0) sys(close, fd);
        return socket;
    }
    table->slots[socket].nonblocking = !!(flags & SOCK_NONBLOCK);
    reset_stored_options(&table->slots[socket], listener);
    return install_object(fd, (struct object){KIND_SOCKET, socket});
}

static long open_socket(int type, int protocol, int flags)
{
    bool stream = type == SOCK_STREAM;
    if (protocol == (stream ? IPPROTO_UDP : IPPROTO_TCP) && type != SOCK_RAW) return -EPROTONOSUPPORT;
    if ((!stream && type != SOCK_DGRAM) || (protocol != 0 && protocol != (stream ? IPPROTO_TCP : IPPROTO_UDP)))
        fail_run("a socket of type %d and protocol %d is not simulated, only UDP and TCP", type, protocol);
    return create_socket_descriptor(flags, (struct request){.op = OP_SOCKET, .value = stream}, NULL);
}

SYSCALL(socket, int domain, int type, int protocol)
{
    if (domain == AF_NETLINK && protocol == NETLINK_ROUTE) return open_routing_socket(type);
    if (domain == AF_UNIX || domain == AF_NETLINK) return PASS_THROUGH;
    count_idle_call();
    if (domain == AF_INET6) return -EAFNOSUPPORT; /* as on a host without IPv6 */
    if (domain != AF_INET) fail_run("a socket of address family %d is not simulated", domain);
    return open_socket(type & ~DESCRIPTOR_FLAGS, protocol, type & DESCRIPTOR_FLAGS);
}

SYSCALL(bind, int fd, const struct sockaddr *address, socklen_t length)
{
    struct slot *s = begin_socket_call(fd);
    if (!s) return PASS_THROUGH;
    struct request request = {.op = OP_BIND, .socket = get_slot_index(s)};
    int result = read_address(address, length, &request.to);
    /* Linux lets old programs leave out the family of the wildcard address. */
    if (result == -EAFNOSUPPORT && address->sa_family == AF_UNSPEC && request.to.address == INADDR_ANY) result = 0;
    return result < 0 ? result : call_adapter(request);
}

SYSCALL(listen, int fd, int backlog)
{
    struct slot *s = begin_socket_call(fd);
    return s ? call_socket_op(s, OP_LISTEN, (unsigned)backlog) : PASS_THROUGH;
}

static long await_connection(struct slot *s)
{
    if (!(s->flags & IS_STREAM)) return -EOPNOTSUPP;
    int64_t deadline = get_socket_deadline(s, OPT_RECEIVE_TIMEOUT, 0);
    long result = 0;
    while (result == 0 && !(s->flags & HAS_PENDING_CONNECTION)) result = s->flags & IS_LISTENING ? await_socket(s, READING, deadline) : -EINVAL;
    return result;
}

SYSCALL(accept4, int fd, struct sockaddr *address, socklen_t *length, int flags)
{
    struct slot *s = begin_socket_call(fd);
    if (!s) return transfer_io(current->call, fd, READING, 0);
    long result = flags & ~DESCRIPTOR_FLAGS ? -EINVAL : await_connection(s);
    if (result == 0) result = create_socket_descriptor(flags, (struct request){.op = OP_ACCEPT, .socket = get_slot_index(s)}, s);
    if (result >= 0) write_address(kernel_state->last_reply.name, address, length);
    return result;
}

SYSCALL(accept, int fd, struct sockaddr *address, socklen_t *length) { return on_accept4(fd, address, length, 0); }

static int connect_socket(struct slot *s, const struct sockaddr *address, socklen_t length)
{
    if (address && length >= sizeof address->sa_family && address->sa_family == AF_UNSPEC) {
        if (s->flags & IS_STREAM) fail_unsupported("disconnecting a TCP socket with AF_UNSPEC");
        return call_socket_op(s, OP_DISCONNECT, 0);
    }
    struct request request = {.op = OP_CONNECT, .socket = get_slot_index(s)};
    int result = read_address(address, length, &request.to);
    if (result == 0) result = call_adapter(request);
    if (result != -EINPROGRESS && result != -EALREADY) return result;
    int64_t deadline = get_socket_deadline(s, OPT_SEND_TIMEOUT, 0);
    while (s->flags & IS_CONNECTING) {
        int wait_error = await_socket(s, 0, deadline);
        if (wait_error) return wait_error == -EAGAIN ? result : wait_error;
    }
    return call_adapter(request); /* as on Linux, a second connect returns the attempt's result */
}

SYSCALL(connect, int fd, const struct sockaddr *address, socklen_t length)
{
    struct slot *s = begin_socket_call(fd);
    if (s) return connect_socket(s, address, length);
    return is_nscd_address(address, length) ? -ENOENT : transfer_io(current->call, fd, WRITING, 0);
}

SYSCALL(shutdown, int fd, int how)
{
    struct slot *s = begin_socket_call(fd);
    if (!s) return notify_ipc_on_success(raw_syscall(current->call));
    if (how != SHUT_RD && how != SHUT_WR && how != SHUT_RDWR) return -EINVAL;
    return call_socket_op(s, OP_SHUTDOWN, (how != SHUT_WR ? READING : 0) | (how != SHUT_RD ? WRITING : 0));
}

static long get_name(int fd, enum op op, struct sockaddr *address, socklen_t *length)
{
    struct slot *s = begin_socket_call(fd);
    int result = !s ? PASS_THROUGH : address && length ? call_socket_op(s, op, 0) : -EFAULT;
    if (result == 0) write_address(kernel_state->last_reply.name, address, length);
    return result;
}

SYSCALL(getsockname, int fd, struct sockaddr *address, socklen_t *length) { return get_name(fd, OP_LOCAL_NAME, address, length); }
SYSCALL(getpeername, int fd, struct sockaddr *address, socklen_t *length) { return get_name(fd, OP_PEER_NAME, address, length); }

SYSCALL(ioctl, int fd, unsigned request, int *argument)
{
    struct slot *s = begin_socket_call(fd);
    if (!s) return get_object(fd).kind >= KIND_ROUTING ? handle_interface_ioctl(request, argument) : PASS_THROUGH;
    bool for_terminal = _IOC_TYPE(request) == 'T' && request != FIONBIO && request != FIONREAD && request != TIOCOUTQ && request != FIOASYNC;
    if (for_terminal) return PASS_THROUGH;
    if (!argument) return -EFAULT;
    switch (request) {
    case FIONBIO:
        s->nonblocking = *argument != 0;
        return PASS_THROUGH;
    case FIONREAD:
        return s->flags & IS_LISTENING ? -EINVAL : (*argument = get_next_read_size(s), 0);
    case TIOCOUTQ: /* the send queue is always empty, */
    case SIOCATMARK: /* and there is no urgent data */
        return *argument = 0;
    }
    long result = handle_interface_ioctl(request, argument);
    if (result == PASS_THROUGH) fail_run("ioctl %#x on a socket is not simulated", request);
    return result;
}
