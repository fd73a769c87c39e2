/* Process creation, exit and wait. */
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "internal.h"

static void inherit_from_parent(struct process *p, const struct process *parent)
{
    p->handled_signals = parent->handled_signals;
    memcpy(p->actions, parent->actions, sizeof p->actions);
    p->descriptor_count = parent->descriptor_count;
    for (int fd = 0; fd < p->descriptor_count; fd++) p->descriptors[fd] = retain_object(parent->descriptors[fd]);
}

int allocate_process(const struct process *parent)
{
    struct process *p = kernel_state->processes;
    while (p < kernel_state->processes + kernel_state->process_count && p->used) p++;
    if (p == kernel_state->processes + PROCESS_LIMIT) fail_run("it has more than %d processes", PROCESS_LIMIT);
    kernel_state->process_count = MAX(kernel_state->process_count, p - kernel_state->processes + 1);
    memset(p, 0, offsetof(struct process, actions));
    p->used = true;
    reset_timers(p, false);
    if (parent) inherit_from_parent(p, parent);
    return p - kernel_state->processes;
}

/* Each process locks one byte of a file for as long as it lives. */
static struct flock make_liveness_lock(int process) { return (struct flock){.l_type = F_WRLCK, .l_start = process, .l_len = 1}; }

void start_process(void)
{
    struct process *p = get_current_process();
    struct flock lock = make_liveness_lock(current->process);
    sys(fcntl, kernel_state->reserved_fds[RESERVED_KERNEL_STATE], F_SETLK, &lock);
    current->tid = p->pid = sys(getpid);
    p->started = true;
    sys(futex, &p->started, FUTEX_WAKE, 1);
}

bool is_process_dead(int process)
{
    struct flock lock = make_liveness_lock(process);
    return sys(fcntl, kernel_state->reserved_fds[RESERVED_KERNEL_STATE], F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

bool has_other_processes(void)
{
    FOR_EACH_PROCESS(p)
        if (p->used && p != get_current_process()) return true;
    return false;
}

/* Returns once the process's files are closed and its parent has been signalled. */
static void await_process_exit(pid_t pid)
{
    long fd = sys(pidfd_open, pid, 0);
    if (fd >= 0) {
        while (sys(poll, (&(struct pollfd){fd, POLLIN, 0}), 1, -1) == -EINTR) {}
        sys(close, fd);
    }
    /* This takes the lock that the kernel holds from waking this thread until it has sent SIGCHLD. */
    sys(waitid, P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT);
}

static void release_process_resources(int process, enum state state)
{
    FOR_EACH_THREAD(t) {
        if (t->state == FREE || t->process != process) continue;
        release_vfork_parent(t);
        release_object(t->pinned_object);
        t->pinned_object.kind = KIND_UNKNOWN;
        set_state(t, state);
    }
    release_descriptors(&kernel_state->processes[process], false);
    reset_timers(&kernel_state->processes[process], false);
}

void reap_process(int process)
{
    if (table->failed) exit_process(FAILURE_STATUS);
    await_process_exit(kernel_state->processes[process].pid);
    kernel_state->exiting_process = 0;
    release_process_resources(process, FREE);
    kernel_state->processes[process].used = false;
    flag_pending_signals(NULL);
}

static struct thread *find_other_process_thread(void)
{
    FOR_EACH_THREAD(t)
        if (t->process != current->process && t->state != FREE && t->state != SUSPENDED) return t;
    fail_run("a process ended while all others were in vfork");
}

/* The launcher treats the exit of the first process as the exit of the program. So the first process stays alive,
 * with its descriptors closed, while a daemon or background job runs. */
static _Noreturn void wait_as_zombie(void)
{
    struct process *p = get_current_process();
    if (!p->is_zombie) {
        p->is_zombie = true;
        release_process_resources(0, ZOMBIE);
        close_unreserved_range(0, ~0U, 0);
        install_action(SIGCHLD, (struct action){.handler = (void *)SIG_IGN});
    }
    while (has_other_processes()) {
        pass_run_token(find_other_process_thread());
        await_run_token();
        if (!kernel_state->finishing) schedule();
    }
    exit_process(0);
}

void end_process(int status)
{
    block_signals();
    if (current->process == 0 && (status & 0xff) == 0 && has_other_processes()) wait_as_zombie();
    if (current->process != 0) {
        release_vfork_parent(current);
        kernel_state->exiting_process = current->process;
        pass_run_token(find_other_process_thread());
    }
    exit_process(status);
}

SYSCALL(exit_group, int status) { end_process(status); }

/* Terminates a process whose wait can never complete. Exit handlers run only when that is known to be safe, and
 * may block again. */
void finish_process(void)
{
    static bool exiting;
    bool is_only_thread = current->process == 0 && !get_current_process()->threaded && !get_current_process()->is_zombie && !has_other_processes();
    if (table->handshake && is_only_thread && !exiting) {
        exiting = true;
        clear_watches(current);
        make_ready(current);
        end_call(0);
        exit(0);
    }
    block_signals();
    if (!get_current_process()->is_zombie) flush_streams();
    end_process(0);
}

/* A traced thread stops while it holds the run token. */
SYSCALL(ptrace, void) { fail_unsupported("ptrace, which debuggers and strace use,"); }

static long await_child(void)
{
    watch_ipc(false);
    return wait_interruptible(NEVER);
}

SYSCALL(wait4, pid_t pid, int *status, int options, struct rusage *usage)
{
    count_idle_call();
    for (;;) {
        long result = sys(wait4, pid, status, options | WNOHANG, usage);
        if (result || (options & WNOHANG) || (result = await_child())) return result;
    }
}

SYSCALL(waitid, int type, id_t id, siginfo_t *info, int options, struct rusage *usage)
{
    siginfo_t local_info;
    if (!info) info = &local_info;
    count_idle_call();
    for (;;) {
        long result = sys(waitid, type, id, info, options | WNOHANG, usage);
        if (result || info->si_pid || (options & WNOHANG) || (result = await_child())) return result;
    }
}
