/* Creation of threads and processes, and thread exit. */
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>

#include "internal.h"

struct thread *allocate_thread(int process)
{
    struct thread *t = kernel_state->threads;
    while (t < kernel_state->threads + kernel_state->thread_count && t->state != FREE) t++;
    if (t == kernel_state->threads + THREAD_LIMIT) fail_run("it has more than %d threads", THREAD_LIMIT);
    kernel_state->thread_count = MAX(kernel_state->thread_count, t - kernel_state->threads + 1);
    *t = (struct thread){.process = process, .in_library = true};
    clear_watches(t);
    make_ready(t);
    return t;
}

/* A child starts with signals blocked. A parent that the kernel suspends in vfork cannot pass the run token, so
 * the child takes it. */
static void await_first_run(struct thread *child, bool parent_in_vfork)
{
    current = child;
    enable_syscall_dispatch();
    if (!get_current_process()->started) {
        reopen_liveness_pipe();
        start_process();
    }
    if (parent_in_vfork)
        take_run_token();
    else
        await_run_token();
    schedule();
}

/* The child's mask is restored from its signal frame. */
__attribute__((used)) void start_child(struct thread *child)
{
    await_first_run(child, child->vfork_parent);
    current->signals_blocked = current->in_library = false;
}

void release_vfork_parent(struct thread *child)
{
    struct thread *parent = child->vfork_parent ? &kernel_state->threads[child->vfork_parent - 1] : NULL;
    if (parent && parent->state == SUSPENDED) make_ready(parent);
    child->vfork_parent = 0;
}

static struct thread *prepare_child(long flags, uint32_t *tid_word)
{
    block_signals();
    struct thread *child = allocate_thread(flags & CLONE_THREAD ? current->process : allocate_process(get_current_process()));
    child->signals_blocked = true;
    child->mask = current->mask;
    child->tid_word = flags & CLONE_CHILD_CLEARTID ? tid_word : NULL;
    if (flags & CLONE_THREAD) get_current_process()->threaded = true;
    if (flags & CLONE_VFORK) {
        child->vfork_parent = current - kernel_state->threads + 1;
        set_state(current, SUSPENDED);
    }
    return child;
}

static void free_failed_child(struct thread *child)
{
    struct process *p = &kernel_state->processes[child->process];
    set_state(child, FREE);
    set_state(current, READY);
    if (p == get_current_process()) return;
    release_descriptors(p, false);
    p->used = false;
}

static void finish_clone(struct thread *child, pid_t tid, bool was_vfork)
{
    if (was_vfork) {
        await_run_token();
    } else {
        child->tid = tid;
        _Atomic uint32_t *started = &kernel_state->processes[child->process].started;
        while (!*started) sys(futex, started, FUTEX_WAIT, 0, NULL);
    }
    if (was_vfork || current->state == SUSPENDED) schedule();
}

static long clone_task(struct call clone)
{
    long flags = clone.arguments[0];
    bool has_stack = clone.arguments[1];
    struct thread *parent = current, *child = prepare_child(flags, (uint32_t *)clone.arguments[3]);
    /* On its parent's stack a child would overwrite the library's frames, so it gets a copy, as with fork. */
    if (!has_stack) clone.arguments[0] &= ~(CLONE_VM | CLONE_VFORK);
    long tid = has_stack ? clone_with_stack(&clone, child) : raw_syscall(&clone);
    current = parent; /* a child that shares memory also shares and overwrites current */
    if (tid == 0)
        await_first_run(child, false);
    else if (tid < 0)
        free_failed_child(child);
    else
        finish_clone(child, tid, clone.arguments[0] & CLONE_VFORK);
    return tid;
}

SYSCALL(clone, unsigned long flags, void *stack)
{
    const unsigned long thread_flags = CLONE_THREAD | CLONE_VM | CLONE_FILES | CLONE_SETTLS;
    bool is_thread = (flags & thread_flags) == thread_flags && stack && !(flags & CLONE_VFORK);
    bool is_process = !(flags & (CLONE_THREAD | CLONE_FILES | CLONE_SIGHAND | CLONE_NEWPID)) && (!(flags & CLONE_VM) || (flags & CLONE_VFORK));
    if (!is_thread && !is_process) fail_run("clone with flags %#lx is not simulated", flags);
    return clone_task(*current->call);
}

SYSCALL(fork, void) { return clone_task(*CALL(SYS_clone, SIGCHLD)); }
SYSCALL(vfork, void) { return clone_task(*CALL(SYS_clone, CLONE_VFORK | SIGCHLD)); }

SYSCALL(set_tid_address, uint32_t *word)
{
    current->tid_word = word;
    return PASS_THROUGH;
}

static struct thread *find_sibling_thread(void)
{
    FOR_EACH_THREAD(t)
        if (t != current && t->process == current->process && (t->state == READY || t->state == WAITING)) return t;
    return NULL;
}

/* The library clears the tid word that pthread_join waits on, and has the kernel clear thread_exiting instead. */
static long exit_thread(int status)
{
    struct thread *successor = find_sibling_thread();
    if (!successor) end_process(status);
    if (current->tid_word) {
        *current->tid_word = 0;
        wake_futex(current->tid_word, true, INT_MAX, FUTEX_BITSET_MATCH_ANY);
    }
    notify_ipc(); /* for waiters on this thread's robust mutexes */
    kernel_state->thread_exiting = 1;
    sys(set_tid_address, &kernel_state->thread_exiting);
    set_state(current, FREE);
    pass_run_token(successor);
    return sys(exit, status);
}
HANDLE(exit, exit_thread);
