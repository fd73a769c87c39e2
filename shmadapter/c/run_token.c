/* Passing the run token between the threads of all the program's processes. */
#include <linux/futex.h>

#include "internal.h"

/* The timeout after which a waiting thread checks that the token holder's process is alive. */
#define INITIAL_LIVENESS_TIMEOUT (2 * MILLISECOND)
#define MAX_LIVENESS_TIMEOUT (256 * MILLISECOND)

/* A thread whose last wait spanned more handoffs than this sleeps immediately, because many yielding threads
 * compete for the CPUs. */
enum { MAX_HANDOFFS_FOR_YIELD = 12 };

static uint64_t make_next_token(uint64_t run_token, const struct thread *t) { return (run_token / THREAD_LIMIT + 1) * THREAD_LIMIT + (t - kernel_state->threads); }

void take_run_token(void) { kernel_state->run_token = make_next_token(kernel_state->run_token, current); }

/* After this call the caller runs concurrently with next, and must not access shared state. */
void pass_run_token(struct thread *next)
{
    block_signals();
    kernel_state->run_token = make_next_token(kernel_state->run_token, next);
    next->wakeup_count++;
    ring_doorbell(&next->doorbell);
}

/* A killed process cannot pass the run token. Any thread may recover it, because that thread then only runs the
 * scheduler. */
static bool recover_run_token(void)
{
    uint64_t run_token = kernel_state->run_token;
    int process = kernel_state->threads[run_token % THREAD_LIMIT].process;
    if (process == current->process || !is_process_dead(process)) return false;
    if (!atomic_compare_exchange_strong(&kernel_state->run_token, &run_token, make_next_token(run_token, current))) return false;
    if (process == 0) exit_process(FAILURE_STATUS);
    if (kernel_state->in_request && !table->failed) fail_run("process %d was killed from outside the simulation", kernel_state->processes[process].pid);
    if (kernel_state->exiting_process) reap_process(kernel_state->exiting_process);
    kernel_state->thread_exiting = 0;
    kernel_state->exiting_process = process;
    return true;
}

/* No thread runs until the kernel has finished with a thread or process that is exiting. */
static void await_pending_exits(void)
{
    if (current->signal_pending) sys(getpid); /* if the signal was SIGKILL, the process terminates here */
    while (kernel_state->thread_exiting) sys(futex, &kernel_state->thread_exiting, FUTEX_WAIT, 1, NULL);
    if (kernel_state->exiting_process) reap_process(kernel_state->exiting_process);
    atomic_store_explicit(&table->running_thread, current->tid, memory_order_relaxed);
}

void await_run_token(void)
{
    static PER_THREAD uint64_t handoffs_waited;
    uint64_t start_serial = kernel_state->run_token / THREAD_LIMIT;
    int64_t timeout = kernel_state->process_count > 1 ? INITIAL_LIVENESS_TIMEOUT : MAX_LIVENESS_TIMEOUT;
    for (;;) {
        uint64_t wakeup_count = current->wakeup_count;
        if (&kernel_state->threads[kernel_state->run_token % THREAD_LIMIT] == current) break;
        bool notified = (handoffs_waited > MAX_HANDOFFS_FOR_YIELD ? sleep_until_change : await_change)(&current->doorbell, &current->wakeup_count, wakeup_count, timeout);
        if (!notified && !recover_run_token()) timeout = MIN(2 * timeout, MAX_LIVENESS_TIMEOUT);
    }
    handoffs_waited = kernel_state->run_token / THREAD_LIMIT - start_serial;
    await_pending_exits();
}
