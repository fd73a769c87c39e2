/* The step handshake, and detection of polling loops. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#pragma GCC visibility push(default)
#include "rtid.h"
#pragma GCC visibility pop

enum {
    /* The number of consecutive calls that transfer no data, after which the program sleeps for a tick. The lower
     * limit applies once the program is known to be polling. */
    IDLE_CALL_LIMIT = 10000,
    POLLING_CALL_LIMIT = 100,
};

static PER_THREAD bool end_reported;
static PER_THREAD int64_t last_step = -1;
static PER_THREAD int64_t awaited_step = -1; /* the step that was pending at the latest RTID_TIMEOUT */

void reset_idle_calls(void) { kernel_state->idle_calls_left = IDLE_CALL_LIMIT; }

static void block_until_deadline_or_end(int64_t deadline)
{
    current->wait.wake_on_end = true;
    block_thread(deadline);
}

/* Counts a call that may be part of a polling loop, and advances time at the limit. A thread that polls for its
 * step must not sleep past that step, or past the end of the run. */
void count_idle_call(void)
{
    if (--kernel_state->idle_calls_left > 0) return;
    int64_t deadline = get_sim_time() + table->tick;
    if (get_sim_time() < awaited_step && !kernel_state->last_reply.ended)
        block_until_deadline_or_end(MIN(deadline, awaited_step));
    else
        while (get_sim_time() < deadline) block_thread(deadline);
    bool has_step_event = get_sim_time() == awaited_step || (kernel_state->last_reply.ended && !end_reported);
    kernel_state->idle_calls_left = has_step_event ? IDLE_CALL_LIMIT : POLLING_CALL_LIMIT;
}

/* The first multiple of the period that has neither passed nor been a step. */
static int64_t get_next_step(int64_t now, int64_t period)
{
    return (MAX(now, last_step + 1) + period - 1) / period * period;
}

static int record_wait_result(int64_t wake_time, int64_t step)
{
    if (wake_time < step) {
        awaited_step = step;
        return RTID_TIMEOUT;
    }
    last_step = step;
    return RTID_STEP;
}

/* Signal handlers run during the wait, but do not end it. */
static void await_step(int64_t deadline)
{
    while (end_reported || (get_sim_time() < deadline && !kernel_state->last_reply.ended)) {
        current->wait.wake_on_end = true;
        if (!wait_interruptible(end_reported ? NEVER : deadline)) continue;
        end_call(0);
        begin_call(NULL);
    }
}

static int await_simulated_step(int64_t timeout)
{
    int64_t step = get_next_step(get_sim_time(), table->period), wake_time = MIN(step, add_saturated(get_sim_time(), timeout));
    await_step(wake_time);
    if (kernel_state->last_reply.ended) {
        kernel_state->end_reported = end_reported = true;
        return RTID_END;
    }
    if (wake_time == step) atomic_store_explicit(&table->phase, PHASE_IN_STEP, memory_order_relaxed);
    return record_wait_result(wake_time, step);
}

/* Outside a federation, environment variables replace the federation file. */
static int64_t get_duration_variable(const char *name, int64_t default_value)
{
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {{"us", MICROSECOND}, {"ms", MILLISECOND}, {"s", SECOND}};
    char *text = getenv(name), *unit;
    if (!text) return default_value;
    long count = strtol(text, &unit, 10);
    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (count > 0 && count <= INT32_MAX && strcmp(unit, units[i].name) == 0) return count * units[i].length;
    fail_run("%s must be a whole number of us, ms or s, such as 10ms", name);
}

/* Physical time counts from the first call that needs it. */
static int64_t get_physical_time(void)
{
    static _Atomic int64_t origin;
    struct timespec monotonic;
    clock_gettime(CLOCK_MONOTONIC, &monotonic);
    int64_t now = from_timespec(&monotonic), first = 0;
    return atomic_compare_exchange_strong(&origin, &first, now) ? 0 : MAX(now - first, 0);
}

static int await_physical_step(int64_t timeout)
{
    int64_t now = get_physical_time(), until = get_duration_variable("RTID_UNTIL", NEVER);
    int64_t period = get_duration_variable("RTID_PERIOD", 10 * MILLISECOND);
    /* Physical time passes between two calls, so an awaited step stays due for its period. */
    int64_t step = awaited_step > last_step && now < awaited_step + period ? awaited_step : get_next_step(now, period);
    int64_t wake_time = MIN(MIN(step, until), add_saturated(now, timeout));
    for (; now < wake_time; now = get_physical_time()) {
        struct timespec delay = to_timespec(wake_time - now);
        nanosleep(&delay, NULL);
    }
    return wake_time == until ? RTID_END : record_wait_result(wake_time, step);
}

int WaitingForEnterOnStep(int timeout_ms)
{
    if (!current) return await_physical_step(from_milliseconds(timeout_ms));
    begin_call(NULL);
    count_idle_call();
    int result = await_simulated_step(from_milliseconds(timeout_ms));
    end_call(0);
    return result;
}

/* The turn lasts until the next wait, so that what the program does in between repeats exactly too. */
void ExitOnStep(void)
{
    if (current) atomic_store_explicit(&table->phase, PHASE_AFTER_STEP, memory_order_relaxed);
}

uint64_t TickGet(void) { return current ? read_clock(CLOCK_MONOTONIC) / table->tick : get_physical_time() / get_duration_variable("RTID_TICK", MILLISECOND); }

int TicksRunning(void) { return !current; }
