/* Readiness, and waiting for it. */
#include "internal.h"

enum { READABLE = POLLIN | POLLRDNORM, WRITABLE = POLLOUT | POLLWRNORM };

int events_to_interest(int events) { return (events & READABLE ? READING : 0) | (events & WRITABLE ? WRITING : 0); }

int64_t get_socket_deadline(const struct slot *s, enum option timeout, int flags)
{
    if (s->nonblocking || (flags & MSG_DONTWAIT)) return get_sim_time();
    return s->options[timeout] ? add_saturated(get_sim_time(), s->options[timeout]) : NEVER;
}

/* Returns the maximum size of the next message. */
size_t get_send_capacity(const struct slot *s)
{
    if (kernel_state->last_reply.send_budget <= 0) return 0;
    return s->flags & IS_STREAM ? MIN(s->send_limit - s->sent, DATAGRAM_LIMIT) : DATAGRAM_LIMIT;
}

/* Returns zero after a wait, -EAGAIN if the deadline has passed, or -EINTR or RESTART for a signal. */
long await_socket(struct slot *s, int interest, int64_t deadline)
{
    if (get_sim_time() >= deadline) {
        if ((interest & WRITING) && kernel_state->last_reply.send_budget <= 0) notify_epolls((struct object){KIND_SOCKET, get_slot_index(s)});
        return -EAGAIN;
    }
    pin_object((struct object){KIND_SOCKET, get_slot_index(s)});
    watch_socket(s, interest);
    return deadline == NEVER ? wait_interruptible(deadline) : restart_to_eintr(wait_interruptible(deadline));
}

static int poll_socket(const struct slot *s)
{
    uint32_t flags = s->flags;
    if (flags & IS_LISTENING) return flags & HAS_PENDING_CONNECTION ? READABLE : 0;
    bool stream = flags & IS_STREAM, closed = stream && !(flags & (IS_CONNECTED | IS_CONNECTING));
    int events = flags & HAS_ERROR ? POLLERR : 0;
    if (closed || ((flags & IS_READ_SHUT) && (flags & IS_WRITE_SHUT))) events |= POLLHUP;
    if (flags & IS_READ_SHUT) events |= READABLE | POLLRDHUP;
    if (get_unread_bytes(s) > 0) events |= READABLE;
    if (closed || get_send_capacity(s) > 0 || (stream && (flags & IS_WRITE_SHUT))) events |= WRITABLE | (stream ? 0 : POLLWRBAND);
    return events;
}

/* Returns the poll events of a simulated object. */
int poll_object(int fd, struct object object)
{
    if (object.kind == KIND_SOCKET) return poll_socket(&table->slots[object.index]);
    if (object.kind == KIND_TIMERFD) return kernel_state->timerfds[object.index].expiry <= get_sim_time() ? POLLIN : 0;
    return has_epoll_events(fd, &kernel_state->epolls[object.index]) ? READABLE : 0;
}

void watch_object(struct object object, int events)
{
    if (object.kind == KIND_SOCKET) return watch_socket(&table->slots[object.index], events_to_interest(events));
    watch_ipc(object.kind == KIND_EXTERNAL || (object.kind == KIND_OUTPUT && (events & READABLE)));
    if (object.kind == KIND_EPOLL) watch_epoll(&kernel_state->epolls[object.index]);
    if (object.kind == KIND_TIMERFD && kernel_state->timerfds[object.index].expiry > get_sim_time()) watch_deadline(kernel_state->timerfds[object.index].expiry);
}

static long poll_real_descriptors(struct pollfd *fds, nfds_t count)
{
    for (struct pollfd *p = fds; p < fds + count; p++) {
        p->revents = 0;
        if (p->fd < 0 || is_simulated(get_object(p->fd))) continue;
        long result;
        while ((result = sys(poll, p, fds + count - p, 0)) == -EINTR) {}
        return result;
    }
    return 0;
}

static long count_ready(struct pollfd *fds, nfds_t count)
{
    long ready = MIN(poll_real_descriptors(fds, count), 0);
    for (struct pollfd *p = fds; ready >= 0 && p < fds + count; p++) {
        struct object object = get_object(p->fd);
        if (is_simulated(object)) p->revents = poll_object(p->fd, object) & (p->events | POLLERR | POLLHUP);
        if (object.kind == KIND_OUTPUT) p->revents |= p->events & WRITABLE;
        ready += p->revents != 0;
    }
    return ready;
}

/* Stores the remaining time in *timeout. */
long poll_descriptors(struct pollfd *fds, nfds_t count, int64_t *timeout, const signal_set *mask)
{
    if (!fds && count > 0) return -EFAULT;
    count_idle_call();
    set_wait_mask(mask);
    for (int64_t deadline = add_saturated(get_sim_time(), *timeout);;) {
        long ready = count_ready(fds, count);
        if (deadline != NEVER) *timeout = MAX(deadline - get_sim_time(), 0);
        if (ready) return ready;
        if (*timeout == 0) return mask ? restart_to_eintr(check_signals()) : 0;
        for (const struct pollfd *p = fds; p < fds + count; p++)
            if (p->fd >= 0) watch_object(get_object(p->fd), p->events);
        if (wait_interruptible(deadline)) return -EINTR;
    }
}

SYSCALL(poll, struct pollfd *fds, unsigned count, int timeout_ms) { return poll_descriptors(fds, count, &(int64_t){from_milliseconds(timeout_ms)}, NULL); }

SYSCALL(ppoll, struct pollfd *fds, unsigned count, struct timespec *timeout, const signal_set *mask)
{
    if (!is_valid_timespec(timeout)) return -EINVAL;
    int64_t remaining = from_timespec(timeout);
    long result = poll_descriptors(fds, count, &remaining, mask);
    if (timeout) *timeout = to_timespec(remaining);
    return result;
}
