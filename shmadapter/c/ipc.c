/* Real IPC objects on which a call can block: pipes, eventfds, Unix sockets, terminals, file locks and message
 * queues. The kernel keeps their state, which is deterministic because one thread runs at a time. A call is
 * attempted without blocking, and retried whenever another thread calls notify_ipc. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ipc.h>
#include <sys/msg.h>
#include <sys/sem.h>

#include "internal.h"

static const struct timespec zero_timeout;

long notify_ipc_on_success(long result)
{
    if (result >= 0) notify_ipc();
    return result;
}

/* Repeats a nonblocking call while it returns busy_error, until the deadline. */
long retry_call(const struct call *attempt, long busy_error, bool external, int64_t deadline)
{
    count_idle_call();
    for (;;) {
        long result = notify_ipc_on_success(raw_syscall(attempt));
        if (result != busy_error || get_sim_time() >= deadline) return result;
        watch_ipc(external);
        if ((result = wait_interruptible(deadline))) return result;
    }
}

static long call_nonblocking(const struct call *call, int fd, long mode)
{
    sys(fcntl, fd, F_SETFL, mode | O_NONBLOCK);
    long result = raw_syscall(call);
    sys(fcntl, fd, F_SETFL, mode);
    return result;
}

static int64_t get_io_deadline(int fd, int direction)
{
    struct timeval timeout = {0};
    sys(getsockopt, fd, SOL_SOCKET, direction == READING ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout, &(socklen_t){sizeof timeout});
    return from_timeval(timeout) ? add_saturated(current->call_start_time, from_timeval(timeout)) : NEVER;
}

/* Blocks without advancing simulated time, so that the launcher's read speed cannot affect the run. */
static long await_output(int fd)
{
    sys(poll, (&(struct pollfd){fd, POLLOUT, 0}), 1, -1);
    return PASS_THROUGH;
}

/* Makes a call that reads or writes a real descriptor. */
long transfer_io(const struct call *call, int fd, int direction, int flags)
{
    enum kind kind = get_object(fd).kind;
    if (kind == KIND_OUTPUT && direction == WRITING) return await_output(fd);
    if (kind < KIND_ROUTING || kind > KIND_OUTPUT) return PASS_THROUGH;
    count_idle_call();
    for (;;) {
        long mode = flags & MSG_DONTWAIT ? O_NONBLOCK : sys(fcntl, fd, F_GETFL);
        if (mode & O_NONBLOCK) return notify_ipc_on_success(raw_syscall(call));
        long result = notify_ipc_on_success(call_nonblocking(call, fd, mode));
        int64_t deadline = result == -EAGAIN ? get_io_deadline(fd, direction) : 0;
        if (get_sim_time() >= deadline) return result;
        watch_ipc(kind >= KIND_EXTERNAL);
        if ((result = wait_interruptible(deadline))) return deadline == NEVER ? result : -EINTR;
    }
}

static bool is_stream_waitall(int fd, int flags)
{
    int type = 0;
    if ((flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL) sys(getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type == SOCK_STREAM;
}

/* Makes the thread's current call, and continues a partial transfer where a blocking call would have waited. */
long transfer_message(int fd, const struct msghdr *message, int direction, int flags)
{
    long transferred = transfer_io(current->call, fd, direction, flags);
    if (transferred <= 0 || (direction == READING && !is_stream_waitall(fd, flags))) return transferred;
    long total = get_total_length(message), number = direction == READING ? SYS_recvfrom : flags ? SYS_sendto : SYS_write;
    while (transferred < total) {
        struct iov_iter iterator = {message->msg_iov, 0};
        for (long skipped = 0; skipped < transferred;) skipped += take_segment(&iterator, transferred - skipped).iov_len;
        struct iovec segment = take_segment(&iterator, total - transferred);
        long count = transfer_io(CALL(number, fd, segment.iov_base, segment.iov_len, flags), fd, direction, flags);
        if (count <= 0) break;
        transferred += count;
    }
    return transferred;
}

static long splice_descriptors(int from, int to, int flags_index)
{
    if (get_slot(from) || get_slot(to)) fail_unsupported("splice on a socket");
    struct call attempt = *current->call;
    bool blocks = !(attempt.arguments[flags_index] & SPLICE_F_NONBLOCK);
    if (get_object(to).kind == KIND_OUTPUT) await_output(to);
    attempt.arguments[flags_index] |= SPLICE_F_NONBLOCK;
    return retry_call(&attempt, -EAGAIN, get_object(from).kind == KIND_EXTERNAL || get_object(to).kind >= KIND_EXTERNAL, blocks ? NEVER : 0);
}

SYSCALL(splice, int from, void *offset __attribute__((unused)), int to) { return splice_descriptors(from, to, 5); }
SYSCALL(tee, int from, int to) { return splice_descriptors(from, to, 3); }
SYSCALL(vmsplice, int fd) { return splice_descriptors(fd, fd, 3); }

SYSCALL(flock, int fd, int operation) { return retry_call(CALL(SYS_flock, fd, operation | LOCK_NB), -EAGAIN, true, operation & LOCK_NB ? 0 : NEVER); }

SYSCALL(mq_timedsend, int queue, void *bytes, size_t size, long priority, const struct timespec *absolute_time)
{
    if (!is_valid_timespec(absolute_time)) return -EINVAL;
    return retry_call(CALL(current->call->number, queue, bytes, size, priority, &zero_timeout), -ETIMEDOUT, true, to_deadline(CLOCK_REALTIME, absolute_time));
}
HANDLE(mq_timedreceive, on_mq_timedsend);

SYSCALL(msgsnd, int queue, void *message, size_t size, int flags)
{
    return restart_to_eintr(retry_call(CALL(SYS_msgsnd, queue, message, size, flags | IPC_NOWAIT), -EAGAIN, true, flags & IPC_NOWAIT ? 0 : NEVER));
}

SYSCALL(msgrcv, int queue, void *message, size_t size, long type, int flags)
{
    return restart_to_eintr(retry_call(CALL(SYS_msgrcv, queue, message, size, type, flags | IPC_NOWAIT), -ENOMSG, true, flags & IPC_NOWAIT ? 0 : NEVER));
}

SYSCALL(semtimedop, int set, struct sembuf *operations, size_t count, const struct timespec *timeout)
{
    if (!is_valid_timespec(timeout) || !operations || count == 0) return PASS_THROUGH;
    int64_t deadline = operations->sem_flg & IPC_NOWAIT ? 0 : add_saturated(get_sim_time(), from_timespec(timeout));
    return restart_to_eintr(retry_call(CALL(SYS_semtimedop, set, operations, count, &zero_timeout), -EAGAIN, true, deadline));
}

SYSCALL(semop, int set, struct sembuf *operations, size_t count) { return on_semtimedop(set, operations, count, NULL); }
