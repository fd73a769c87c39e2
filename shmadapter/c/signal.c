/* Signals. The kernel queues and delivers them; the library decides when. A thread without the run token blocks
 * all signals. So a handler runs only in the running thread, when that thread leaves the library. */
#include "internal.h"

enum { CANCEL_SIGNAL = 32 }; /* glibc's, for pthread_cancel */

#define ALL_SIGNALS (~get_signal_bit(SIGSYS))

static signal_set set_mask(signal_set mask)
{
    signal_set old;
    mask &= ALL_SIGNALS;
    sys(rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
    return old;
}

void block_signals(void)
{
    if (current->signals_blocked) return;
    signal_set old = set_mask(ALL_SIGNALS);
    if (!current->signals_blocked) current->mask = old; /* otherwise defer_signal has just saved the mask */
    current->signals_blocked = true;
}

void restore_signals(bool interrupted)
{
    signal_set mask = current->mask;
    bool under_wait_mask = interrupted && current->has_wait_mask;
    current->signals_blocked = current->has_wait_mask = false;
    if (under_wait_mask) set_mask(current->wait_mask);
    set_mask(mask);
}

/* Sets the mask for the waits of this call, as ppoll and sigsuspend do. */
void set_wait_mask(const signal_set *mask)
{
    if (!mask) return;
    block_signals();
    current->wait_mask = *mask;
    current->signal_pending = current->has_wait_mask = true;
}

/* Returns -EINTR or RESTART if a handler is due, and else zero. */
long check_signals(void)
{
    if (!current->signal_pending) return 0;
    block_signals();
    current->signal_pending = false;
    const struct process *p = get_current_process();
    signal_set deliverable;
    sys(rt_sigpending, &deliverable, sizeof deliverable);
    deliverable &= ~(current->has_wait_mask ? current->wait_mask : current->mask);
    if (deliverable & ~p->handled_signals) { /* these signals are ignored, or terminate the process */
        set_mask(~(deliverable & ~p->handled_signals));
        set_mask(ALL_SIGNALS);
    }
    int signal = __builtin_ffsl(deliverable & p->handled_signals);
    if (!signal) return 0;
    return (p->actions[signal].flags & SA_RESTART) && signal != CANCEL_SIGNAL ? RESTART : -EINTR;
}

static void flag_pending_signal(struct thread *t)
{
    t->signal_pending = true;
    wake_thread(t);
}

/* Makes the threads of process p, or of all processes if p is NULL, check for signals. As on Linux, the main
 * thread has priority. */
void flag_pending_signals(const struct process *p)
{
    FOR_EACH_THREAD(t) {
        const struct process *process = &kernel_state->processes[t->process];
        if (t->state == FREE || (p && p != process)) continue;
        flag_pending_signal(t);
        if (t->state == READY && t->tid == process->pid) t->queue_order = 0, set_state(t, READY);
    }
}

static signal_set *get_context_mask(ucontext_t *context) { return (signal_set *)&context->uc_sigmask; }

static void defer_signal(int signal, siginfo_t *info, ucontext_t *context)
{
    set_mask(ALL_SIGNALS);
    sys(rt_tgsigqueueinfo, get_current_process()->pid, current->tid, signal, info);
    current->mask = *get_context_mask(context);
    *get_context_mask(context) = ALL_SIGNALS;
    current->signals_blocked = current->signal_pending = true;
}

static bool is_fault(int signal, const siginfo_t *info)
{
    return info->si_code > 0 && (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGTRAP);
}

static void deliver_signal(int signal, siginfo_t *info, void *context);

static void set_action(int signal, struct action action)
{
    struct process *p = get_current_process();
    p->actions[signal] = action;
    if (signal == SIGSYS) return;
    p->handled_signals &= ~get_signal_bit(signal);
    if ((void *)action.handler != SIG_DFL && (void *)action.handler != SIG_IGN) {
        p->handled_signals |= get_signal_bit(signal);
        action = (struct action){deliver_signal, (action.flags | SA_SIGINFO) & ~SA_RESETHAND, NULL, action.mask & ALL_SIGNALS};
    }
    install_action(signal, action);
}

static void deliver_signal(int signal, siginfo_t *info, void *context)
{
    bool in_library = current->in_library;
    if (in_library && !is_fault(signal, info)) return defer_signal(signal, info, context);
    struct action action = get_current_process()->actions[signal];
    if (action.flags & SA_RESETHAND) set_action(signal, (struct action){0});
    current->in_library = false;
    action.handler(signal, info, context);
    current->in_library = in_library;
}

SYSCALL(rt_sigaction, int signal, const struct action *action, struct action *old, size_t size)
{
    if (signal < 1 || signal > SIGNAL_LIMIT || signal == SIGKILL || signal == SIGSTOP || size != sizeof(signal_set)) return PASS_THROUGH;
    struct action before = get_current_process()->actions[signal];
    if (old && signal != SIGSYS && !(get_current_process()->handled_signals & get_signal_bit(signal))) sys(rt_sigaction, signal, NULL, &before, size);
    if (action) set_action(signal, *action);
    if (old) *old = before;
    return 0;
}

/* The return from the trap sets the mask and the alternate stack to what its frame holds. */
SYSCALL(rt_sigprocmask, int how, const signal_set *set, signal_set *old, size_t size)
{
    if (size != sizeof(signal_set) || (set && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)) return PASS_THROUGH;
    signal_set *mask = get_context_mask(current->call->context), before = *mask;
    if (set) *mask = (how == SIG_BLOCK ? before | *set : how == SIG_UNBLOCK ? before & ~*set : *set) & ALL_SIGNALS;
    if (old) *old = before;
    return 0;
}

SYSCALL(sigaltstack, const stack_t *stack)
{
    long result = raw_syscall(current->call);
    if (result == 0 && stack) sys(sigaltstack, NULL, &current->call->context->uc_stack);
    return result;
}

/* The sender yields, so that the signal takes effect before anything else happens. */
static long signal_process(void)
{
    count_idle_call();
    block_signals();
    long result = raw_syscall(current->call);
    if (result < 0) return result;
    flag_pending_signals(NULL);
    yield_thread();
    return result;
}

SYSCALL(kill, pid_t pid __attribute__((unused)), int signal) { return signal ? signal_process() : (count_idle_call(), PASS_THROUGH); }
HANDLE(rt_sigqueueinfo, signal_process);
HANDLE(pidfd_send_signal, signal_process);

SYSCALL(tkill, pid_t tid)
{
    FOR_EACH_THREAD(t) {
        if (t->state == FREE || t->tid != tid) continue;
        if (t->process != current->process) return signal_process();
        flag_pending_signal(t);
    }
    return PASS_THROUGH;
}

SYSCALL(tgkill, pid_t pid __attribute__((unused)), pid_t tid) { return on_tkill(tid); }
HANDLE(rt_tgsigqueueinfo, on_tgkill);

SYSCALL(rt_sigsuspend, const signal_set *mask)
{
    set_wait_mask(mask);
    while (!wait_interruptible(NEVER)) {}
    return -EINTR;
}

SYSCALL(pause, void) { return on_rt_sigsuspend(NULL); }

SYSCALL(rt_sigtimedwait, const signal_set *set, siginfo_t *info, const struct timespec *timeout, size_t size)
{
    if (!is_valid_timespec(timeout)) return -EINVAL;
    count_idle_call();
    block_signals();
    for (int64_t deadline = add_saturated(get_sim_time(), from_timespec(timeout));;) {
        long result = sys(rt_sigtimedwait, set, info, &(struct timespec){0}, size);
        if (result != -EAGAIN || get_sim_time() >= deadline) return result;
        if (wait_interruptible(deadline)) return -EINTR;
    }
}
