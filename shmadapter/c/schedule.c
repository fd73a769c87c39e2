/* The scheduler. A thread runs until it blocks; then the thread that has been ready the longest runs; and
 * simulated time advances only when no thread is ready. Wakeups can be spurious, so each wait is in a retry loop. */
#include "internal.h"

enum {
    /* The number of timed waits that expire immediately while a program cleans up after RTID_END. */
    SHUTDOWN_WAIT_LIMIT = 1000,
    /* An external object is polled every tick at first, and then at intervals of the time waited divided by this, */
    POLL_INTERVAL_DIVISOR = 16,
    /* but at least once in this many ticks. */
    MAX_POLL_INTERVAL_TICKS = 100,
};

static struct watch *get_watches(const struct thread *t) { return kernel_state->watches[t - kernel_state->threads]; }

#define FOR_EACH_WATCH(w, t) for (struct watch *w = get_watches(t); w < get_watches(t) + t->wait.watch_count; w++)

static void set_watching(int thread, bool watching)
{
    uint64_t *word = &kernel_state->watching[thread / 64], bit = UINT64_C(1) << thread % 64;
    *word = watching ? *word | bit : *word & ~bit;
}

#define FOR_EACH_WATCHING_THREAD(t)                                                \
    for (int word = 0; word * 64 < kernel_state->thread_count; word++)             \
        for (uint64_t bits = kernel_state->watching[word]; bits; bits &= bits - 1) \
            for (struct thread *t = &kernel_state->threads[word * 64 + __builtin_ctzl(bits)]; t; t = NULL)

/* Indexes the thread by queue order and deadline, so that the scheduler never scans all threads. */
void set_state(struct thread *t, enum state state)
{
    int index = t - kernel_state->threads;
    t->state = state;
    set_key(&kernel_state->ready, index, state == READY ? (int64_t)t->queue_order : NEVER);
    set_key(&kernel_state->deadlines, index, state == WAITING ? t->wait.deadline : NEVER);
    set_watching(index, state == WAITING && (t->wait.wake_on_ipc || t->wait.watch_count > 0));
}

void make_ready(struct thread *t)
{
    t->queue_order = ++kernel_state->last_queue_order;
    set_state(t, READY);
}

void wake_thread(struct thread *t)
{
    if (t->state == WAITING) make_ready(t);
}

static struct thread *get_first_ready(void) { return get_min_key(&kernel_state->ready) == NEVER ? NULL : &kernel_state->threads[get_min_entry(&kernel_state->ready)]; }

static uint32_t get_event_count(struct object object)
{
    return object.kind == KIND_SOCKET ? table->slots[object.index].event_count : kernel_state->epolls[object.index].event_count;
}

/* A closed socket's slot may change at any moment, so it is not read. */
static bool should_wake(const struct thread *t)
{
    if (t->wait.deadline <= get_sim_time() || (t->wait.wake_on_ipc && t->wait.ipc_event_count != kernel_state->ipc_event_count)) return true;
    FOR_EACH_WATCH(w, t)
        if (kernel_state->references[w->object.kind][w->object.index] == 0 || get_event_count(w->object) != w->event_count) return true;
    return false;
}

static void wake_due_threads(void)
{
    if (kernel_state->last_reply.ended && !kernel_state->end_reported) return;
    while (get_min_key(&kernel_state->deadlines) <= get_sim_time()) {
        int due = get_min_entry(&kernel_state->deadlines);
        set_key(&kernel_state->deadlines, due, NEVER);
        set_watching(due, true); /* so that all wake in thread index order */
    }
    FOR_EACH_WATCHING_THREAD(t)
        if (should_wake(t)) wake_thread(t);
    FOR_EACH_PROCESS(p)
        if (p->used && p->next_expiry <= get_sim_time()) flag_pending_signals(p);
}

static int64_t get_earliest_deadline(void)
{
    int64_t deadline = get_min_key(&kernel_state->deadlines);
    FOR_EACH_PROCESS(p)
        if (p->used) deadline = MIN(deadline, p->next_expiry);
    return deadline;
}

/* Returns whether the thread waits for an epoll set too. */
static bool post_watches(const struct thread *t)
{
    bool waits_on_epoll = false;
    FOR_EACH_WATCH(w, t) {
        waits_on_epoll |= w->object.kind == KIND_EPOLL;
        if (w->object.kind == KIND_SOCKET) post_request((struct request){.op = OP_WATCH, .socket = w->object.index, .value = w->interest}, NULL);
    }
    return waits_on_epoll;
}

/* Returns at the deadline, or earlier if a watched socket changes. */
void end_turn(int64_t deadline)
{
    bool waits_on_epoll = false;
    FOR_EACH_WATCHING_THREAD(t) waits_on_epoll |= post_watches(t);
    reset_idle_calls();
    kernel_state->burst_count = 0;
    call_adapter((struct request){.op = OP_WAIT, .option = waits_on_epoll, .value = deadline});
    if (!kernel_state->last_reply.ended) return;
    FOR_EACH_THREAD(t)
        if (t->wait.wake_on_end) wake_thread(t);
}

static void advance_time(void)
{
    int64_t deadline = get_earliest_deadline();
    if (!kernel_state->last_reply.ended)
        end_turn(deadline);
    else if (kernel_state->end_reported && deadline != NEVER && ++kernel_state->shutdown_wait_count <= SHUTDOWN_WAIT_LIMIT)
        kernel_state->last_reply.now = MAX(get_sim_time(), deadline);
    else
        kernel_state->finishing = true;
}

static struct thread *pick_next_thread(void)
{
    for (struct thread *next;; advance_time()) {
        if (kernel_state->finishing || (get_current_process()->is_zombie && !has_other_processes())) finish_process();
        if ((next = get_first_ready())) return next;
        wake_due_threads();
        if ((next = get_first_ready())) return next;
    }
}

/* Returns when this thread holds the run token and is ready. */
void schedule(void)
{
    for (struct thread *next; (next = pick_next_thread()) != current; await_run_token()) pass_run_token(next);
    if (get_current_process()->next_expiry <= get_sim_time()) fire_timers();
}

void yield_thread(void)
{
    wake_due_threads();
    make_ready(current);
    schedule();
}

void clear_watches(struct thread *t) { t->wait = (struct wait){.deadline = NEVER}; }

/* The four watch_ functions below add wake conditions to the next wait. */
void watch_deadline(int64_t deadline) { current->wait.deadline = MIN(current->wait.deadline, deadline); }

void watch_event_count(struct object object, int interest)
{
    if (current->wait.watch_count == SOCKET_LIMIT) return watch_deadline(get_sim_time() + table->tick);
    get_watches(current)[current->wait.watch_count++] = (struct watch){object, interest, get_event_count(object)};
}

void watch_socket(const struct slot *s, int interest)
{
    watch_event_count((struct object){KIND_SOCKET, get_slot_index(s)}, interest);
    if ((interest & WRITING) && kernel_state->last_reply.send_budget <= 0) watch_deadline(kernel_state->last_reply.budget_renewal_time);
}

void watch_ipc(bool external)
{
    current->wait.wake_on_ipc = true;
    current->wait.ipc_event_count = kernel_state->ipc_event_count;
    if (!external) return;
    int64_t ticks = (get_sim_time() - current->call_start_time) / table->tick / POLL_INTERVAL_DIVISOR;
    watch_deadline(get_sim_time() + MIN(MAX(ticks, 1), MAX_POLL_INTERVAL_TICKS) * table->tick);
}

void block_thread(int64_t deadline)
{
    watch_deadline(deadline);
    current->queue_order = ++kernel_state->last_queue_order;
    set_state(current, WAITING);
    schedule();
    clear_watches(current);
}

/* Blocks and returns zero, or returns -EINTR or RESTART if a signal is pending. As on Linux, the caller attempts
 * its operation first. */
long wait_interruptible(int64_t deadline)
{
    long interrupted = check_signals();
    if (interrupted)
        clear_watches(current);
    else
        block_thread(deadline);
    return interrupted;
}

SYSCALL(sched_yield, void)
{
    count_idle_call();
    yield_thread();
    return 0;
}
