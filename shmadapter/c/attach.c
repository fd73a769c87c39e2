/* Attaching to the adapter when a program starts, and again after each exec. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "internal.h"

enum { MIN_RESERVED_FD = 1000 }; /* high, so that the program's descriptors are numbered as they are natively */

struct table *table;
struct link *adapter_link;
struct kernel_state *kernel_state;
PER_THREAD struct thread *current;

static _Noreturn void fail_version_mismatch(void) { fail_run("this librtid.so does not match the adapter: build again with `rtid cflags`"); }

static void *map_shared_memory(int fd, size_t size)
{
    struct stat file;
    if (sys(fstat, fd, &file) < 0) fail_run("descriptor %d, the adapter's shared memory, was closed before the program started", fd);
    if ((size_t)file.st_size != size) fail_version_mismatch();
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) fail_run("mapping the adapter's shared memory: %s", strerror(errno));
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}

/* The adapter holds the pipe's write end and never writes. When that end closes, the kernel sends SIGKILL to this
 * process, regardless of its state or its parent. */
static void arm_liveness_pipe(int fd)
{
    pid_t pid = sys(getpid);
    if (sys(fcntl, fd, F_SETOWN, pid) || sys(fcntl, fd, F_SETSIG, SIGKILL) || sys(fcntl, fd, F_SETFL, O_ASYNC))
        fail_run("watching the adapter failed");
    if (sys(poll, &(struct pollfd){.fd = fd}, 1, 0) > 0) sys(kill, pid, SIGKILL);
}

/* An open file description signals only one process, so a child reopens the pipe. Without /proc, the child is
 * killed when its parent exits. */
void reopen_liveness_pipe(void)
{
    char path[32];
    int reserved_fd = kernel_state->reserved_fds[RESERVED_LIVENESS_PIPE];
    snprintf(path, sizeof path, "/proc/self/fd/%d", reserved_fd);
    long fd = sys(open, path, O_RDONLY | O_NONBLOCK);
    if (fd < 0) return (void)sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
    sys(dup2, fd, reserved_fd);
    sys(close, fd);
    arm_liveness_pipe(reserved_fd);
}

static int reserve_descriptor(int fd)
{
    long moved = sys(fcntl, fd, F_DUPFD, MIN_RESERVED_FD);
    if (moved < 0) return fd;
    sys(close, fd);
    return moved;
}

static void record_output_files(void)
{
    for (int i = 0; i < 2; i++) {
        struct stat file = {0};
        sys(fstat, 1 + i, &file);
        kernel_state->outputs[i].device = file.st_dev;
        kernel_state->outputs[i].inode = file.st_ino;
    }
}

static void create_kernel_state(int fds[RESERVED_COUNT])
{
    if (atomic_exchange(&table->phase, PHASE_STARTING) != PHASE_ABSENT)
        fail_run("its command started two equipment programs: give each its own entry in the federation file");
    fds[RESERVED_KERNEL_STATE] = sys(memfd_create, "librtid", 0);
    if (sys(ftruncate, fds[RESERVED_KERNEL_STATE], sizeof *kernel_state) < 0) fail_run("there is no shared memory for the program's threads");
    kernel_state = map_shared_memory(fds[RESERVED_KERNEL_STATE], sizeof *kernel_state);
    for (int i = 0; i < RESERVED_COUNT; i++) kernel_state->reserved_fds[i] = reserve_descriptor(fds[i]);
    sys(fchmod, kernel_state->reserved_fds[RESERVED_LIVENESS_PIPE], 0444); /* for children that change their user */
    arm_liveness_pipe(kernel_state->reserved_fds[RESERVED_LIVENESS_PIPE]);
    kernel_state->random_state = table->seed;
    record_output_files();
    install_filter();
    current = allocate_thread(allocate_process(NULL));
    start_process();
    take_run_token();
    end_turn(0);
}

/* Applies the effects of exec to the process's simulated state. The thread keeps the run token across exec. */
static void reattach_after_exec(int fd, int thread)
{
    kernel_state = map_shared_memory(fd, sizeof *kernel_state);
    current = &kernel_state->threads[thread];
    table->failed = false;
    FOR_EACH_THREAD(t)
        if (t != current && t->process == current->process) set_state(t, FREE);
    struct process *p = get_current_process();
    p->threaded = false;
    p->handled_signals = 0;
    memset(p->actions, 0, sizeof p->actions);
    reset_timers(p, true);
    release_descriptors(p, true);
    release_vfork_parent(current);
}

/* Go's stacks are too small for the library's SIGSYS handler. */
static bool is_go_program(void)
{
    const Elf64_Phdr *headers = (void *)getauxval(AT_PHDR);
    uintptr_t base = 0;
    for (const Elf64_Phdr *h = headers; h < headers + getauxval(AT_PHNUM); h++) {
        static const char note[] = "\4\0\0\0Go\0"; /* the type and name of its build id */
        if (h->p_type == PT_PHDR) base = (uintptr_t)headers - h->p_vaddr;
        if (h->p_type == PT_NOTE && memmem((void *)(base + h->p_vaddr), h->p_memsz, note, sizeof note)) return true;
    }
    return false;
}

static void attach_to_adapter(const char *link, const char *program)
{
    int fds[RESERVED_COUNT], thread, count = sscanf(link, "%d,%d,%d,%d,%d", &fds[0], &fds[1], &fds[2], &fds[3], &thread);
    if (count < RESERVED_KERNEL_STATE) fail_run("RTID_LINK is rtid's own variable, and must not be set");
    struct table *shared = map_shared_memory(fds[RESERVED_TABLE], sizeof *table);
    if (shared->version != LAYOUT_VERSION) fail_version_mismatch();
    table = shared;
    adapter_link = map_shared_memory(fds[RESERVED_LINK], sizeof *adapter_link);
    if (is_go_program()) fail_run("%s is a Go program, which cannot be simulated: make it a federate", program);
    if (count > RESERVED_COUNT)
        reattach_after_exec(fds[RESERVED_KERNEL_STATE], thread);
    else
        create_kernel_state(fds);
    table->running_thread = current->tid = sys(gettid);
    sys(prctl, PR_GET_TID_ADDRESS, &current->tid_word);
}

/* Runs before every other constructor, libc's too, so getenv does not work yet. */
__attribute__((constructor)) static void initialize_library(int count, char **arguments, char **environment)
{
    static const char name[] = "RTID_LINK=";
    char **link = environment;
    while (*link && strncmp(*link, name, strlen(name)) != 0) link++;
    if (!*link) return;
    if (count > 0) disable_aslr(arguments, environment);
    attach_to_adapter(*link + strlen(name), count > 0 ? arguments[0] : "it");
    /* Output goes to a pipe, and must not be lost if the run is stopped. */
    if (is_output(1)) setvbuf(stdout, NULL, _IOLBF, 0);
    patch_vdso();
    register_handlers();
    install_sigsys_handler();
    enable_syscall_dispatch();
    end_call(0);
}
