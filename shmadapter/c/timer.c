/* Timers: those that signal, which belong to a process, and timerfds. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include "internal.h"

enum { ALARM }; /* the first timer of a process is that of alarm and setitimer */

#define FOR_EACH_TIMER(t, p) for (struct timer *t = p->timers; t < p->timers + p->timer_count; t++)

/* Moves the timer past the present, and returns its expiration count. */
static uint64_t take_expiries(struct timer *t)
{
    if (t->expiry > get_sim_time()) return 0;
    uint64_t count = t->interval ? (get_sim_time() - t->expiry) / t->interval + 1 : 1;
    t->expiry = t->interval ? add_saturated(t->expiry + (count - 1) * t->interval, t->interval) : NEVER;
    return count;
}

static long get_timer(const struct timer *t, struct itimerspec *setting)
{
    if (!t || !setting) return t ? -EFAULT : -EINVAL;
    struct timer next = *t;
    take_expiries(&next);
    *setting = (struct itimerspec){to_timespec(next.interval), to_timespec(next.expiry == NEVER ? 0 : next.expiry - get_sim_time())};
    return 0;
}

static long set_timer(struct timer *t, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
    if (!t || !setting || !is_valid_timespec(&setting->it_value) || !is_valid_timespec(&setting->it_interval)) return -EINVAL;
    int64_t value = from_timespec(&setting->it_value), interval = from_timespec(&setting->it_interval);
    if (old) get_timer(t, old);
    t->expiry = !value ? NEVER : flags & TIMER_ABSTIME ? MAX(value - get_clock_origin(t->clock), -NEVER / 2) : add_saturated(get_sim_time(), value);
    t->interval = interval;
    return 0;
}

static void send_signal(struct process *p, struct timer *t)
{
    siginfo_t info = {.si_signo = t->event.sigev_signo, .si_code = SI_TIMER};
    info.si_timerid = t - p->timers, info.si_overrun = t->overruns, info.si_value = t->event.sigev_value;
    if (t == &p->timers[ALARM])
        sys(kill, p->pid, SIGALRM);
    else if (t->event.sigev_notify == SIGEV_THREAD_ID)
        sys(rt_tgsigqueueinfo, p->pid, t->event._sigev_un._tid, info.si_signo, &info);
    else
        sys(rt_sigqueueinfo, p->pid, info.si_signo, &info);
}

/* A timer whose signal is still pending counts an overrun instead. */
static void fire_timer(struct process *p, struct timer *t, signal_set pending)
{
    uint64_t count = take_expiries(t);
    bool queued = t->has_fired && (pending & get_signal_bit(t->event.sigev_signo));
    t->overruns = MIN(queued ? t->overruns + count : count - 1, INT_MAX);
    t->has_fired = true;
    if (!queued) send_signal(p, t);
    flag_pending_signals(p);
}

void fire_timers(void)
{
    struct process *p = get_current_process();
    signal_set pending;
    block_signals();
    sys(rt_sigpending, &pending, sizeof pending);
    p->next_expiry = NEVER;
    FOR_EACH_TIMER(t, p) {
        if (!t->used || t->event.sigev_notify == SIGEV_NONE) continue;
        if (t->expiry <= get_sim_time()) fire_timer(p, t, pending);
        p->next_expiry = MIN(p->next_expiry, t->expiry);
    }
}

void reset_timers(struct process *p, bool keep_alarm)
{
    if (!keep_alarm) p->timers[ALARM] = (struct timer){.used = true, .expiry = NEVER, .event.sigev_signo = SIGALRM};
    p->timer_count = 1;
    p->next_expiry = p->timers[ALARM].expiry;
}

static long fire_timers_and_return(long result)
{
    fire_timers();
    return result;
}

static struct timer *find_timer(int id)
{
    struct process *p = get_current_process();
    return id > ALARM && id < p->timer_count && p->timers[id].used ? &p->timers[id] : NULL;
}

/* The kernel checks the arguments, on a timer that is never set. */
SYSCALL(timer_create, clockid_t clock, struct sigevent *event, int *id)
{
    long result = raw_syscall(current->call);
    if (result < 0) return result;
    sys(timer_delete, *id);
    struct process *p = get_current_process();
    for (*id = ALARM + 1; find_timer(*id);) ++*id;
    if (*id == TIMER_LIMIT) return -EAGAIN;
    p->timer_count = MAX(p->timer_count, *id + 1);
    struct sigevent default_event = {.sigev_signo = SIGALRM, .sigev_value.sival_int = *id};
    p->timers[*id] = (struct timer){.used = true, .clock = clock, .expiry = NEVER, .event = event ? *event : default_event};
    return 0;
}

SYSCALL(timer_settime, int id, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
    return fire_timers_and_return(set_timer(find_timer(id), flags, setting, old));
}

SYSCALL(timer_gettime, int id, struct itimerspec *setting) { return get_timer(find_timer(id), setting); }
SYSCALL(timer_getoverrun, int id) { return find_timer(id) ? find_timer(id)->overruns : -EINVAL; }

SYSCALL(timer_delete, int id)
{
    if (!find_timer(id)) return -EINVAL;
    find_timer(id)->used = false;
    return fire_timers_and_return(0);
}

/* The timers of CPU time stay real, for profilers. */
SYSCALL(getitimer, int which, struct itimerval *setting)
{
    if (which != ITIMER_REAL || !setting) return PASS_THROUGH;
    struct itimerspec timer_spec;
    get_timer(&get_current_process()->timers[ALARM], &timer_spec);
    *setting = (struct itimerval){to_timeval(from_timespec(&timer_spec.it_interval)), to_timeval(from_timespec(&timer_spec.it_value))};
    return 0;
}

SYSCALL(setitimer, int which, const struct itimerval *setting, struct itimerval *old)
{
    if (which != ITIMER_REAL) return PASS_THROUGH;
    struct itimerspec timer_spec = {0};
    if (setting) {
        TIMEVAL_TO_TIMESPEC(&setting->it_value, &timer_spec.it_value);
        TIMEVAL_TO_TIMESPEC(&setting->it_interval, &timer_spec.it_interval);
    }
    if (old) on_getitimer(which, old);
    return fire_timers_and_return(set_timer(&get_current_process()->timers[ALARM], 0, &timer_spec, NULL));
}

SYSCALL(alarm, unsigned seconds)
{
    struct itimerval old;
    on_setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = seconds}, &old);
    int64_t remaining = from_timeval(old.it_value);
    return remaining ? MAX((remaining + SECOND / 2) / SECOND, 1) : 0;
}

static struct timer *find_timerfd(int fd)
{
    struct object object = get_object(fd);
    return object.kind == KIND_TIMERFD ? &kernel_state->timerfds[object.index] : NULL;
}

SYSCALL(timerfd_create, clockid_t clock)
{
    long fd = allocate_object(raw_syscall(current->call), KIND_TIMERFD, TIMERFD_LIMIT);
    if (fd >= 0) *find_timerfd(fd) = (struct timer){.clock = clock, .expiry = NEVER};
    return fd;
}

SYSCALL(timerfd_settime, int fd, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
    if (!find_timerfd(fd)) return PASS_THROUGH;
    long result = set_timer(find_timerfd(fd), flags, setting, old);
    if (result < 0) return result;
    update_subscription(get_object(fd));
    notify_epolls(get_object(fd));
    return notify_ipc_on_success(0);
}

SYSCALL(timerfd_gettime, int fd, struct itimerspec *setting) { return find_timerfd(fd) ? get_timer(find_timerfd(fd), setting) : PASS_THROUGH; }

long read_timerfd(int fd, struct object timerfd, const struct msghdr *message)
{
    struct timer *t = &kernel_state->timerfds[timerfd.index];
    uint64_t count;
    if (get_total_length(message) < (ssize_t)sizeof count) return -EINVAL;
    pin_object(timerfd);
    count_idle_call();
    while (!(count = take_expiries(t))) {
        if (sys(fcntl, fd, F_GETFL) & O_NONBLOCK) return -EAGAIN;
        watch_object(timerfd, POLLIN);
        long interrupted = wait_interruptible(NEVER);
        if (interrupted) return interrupted;
    }
    update_subscription(timerfd);
    scatter_from_ring(&(struct iov_iter){message->msg_iov, 0}, (const char *)&count, sizeof count, 0, sizeof count);
    return notify_ipc_on_success(sizeof count);
}
