/* libc's most frequently called functions, which enter the library without the cost of a trap. */
#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <unistd.h>

#include "internal.h"

/* As in libc, each function is a cancellation point. */
static long dispatch_cancellable(const struct call *call)
{
    if (!get_current_process()->threaded) return dispatch_call(call);
    int type;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    long result = dispatch_call(call);
    pthread_setcanceltype(type, NULL);
    return result;
}

#define LIST(...) __VA_ARGS__
#define CALL_WITH(...) CALL(__VA_ARGS__)
#define FAST_PATH(type, name, number, parameters, arguments) \
    EXPORT type name parameters { return current ? to_libc_result(dispatch_cancellable(CALL_WITH(SYS_##number, LIST arguments))) : REAL(name) arguments; }

FAST_PATH(ssize_t, read, read, (int fd, void *bytes, size_t capacity), (fd, bytes, capacity))
FAST_PATH(ssize_t, readv, readv, (int fd, const struct iovec *iovecs, int count), (fd, iovecs, count))
FAST_PATH(ssize_t, recv, recvfrom, (int fd, void *bytes, size_t capacity, int flags), (fd, bytes, capacity, flags))
FAST_PATH(ssize_t, recvfrom, recvfrom, (int fd, void *bytes, size_t capacity, int flags, struct sockaddr *from, socklen_t *length),
         (fd, bytes, capacity, flags, from, length))
FAST_PATH(ssize_t, recvmsg, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
FAST_PATH(ssize_t, write, write, (int fd, const void *bytes, size_t count), (fd, bytes, count))
FAST_PATH(ssize_t, writev, writev, (int fd, const struct iovec *iovecs, int count), (fd, iovecs, count))
FAST_PATH(ssize_t, send, sendto, (int fd, const void *bytes, size_t count, int flags), (fd, bytes, count, flags))
FAST_PATH(ssize_t, sendto, sendto, (int fd, const void *bytes, size_t count, int flags, const struct sockaddr *to, socklen_t length),
         (fd, bytes, count, flags, to, length))
FAST_PATH(ssize_t, sendmsg, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags))
FAST_PATH(int, poll, poll, (struct pollfd *fds, nfds_t count, int timeout_ms), (fds, count, timeout_ms))
FAST_PATH(int, select, select, (int limit, fd_set *read_fds, fd_set *write_fds, fd_set *except_fds, struct timeval *timeout),
         (limit, read_fds, write_fds, except_fds, timeout))
FAST_PATH(int, epoll_wait, epoll_wait, (int fd, struct epoll_event *events, int capacity, int timeout_ms), (fd, events, capacity, timeout_ms))
FAST_PATH(int, nanosleep, nanosleep, (const struct timespec *delay, struct timespec *remaining), (delay, remaining))
/* A recent libc would serve getrandom without a system call. */
FAST_PATH(ssize_t, getrandom, getrandom, (void *bytes, size_t count, unsigned flags), (bytes, count, flags))

EXPORT int clock_nanosleep(clockid_t id, int flags, const struct timespec *requested, struct timespec *remaining)
{
    return current ? -dispatch_cancellable(CALL(SYS_clock_nanosleep, id, flags, requested, remaining)) : REAL(clock_nanosleep)(id, flags, requested, remaining);
}

EXPORT int usleep(useconds_t delay)
{
    struct timespec duration = to_timespec(delay * MICROSECOND);
    return nanosleep(&duration, NULL);
}

/* Spinning would keep the run token from the thread that holds the lock. */
EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
    if (!current) return REAL(pthread_spin_lock)(lock);
    while (pthread_spin_trylock(lock) != 0) sched_yield();
    return 0;
}

/* LeakSanitizer would stop the threads outside the scheduler's control. */
EXPORT int __lsan_is_turned_off(void) { return current != NULL; }

/* Programs built with _FORTIFY_SOURCE call these. */
_Noreturn void __chk_fail(void);

static size_t check_buffer_size(size_t requested, size_t available)
{
    if (requested > available) __chk_fail();
    return requested;
}

EXPORT ssize_t __read_chk(int fd, void *bytes, size_t capacity, size_t size) { return read(fd, bytes, check_buffer_size(capacity, size)); }

EXPORT ssize_t __recv_chk(int fd, void *bytes, size_t capacity, size_t size, int flags)
{
    return recv(fd, bytes, check_buffer_size(capacity, size), flags);
}

EXPORT ssize_t __recvfrom_chk(int fd, void *bytes, size_t capacity, size_t size, int flags, struct sockaddr *from, socklen_t *length)
{
    return recvfrom(fd, bytes, check_buffer_size(capacity, size), flags, from, length);
}

EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t size)
{
    return poll(fds, check_buffer_size(count, size / sizeof *fds), timeout_ms);
}
