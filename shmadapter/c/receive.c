/* Receiving, straight from a socket's ring. The checks come in the order in which Linux makes them. */
#include <limits.h>

#include "internal.h"

enum { RECEIVE_FLAGS = MSG_DONTWAIT | MSG_PEEK | MSG_WAITALL | MSG_TRUNC | MSG_NOSIGNAL | MSG_CMSG_CLOEXEC };

ssize_t get_total_length(const struct msghdr *message)
{
    if (message->msg_iovlen > IOV_MAX) return -EINVAL;
    size_t total = 0;
    for (const struct iovec *segment = message->msg_iov; segment < message->msg_iov + message->msg_iovlen; segment++) {
        if (!segment->iov_base && segment->iov_len > 0) return -EFAULT;
        total = MIN(total + MIN(segment->iov_len, INT_MAX), INT_MAX);
    }
    return total;
}

static const char *get_receive_ring(const struct slot *s) { return table->buffers[get_slot_index(s)]; }

static struct datagram peek_datagram_header(const struct slot *s)
{
    struct datagram header;
    copy_from_ring(&header, get_receive_ring(s), BUFFER_BYTES, s->received.head, sizeof header);
    return header;
}

size_t get_next_read_size(const struct slot *s)
{
    return (s->flags & IS_STREAM) || get_unread_bytes(s) == 0 ? get_unread_bytes(s) : peek_datagram_header(s).from.length;
}

static void consume_bytes(struct slot *s, size_t count)
{
    atomic_store_explicit(&s->received.head, s->received.head + count, memory_order_release);
    if (s->flags & IS_STREAM) post_request((struct request){.op = OP_CONSUMED, .socket = get_slot_index(s), .value = count}, NULL);
    reset_idle_calls();
}

static ssize_t take_datagram(struct slot *s, struct msghdr *message, size_t capacity, int flags)
{
    struct datagram header = peek_datagram_header(s);
    size_t length = header.from.length, count = MIN(capacity, length);
    scatter_from_ring(&(struct iov_iter){message->msg_iov, 0}, get_receive_ring(s), BUFFER_BYTES, s->received.head + sizeof header, count);
    write_address(header.from, message->msg_name, &message->msg_namelen);
    if (count < length) message->msg_flags = MSG_TRUNC;
    write_control_messages(s, &header, message);
    if (!(flags & MSG_PEEK)) consume_bytes(s, sizeof header + length);
    return flags & MSG_TRUNC ? length : count;
}

static ssize_t receive_datagram(struct slot *s, struct msghdr *message, size_t capacity, int flags)
{
    int64_t deadline = get_socket_deadline(s, OPT_RECEIVE_TIMEOUT, flags);
    long wait_error;
    do {
        if (s->flags & HAS_ERROR) return call_socket_op(s, OP_TAKE_ERROR, 0);
        if (get_unread_bytes(s) > 0) return take_datagram(s, message, capacity, flags);
        if ((s->flags & IS_READ_SHUT) && deadline > get_sim_time()) return message->msg_controllen = message->msg_namelen = 0;
    } while (!(wait_error = await_socket(s, READING, deadline)));
    return wait_error;
}

/* Returns the result of reading an empty stream that can receive no more data. */
static int get_eof_result(struct slot *s)
{
    if (s->flags & HAS_EOF) return 0;
    if (s->flags & HAS_ERROR) return call_socket_op(s, OP_TAKE_ERROR, 0);
    return s->flags & IS_READ_SHUT ? 0 : -ENOTCONN;
}

static ssize_t receive_stream(struct slot *s, struct msghdr *message, size_t capacity, int flags)
{
    int64_t deadline = get_socket_deadline(s, OPT_RECEIVE_TIMEOUT, flags);
    struct iov_iter to = {message->msg_iov, 0};
    size_t received_bytes = 0, min_bytes = flags & MSG_WAITALL ? capacity : 1;
    long wait_error;
    do {
        size_t peeked = flags & MSG_PEEK ? received_bytes : 0, available = get_unread_bytes(s) - peeked, count = MIN(available, capacity - received_bytes);
        if (!(flags & MSG_TRUNC)) scatter_from_ring(&to, get_receive_ring(s), BUFFER_BYTES, s->received.head + peeked, count);
        if (count > 0 && !(flags & MSG_PEEK)) consume_bytes(s, count);
        received_bytes += count;
        if (available > 0 && received_bytes >= MIN(min_bytes, capacity)) return received_bytes;
        if ((s->flags & IS_READ_SHUT) || !(s->flags & (IS_CONNECTED | IS_CONNECTING))) return received_bytes ? (ssize_t)received_bytes : get_eof_result(s);
    } while (!(wait_error = await_socket(s, READING, deadline)));
    return received_bytes ? (ssize_t)received_bytes : wait_error;
}

static ssize_t receive_message(struct slot *s, struct msghdr *message, int flags)
{
    if (flags & MSG_ERRQUEUE) return -EAGAIN;
    if (flags & MSG_OOB) return s->flags & IS_STREAM ? -EINVAL : -EOPNOTSUPP; /* urgent data cannot be sent */
    if (flags & ~RECEIVE_FLAGS) fail_run("receiving with flags %#x is not simulated", flags & ~RECEIVE_FLAGS);
    ssize_t capacity = get_total_length(message);
    if (capacity < 0) return capacity;
    message->msg_flags = 0;
    if (!(s->flags & IS_STREAM)) return receive_datagram(s, message, capacity, flags);
    if (message->msg_name) message->msg_namelen = 0;
    message->msg_controllen = 0;
    return receive_stream(s, message, capacity, flags);
}

SYSCALL(recvmsg, int fd, struct msghdr *message, int flags)
{
    if (!message) return -EFAULT;
    struct slot *s = begin_socket_call(fd);
    if (s) return receive_message(s, message, flags);
    return get_object(fd).kind == KIND_ROUTING ? receive_routing_reply(fd, message, flags) : transfer_message(fd, message, READING, flags);
}

SYSCALL(recvfrom, int fd, void *bytes, size_t capacity, int flags, struct sockaddr *from, socklen_t *length)
{
    struct iovec segment = {bytes, capacity};
    struct msghdr message = {.msg_name = from, .msg_namelen = from && length ? *length : 0, .msg_iov = &segment, .msg_iovlen = 1};
    bool simulated = get_slot(fd);
    ssize_t result = on_recvmsg(fd, &message, flags);
    if (simulated && result >= 0 && from && length) *length = message.msg_namelen;
    return result;
}

SYSCALL(readv, int fd, struct iovec *iovecs, int count)
{
    struct msghdr message = {.msg_iov = iovecs, .msg_iovlen = count};
    struct object object = get_object(fd);
    if (object.kind == KIND_RANDOM) return read_random(&message);
    if (object.kind == KIND_TIMERFD) return read_timerfd(fd, object, &message);
    return object.kind == KIND_SOCKET && get_total_length(&message) == 0 ? 0 : on_recvmsg(fd, &message, 0);
}

SYSCALL(read, int fd, void *bytes, size_t capacity) { return on_readv(fd, &(struct iovec){bytes, capacity}, 1); }
SYSCALL(preadv2, int fd, struct iovec *iovecs, int count, long offset) { return offset == -1 ? on_readv(fd, iovecs, count) : PASS_THROUGH; }

/* As on Linux, the timeout is checked only after each message. */
SYSCALL(recvmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout)
{
    if (!get_slot(fd)) return transfer_io(current->call, fd, READING, flags);
    if (!is_valid_timespec(timeout)) return -EINVAL;
    int64_t deadline = add_saturated(get_sim_time(), from_timespec(timeout));
    unsigned i = 0;
    while (i < MIN(count, IOV_MAX) && (i == 0 || get_sim_time() < deadline)) {
        int message_flags = (flags & ~MSG_WAITFORONE) | (i > 0 && (flags & MSG_WAITFORONE) ? MSG_DONTWAIT : 0);
        long received_bytes = get_slot(fd) ? on_recvmsg(fd, &messages[i].msg_hdr, message_flags) : -EBADF;
        if (received_bytes < 0) return i ? i : received_bytes;
        messages[i++].msg_len = received_bytes;
        if (timeout) *timeout = to_timespec(MAX(deadline - get_sim_time(), 0));
    }
    return i;
}
