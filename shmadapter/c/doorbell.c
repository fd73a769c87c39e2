/* Waiting for the adapter or another thread, with the same policy as the Go package shm: call sched_yield while
 * waits are short, and sleep on a futex when waits are long or the CPUs are oversubscribed. */
#include <limits.h>
#include <linux/futex.h>

#include "internal.h"

#define TIME_SLICE (1500 * MICROSECOND) /* a yield this long gave the core to a busy process */
#define MIN_YIELD_BACKOFF MILLISECOND
#define MAX_YIELD_BACKOFF (2 * SECOND)

enum {
    CYCLES_PER_NANOSECOND = 3,
    YIELD_LIMIT = 200,
    MAX_SKIP_COUNT = 64, /* waits that sleep at once between two attempts to yield */
    BACKOFF_RESET_FACTOR = 4,  /* the backoff resets if yielding had worked for this multiple of the lost time slice */
};

static PER_THREAD int next_skip_count, skip_count;
static _Atomic int64_t yield_backoff, yield_backoff_end;

/* The real clocks would take a system call, and these times need only be right within a factor of two. */
static int64_t read_wall_clock(void) { return __builtin_ia32_rdtsc() / CYCLES_PER_NANOSECOND; }

void ring_doorbell(struct doorbell *doorbell)
{
    /* The cursor's store must come before this load, or a sleeper could be missed. */
    atomic_thread_fence(memory_order_seq_cst);
    uint32_t word = doorbell->word;
    if (!(word & DOORBELL_DATA)) return;
    atomic_compare_exchange_strong(&doorbell->word, &word, (word | DOORBELL_REASONS) + 1);
    sys(futex, &doorbell->word, FUTEX_WAKE, INT_MAX);
}

static void start_yield_backoff(int64_t from, int64_t to)
{
    bool should_reset = from - yield_backoff_end >= BACKOFF_RESET_FACTOR * (to - from);
    yield_backoff = should_reset ? MIN_YIELD_BACKOFF : MIN(MAX(4 * yield_backoff, MIN_YIELD_BACKOFF), MAX_YIELD_BACKOFF);
    yield_backoff_end = to + yield_backoff;
}

static void yield_until_change(_Atomic uint64_t *cursor, uint64_t from)
{
    int64_t now = read_wall_clock();
    for (int i = 0; i < YIELD_LIMIT; i++) {
        if (now < yield_backoff_end) return;
        int64_t before = now;
        sys(sched_yield);
        now = read_wall_clock();
        if (now - before > TIME_SLICE) start_yield_backoff(before, now);
        if (*cursor != from) {
            next_skip_count = 0;
            return;
        }
    }
    skip_count = next_skip_count;
    next_skip_count = MIN(2 * next_skip_count + 1, MAX_SKIP_COUNT);
}

/* await_change and sleep_until_change return false if the timeout expires first. */
bool await_change(struct doorbell *doorbell, _Atomic uint64_t *cursor, uint64_t from, int64_t timeout)
{
    if (skip_count > 0)
        skip_count--;
    else if (*cursor == from)
        yield_until_change(cursor, from);
    return sleep_until_change(doorbell, cursor, from, timeout);
}

bool sleep_until_change(struct doorbell *doorbell, _Atomic uint64_t *cursor, uint64_t from, int64_t timeout)
{
    struct timespec limit = to_timespec(timeout);
    while (*cursor == from) {
        uint32_t word = atomic_fetch_or(&doorbell->word, DOORBELL_DATA) | DOORBELL_DATA;
        if (*cursor == from && sys(futex, &doorbell->word, FUTEX_WAIT, word, timeout == NEVER ? NULL : &limit) == -ETIMEDOUT) return false;
    }
    return true;
}
