/* Clocks and sleeps. */
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/timeb.h>
#include <sys/times.h>
#include <sys/timex.h>

#include "internal.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* ftime */

enum { CLOCK_TICKS_PER_SECOND = 100 };

/* Calendar clocks start at the epoch. All others, those of CPU time too, start at zero. */
int64_t get_clock_origin(clockid_t id)
{
    bool calendar = id == CLOCK_REALTIME || id == CLOCK_REALTIME_COARSE || id == CLOCK_REALTIME_ALARM || id == CLOCK_TAI;
    return calendar ? table->epoch : 0;
}

int64_t to_deadline(clockid_t id, const struct timespec *absolute_time)
{
    int64_t time = from_timespec(absolute_time);
    return time == NEVER ? NEVER : MAX(time - get_clock_origin(id), 0);
}

static bool is_valid_clock(clockid_t id) { return (id >= 0 && id <= CLOCK_BOOTTIME) || sys(clock_getres, id, NULL) == 0; }

int64_t read_clock(clockid_t id)
{
    if (current->in_library) {
        count_idle_call();
    } else if (kernel_state->idle_calls_left > 1) {
        kernel_state->idle_calls_left--;
    } else {
        begin_call(NULL);
        count_idle_call();
        end_call(0);
    }
    return add_saturated(get_clock_origin(id), get_sim_time());
}

SYSCALL(clock_gettime, clockid_t id, struct timespec *time)
{
    if (!is_valid_clock(id) || !time) return time ? -EINVAL : -EFAULT;
    *time = to_timespec(read_clock(id));
    return 0;
}

SYSCALL(gettimeofday, struct timeval *time, struct timezone *zone)
{
    if (time) *time = to_timeval(read_clock(CLOCK_REALTIME));
    if (zone) *zone = (struct timezone){0};
    return 0;
}

SYSCALL(time, time_t *result)
{
    time_t seconds = read_clock(CLOCK_REALTIME) / SECOND;
    if (result) *result = seconds;
    return seconds;
}

/* These five need no trap, and are correct even where the vDSO cannot be rewritten. */
EXPORT int clock_gettime(clockid_t id, struct timespec *time) { return current ? to_libc_result(on_clock_gettime(id, time)) : REAL(clock_gettime)(id, time); }
EXPORT int gettimeofday(struct timeval *time, void *zone) { return current ? on_gettimeofday(time, zone) : REAL(gettimeofday)(time, zone); }
EXPORT time_t time(time_t *result) { return current ? on_time(result) : REAL(time)(result); }

EXPORT int timespec_get(struct timespec *time, int base)
{
    if (!current || base != TIME_UTC) return REAL(timespec_get)(time, base);
    *time = to_timespec(read_clock(CLOCK_REALTIME));
    return base;
}

EXPORT int ftime(struct timeb *time)
{
    if (!current) return REAL(ftime)(time);
    int64_t t = read_clock(CLOCK_REALTIME);
    *time = (struct timeb){.time = t / SECOND, .millitm = t % SECOND / MILLISECOND};
    return 0;
}

SYSCALL(times, struct tms *used)
{
    clock_t ticks = read_clock(CLOCK_MONOTONIC) / (SECOND / CLOCK_TICKS_PER_SECOND);
    if (used) *used = (struct tms){.tms_utime = ticks};
    return ticks;
}

SYSCALL(getrusage, int who, struct rusage *usage)
{
    long result = raw_syscall(current->call);
    if (result == 0) *usage = (struct rusage){.ru_utime = to_timeval(who == RUSAGE_CHILDREN ? 0 : read_clock(CLOCK_MONOTONIC))};
    return result;
}

SYSCALL(sysinfo, struct sysinfo *info)
{
    long result = raw_syscall(current->call);
    if (result == 0) info->uptime = get_sim_time() / SECOND;
    return result;
}

/* A program that runs as root must not set the machine's clock to a simulated date. */
static long return_eperm(void) { return -EPERM; }
HANDLE(settimeofday, return_eperm);
HANDLE(clock_settime, return_eperm);

SYSCALL(clock_adjtime, clockid_t id, struct timex *state)
{
    if (!state || (state->modes && state->modes != ADJ_OFFSET_SS_READ)) return state ? -EPERM : -EFAULT;
    *state = (struct timex){.time = to_timeval(read_clock(id)), .tick = SECOND / MICROSECOND / CLOCK_TICKS_PER_SECOND};
    return TIME_OK;
}

SYSCALL(adjtimex, struct timex *state) { return on_clock_adjtime(CLOCK_REALTIME, state); }

SYSCALL(clock_nanosleep, clockid_t id, int flags, const struct timespec *requested, struct timespec *remaining)
{
    if (!is_valid_clock(id) || !requested || !is_valid_timespec(requested)) return requested ? -EINVAL : -EFAULT;
    count_idle_call();
    int64_t deadline = flags & TIMER_ABSTIME ? to_deadline(id, requested) : add_saturated(get_sim_time(), from_timespec(requested));
    if (deadline <= get_sim_time()) yield_thread();
    while (get_sim_time() < deadline) {
        if (!wait_interruptible(deadline)) continue;
        if (remaining && !(flags & TIMER_ABSTIME)) *remaining = to_timespec(deadline - get_sim_time());
        return -EINTR;
    }
    return 0;
}

SYSCALL(nanosleep, const struct timespec *delay, struct timespec *remaining) { return on_clock_nanosleep(CLOCK_MONOTONIC, 0, delay, remaining); }
