/* Futexes, on which libc and other runtimes build every lock, condition and semaphore. */
#include <limits.h>
#include <linux/futex.h>

#include "internal.h"

enum { PAGE_BYTES = 4096, LOCK_PI_ON_ANY_CLOCK = 13 };

/* Shared memory may be mapped at any page in another process, and a spurious wakeup is harmless. */
static bool may_be_alias(const struct thread *t, uintptr_t word) { return t->wait.futex_shared && t->wait.futex % PAGE_BYTES == word % PAGE_BYTES; }

static bool is_futex_waiter(const struct thread *t, uint32_t bits) { return t->state != FREE && t->wait.futex && (t->wait.futex_bits & bits); }

static void wake_waiter(struct thread *t)
{
    t->wait.futex = 0;
    t->woken = true;
    wake_thread(t);
}

static struct thread *find_first_waiter(uintptr_t word, uint32_t bits)
{
    struct thread *first = NULL;
    FOR_EACH_THREAD(t)
        if (is_futex_waiter(t, bits) && t->wait.futex == word && t->process == current->process && (!first || t->queue_order < first->queue_order)) first = t;
    return first;
}

int wake_futex(const uint32_t *word, bool shared, int max_count, uint32_t bits)
{
    int count = 0;
    for (struct thread *t; count < MAX(max_count, 1) && (t = find_first_waiter((uintptr_t)word, bits)); count++) wake_waiter(t);
    if (!shared) return count;
    FOR_EACH_THREAD(t)
        if (is_futex_waiter(t, bits) && t->process != current->process && may_be_alias(t, (uintptr_t)word)) wake_waiter(t), count++;
    return MIN(count, MAX(max_count, 1));
}

static bool is_join(const uint32_t *word)
{
    FOR_EACH_THREAD(t)
        if (t->state != FREE && t->tid_word == word) return true;
    return false;
}

/* A shared word is polled, because another program may change it and cannot wake this thread. */
static long wait_futex(const volatile uint32_t *word, bool shared, uint32_t expected, int64_t deadline, uint32_t bits)
{
    if (*word != expected) return -EAGAIN;
    for (current->woken = false; !current->woken && *word == expected;) {
        if (get_sim_time() >= deadline) return -ETIMEDOUT;
        current->wait.futex = (uintptr_t)word, current->wait.futex_bits = bits, current->wait.futex_shared = shared;
        if (shared && !is_join((const uint32_t *)word)) watch_ipc(true);
        long interrupted = wait_interruptible(deadline);
        if (interrupted) return deadline == NEVER ? interrupted : -EINTR;
    }
    return 0;
}

/* A mutex with priority inheritance. Threads have no priorities here, so this is a plain mutex. */
static long lock_pi_futex(uint32_t *word, bool shared, int64_t deadline)
{
    while (*word & FUTEX_TID_MASK) {
        if ((pid_t)(*word & FUTEX_TID_MASK) == current->tid) return -EDEADLK;
        long result = wait_futex(word, shared, *word |= FUTEX_WAITERS, deadline, FUTEX_BITSET_MATCH_ANY);
        if (result < 0) return result == -EINTR ? RESTART : result;
    }
    *word = (*word & FUTEX_OWNER_DIED) | FUTEX_WAITERS | current->tid;
    return 0;
}

static long unlock_pi_futex(uint32_t *word, bool shared)
{
    if ((pid_t)(*word & FUTEX_TID_MASK) != current->tid) return -EPERM;
    *word = 0;
    wake_futex(word, shared, INT_MAX, FUTEX_BITSET_MATCH_ANY);
    return 0;
}

static long handle_futex_wait(int command, uint32_t *word, bool shared, uint32_t value, const struct timespec *timeout, clockid_t clock, uint32_t bits)
{
    if (!is_valid_timespec(timeout) || (command == FUTEX_WAIT_BITSET && !bits)) return -EINVAL;
    count_idle_call();
    if (command == FUTEX_WAIT) return wait_futex(word, shared, value, add_saturated(get_sim_time(), from_timespec(timeout)), FUTEX_BITSET_MATCH_ANY);
    if (command == FUTEX_WAIT_BITSET) return wait_futex(word, shared, value, to_deadline(clock, timeout), bits);
    return lock_pi_futex(word, shared, to_deadline(command == FUTEX_LOCK_PI ? CLOCK_REALTIME : clock, timeout));
}

SYSCALL(futex, uint32_t *word, int operation, uint32_t value, const struct timespec *timeout, void *word2 __attribute__((unused)), uint32_t value3)
{
    bool shared = !(operation & FUTEX_PRIVATE_FLAG);
    int command = operation & FUTEX_CMD_MASK;
    if (!word || (uintptr_t)word % sizeof *word) return PASS_THROUGH;
    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_LOCK_PI:
    case LOCK_PI_ON_ANY_CLOCK:
        return handle_futex_wait(command, word, shared, value, timeout, operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, value3);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake_futex(word, shared, value, command == FUTEX_WAKE ? FUTEX_BITSET_MATCH_ANY : value3);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE: /* waiters are woken instead of requeued, and retry */
        return command == FUTEX_CMP_REQUEUE && *word != value3 ? -EAGAIN : wake_futex(word, shared, INT_MAX, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_TRYLOCK_PI:
        return *word & FUTEX_TID_MASK ? -EAGAIN : lock_pi_futex(word, shared, NEVER);
    case FUTEX_UNLOCK_PI:
        return unlock_pi_futex(word, shared);
    }
    fail_run("futex operation %d is not simulated", command);
}
