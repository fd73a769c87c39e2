/* select, in terms of poll. */
#include <fcntl.h>

#include "internal.h"

/* A set may be larger than an fd_set. */
typedef uint64_t fd_word;
static bool is_fd_set(const fd_word *set, int fd) { return set[fd / 64] >> fd % 64 & 1; }
static void clear_fd(fd_word *set, int fd) { set[fd / 64] &= ~((fd_word)1 << fd % 64); }

/* For each of select's three sets: the poll events to request, and the returned events that mean ready. */
enum { SET_COUNT = 3 };
static const short requested_events[SET_COUNT] = {POLLIN, POLLOUT, POLLPRI};
static const short ready_events[SET_COUNT] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};

/* If fds is NULL, only counts the descriptors. */
static nfds_t sets_to_pollfds(int limit, fd_word *sets[SET_COUNT], struct pollfd *fds)
{
    nfds_t count = 0;
    for (int fd = 0; fd < limit; fd++) {
        short events = 0;
        for (int i = 0; i < SET_COUNT; i++)
            if (sets[i] && is_fd_set(sets[i], fd)) events |= requested_events[i];
        if (events && fds) fds[count] = (struct pollfd){.fd = fd, .events = events};
        count += events != 0;
    }
    return count;
}

/* Returns the number of ready bits. A descriptor with only events that select ignores, such as POLLHUP in the
 * except set, is disabled so that it cannot end the wait again. */
static int count_ready_bits(struct pollfd *fds, nfds_t count)
{
    int total = 0;
    for (struct pollfd *p = fds; p < fds + count; p++) {
        if (p->revents & POLLNVAL) return -EBADF;
        int before = total;
        for (int i = 0; i < SET_COUNT; i++) total += (p->events & requested_events[i]) && (p->revents & ready_events[i]);
        if (p->revents && total == before) p->fd = ~p->fd;
    }
    return total;
}

static void fill_sets(fd_word *sets[SET_COUNT], const struct pollfd *fds, nfds_t count)
{
    for (const struct pollfd *p = fds; p < fds + count; p++)
        for (int i = 0; i < SET_COUNT; i++)
            if ((p->events & requested_events[i]) && !(p->revents & ready_events[i])) clear_fd(sets[i], p->fd < 0 ? ~p->fd : p->fd);
}

/* Some programs give a limit far beyond their sets, and Linux stops at the end of its table. */
static int clamp_fd_limit(int limit)
{
    if (limit <= FD_SETSIZE || sys(fcntl, limit - 1, F_GETFD) >= 0) return limit;
    return MIN(limit, MAX(FD_SETSIZE, get_current_process()->descriptor_count));
}

static long await_sets(int limit, fd_word *sets[SET_COUNT], int64_t *timeout, const signal_set *mask)
{
    if (limit < 0) return -EINVAL;
    limit = clamp_fd_limit(limit);
    struct pollfd fds[sets_to_pollfds(limit, sets, NULL) + 1];
    nfds_t count = sets_to_pollfds(limit, sets, fds);
    long ready, total;
    do {
        ready = poll_descriptors(fds, count, timeout, mask);
        total = ready > 0 ? count_ready_bits(fds, count) : ready;
    } while (ready > 0 && total == 0);
    if (total >= 0) fill_sets(sets, fds, count);
    return total;
}

SYSCALL(select, int limit, fd_word *read_fds, fd_word *write_fds, fd_word *except_fds, struct timeval *timeout)
{
    if (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0)) return -EINVAL;
    int64_t remaining = timeout ? from_timeval(*timeout) : NEVER;
    long result = await_sets(limit, (fd_word *[]){read_fds, write_fds, except_fds}, &remaining, NULL);
    if (timeout) *timeout = to_timeval(remaining);
    return result;
}

SYSCALL(pselect6, int limit, fd_word *read_fds, fd_word *write_fds, fd_word *except_fds, struct timespec *timeout, const signal_set **mask)
{
    if (!is_valid_timespec(timeout)) return -EINVAL;
    int64_t remaining = from_timespec(timeout);
    long result = await_sets(limit, (fd_word *[]){read_fds, write_fds, except_fds}, &remaining, mask ? *mask : NULL);
    if (timeout) *timeout = to_timespec(remaining);
    return result;
}
