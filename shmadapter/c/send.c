/* Sending. The checks come in the order in which Linux makes them. */
#include <limits.h>
#include <unistd.h>

#include "internal.h"

/* MSG_MORE is also accepted on a stream, where it only delays data. On a datagram socket it would merge datagrams. */
enum { SEND_FLAGS = MSG_DONTWAIT | MSG_NOSIGNAL | MSG_DONTROUTE | MSG_CONFIRM | MSG_EOR | MSG_WAITALL };

enum { BURST_LIMIT = 100 }; /* sends at one instant, before one takes a microsecond */

static void post_send(struct slot *s, struct endpoint to, struct iov_iter *bytes, size_t count)
{
    post_request((struct request){.op = OP_SEND, .socket = get_slot_index(s), .to = to, .length = count}, bytes);
    kernel_state->last_reply.send_budget -= count + MESSAGE_OVERHEAD;
    s->sent += count;
    reset_idle_calls();
}

static bool is_broadcast(uint32_t address)
{
    for (size_t i = 0; i < ARRAY_SIZE(table->broadcasts); i++)
        if (address == table->broadcasts[i]) return true;
    return false;
}

/* Port zero stands for the connected peer. */
static int get_destination(const struct slot *s, const struct msghdr *message, struct endpoint *to)
{
    if (!message->msg_name) return s->flags & IS_CONNECTED ? 0 : -EDESTADDRREQ;
    const struct sockaddr *address = message->msg_name;
    int result = read_address(address, message->msg_namelen, to);
    if (result < 0 && (result != -EAFNOSUPPORT || address->sa_family != AF_UNSPEC)) return result;
    if (to->port == 0) return -EINVAL;
    return is_broadcast(to->address) && !s->options[OPT_BROADCAST] ? -EACCES : 0;
}

static ssize_t send_datagram(struct slot *s, const struct msghdr *message, size_t length, int64_t deadline)
{
    struct endpoint to = {0};
    int result = get_destination(s, message, &to);
    if (result < 0) return result;
    if (length > DATAGRAM_LIMIT) return -EMSGSIZE;
    for (;;) {
        if (s->flags & HAS_ERROR) return call_socket_op(s, OP_TAKE_ERROR, 0);
        if (s->flags & IS_WRITE_SHUT) return -EPIPE;
        if (get_send_capacity(s) > 0) break;
        if ((result = await_socket(s, WRITING, deadline))) return result;
    }
    post_send(s, to, &(struct iov_iter){message->msg_iov, 0}, length);
    return length;
}

static ssize_t send_stream(struct slot *s, const struct msghdr *message, size_t length, int64_t deadline)
{
    struct iov_iter bytes = {message->msg_iov, 0};
    for (ssize_t sent = 0;;) {
        if (s->flags & HAS_ERROR) return sent ? sent : call_socket_op(s, OP_TAKE_ERROR, 0);
        if ((s->flags & IS_WRITE_SHUT) || !(s->flags & (IS_CONNECTED | IS_CONNECTING))) return sent ? sent : -EPIPE;
        size_t count = MIN(length - sent, get_send_capacity(s));
        if (count > 0) post_send(s, (struct endpoint){0}, &bytes, count);
        sent += count;
        if ((size_t)sent == length && (s->flags & IS_CONNECTED)) return sent;
        long wait_error = count == 0 ? await_socket(s, WRITING, deadline) : 0;
        if (wait_error) return sent ? sent : wait_error;
    }
}

/* Advances time during a burst, because a rate limiter divides by the elapsed time and never throttles while that
 * is zero. */
static void throttle_burst(struct slot *s)
{
    if (table->handshake || ++kernel_state->burst_count != BURST_LIMIT) return;
    pin_object((struct object){KIND_SOCKET, get_slot_index(s)});
    block_thread(get_sim_time() + MICROSECOND);
    kernel_state->burst_count = BURST_LIMIT;
}

static ssize_t send_message(struct slot *s, const struct msghdr *message, int flags)
{
    bool stream = s->flags & IS_STREAM;
    int unknown = flags & ~(SEND_FLAGS | (stream ? MSG_MORE : 0));
    if (unknown) fail_run("sending with flags %#x is not simulated", unknown);
    throttle_burst(s);
    ssize_t result = get_total_length(message);
    if (result >= 0)
        result = (stream ? send_stream : send_datagram)(s, message, result, get_socket_deadline(s, OPT_SEND_TIMEOUT, flags));
    if (result == -EPIPE && stream && !(flags & MSG_NOSIGNAL)) sys(tkill, current->tid, SIGPIPE);
    return result;
}

static long send_to_descriptor(int fd, const struct msghdr *message, int flags)
{
    struct slot *s = begin_socket_call(fd);
    if (s) return send_message(s, message, flags);
    return get_object(fd).kind == KIND_ROUTING ? send_routing_request(fd, message) : transfer_message(fd, message, WRITING, flags);
}

SYSCALL(sendmsg, int fd, const struct msghdr *message, int flags)
{
    if (!message) return -EFAULT;
    struct msghdr copy = *message;
    if (copy.msg_namelen == 0) copy.msg_name = NULL;
    if (copy.msg_control) check_control_messages(&copy, get_slot(fd));
    return send_to_descriptor(fd, &copy, flags);
}

SYSCALL(sendto, int fd, void *bytes, size_t count, int flags, struct sockaddr *to, socklen_t length)
{
    struct iovec segment = {bytes, count};
    return send_to_descriptor(fd, &(struct msghdr){.msg_name = to, .msg_namelen = length, .msg_iov = &segment, .msg_iovlen = 1}, flags);
}

SYSCALL(write, int fd, void *bytes, size_t count) { return on_sendto(fd, bytes, count, 0, NULL, 0); }

SYSCALL(writev, int fd, struct iovec *iovecs, int count)
{
    struct msghdr message = {.msg_iov = iovecs, .msg_iovlen = count};
    return get_slot(fd) && get_total_length(&message) == 0 ? 0 : send_to_descriptor(fd, &message, 0);
}

SYSCALL(pwritev2, int fd, struct iovec *iovecs, int count, long offset) { return offset == -1 ? on_writev(fd, iovecs, count) : PASS_THROUGH; }

SYSCALL(sendmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    if (!get_slot(fd)) return transfer_io(current->call, fd, WRITING, flags);
    for (unsigned i = 0; i < MIN(count, IOV_MAX); i++) {
        long sent = get_slot(fd) ? on_sendmsg(fd, &messages[i].msg_hdr, flags) : -EBADF;
        if (sent < 0) return i ? i : sent;
        messages[i].msg_len = sent;
    }
    return MIN(count, IOV_MAX);
}

static long send_file_from(struct slot *s, int from, off_t offset, size_t count)
{
    char bytes[8192];
    for (size_t total_sent = 0;;) {
        long read_bytes = sys(pread64, from, bytes, MIN(count - total_sent, sizeof bytes), offset + total_sent);
        long sent = read_bytes <= 0 ? read_bytes : send_message(s, &(struct msghdr){.msg_iov = &(struct iovec){bytes, read_bytes}, .msg_iovlen = 1}, 0);
        if (sent <= 0) return total_sent ? (long)total_sent : sent;
        total_sent += sent;
        if (sent < read_bytes) return total_sent;
    }
}

SYSCALL(sendfile, int to, int from, off_t *offset, size_t count)
{
    if (get_slot(from)) return -EINVAL;
    struct slot *s = begin_socket_call(to);
    if (!s) return transfer_io(current->call, to, WRITING, 0);
    off_t start = offset ? *offset : sys(lseek, from, 0, SEEK_CUR);
    long sent = start < 0 ? -EINVAL : send_file_from(s, from, start, count);
    if (sent > 0 && offset) *offset += sent;
    if (sent > 0 && !offset) sys(lseek, from, sent, SEEK_CUR);
    return sent;
}
