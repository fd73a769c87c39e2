/* Catching the program's system calls, on x86-64. With syscall user dispatch, the
 * kernel turns each call from outside the few instructions below into a SIGSYS. */
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>

#include "internal.h"

enum { SET_DISPATCH = 59, DISPATCH_ON = 1, FROM_DISPATCH = 2, HAS_RESTORER = 0x04000000, NATIVE_ARCHITECTURE = (int)0xC000003E };

/* Debuggers and unwinders recognize a signal frame by the name and the exact bytes of __restore_rt. */
__asm__(".pushsection .text\n"
        ".globl raw_syscall\n .hidden raw_syscall\n .type raw_syscall, @function\n"
        "trusted_begin:\n"
        "raw_syscall: .cfi_startproc\n"
        "  mov (%rdi), %rax; mov 16(%rdi), %rsi; mov 24(%rdi), %rdx; mov 32(%rdi), %r10\n"
        "  mov 40(%rdi), %r8; mov 48(%rdi), %r9; mov 8(%rdi), %rdi\n"
        "  syscall; ret\n"
        "  .cfi_endproc\n .size raw_syscall, . - raw_syscall\n"
        "clone_and_start: .cfi_startproc\n"
        "  mov %rcx, %r10; mov $56, %eax; syscall\n"
        "  test %rax, %rax; jz 1f; ret\n"
        "1: .cfi_undefined %rip\n"
        "  mov %r9, %rdi; call start_child\n"
        "  .cfi_endproc\n"
        "  nop\n"
        ".type __restore_rt, @function\n"
        "__restore_rt: movq $15, %rax; syscall; hlt\n"
        ".size __restore_rt, . - __restore_rt\n"
        "trusted_end:\n"
        ".popsection");

#pragma GCC visibility push(hidden)
extern const char trusted_begin[], trusted_end[];
void __restore_rt(void);
long clone_and_start(long flags, void *stack, long parent_word, long child_word, long tls, struct thread *child);
#pragma GCC visibility pop

static void *push_bytes(char **stack, const void *bytes, size_t count)
{
    *stack = (char *)((uintptr_t)(*stack - count) & -64);
    return memcpy(*stack, bytes, count);
}

static size_t get_fpu_state_size(const struct _libc_fpstate *state)
{
    const struct _fpx_sw_bytes *extension = (const struct _fpx_sw_bytes *)(state + 1) - 1;
    return extension->magic1 == FP_XSTATE_MAGIC1 ? extension->extended_size : sizeof *state;
}

/* A thread or spawned process exits inside the library, which leaves ASan red zones poisoned for the stack's next
 * user. */
static void clear_red_zones(char *stack __attribute__((unused)))
{
#ifdef __SANITIZE_ADDRESS__
    enum { USED_BYTES = 32 << 10 };
    void __asan_unpoison_memory_region(const volatile void *start, size_t size);
    __asan_unpoison_memory_region(stack - USED_BYTES, USED_BYTES);
#endif
}

/* A child on a new stack cannot return through the library's frames. The child gets a copy of the signal frame,
 * and returns through it after start_child returns. */
long clone_with_stack(const struct call *clone, struct thread *child)
{
    const long *a = clone->arguments;
    char *stack = (char *)a[1];
    clear_red_zones(stack);
    fpregset_t fpu_state = clone->context->uc_mcontext.fpregs;
    fpu_state = push_bytes(&stack, fpu_state, get_fpu_state_size(fpu_state));
    ucontext_t *context = push_bytes(&stack, clone->context, offsetof(ucontext_t, uc_sigmask) + sizeof(signal_set));
    context->uc_mcontext.fpregs = fpu_state;
    context->uc_mcontext.gregs[REG_RSP] = a[1];
    context->uc_mcontext.gregs[REG_RAX] = 0;
    if (a[0] & CLONE_THREAD) context->uc_stack = (stack_t){.ss_flags = SS_DISABLE};
    return clone_and_start(a[0], context, a[2], a[3], a[4], child);
}

void install_action(int signal, struct action action)
{
    action.flags |= HAS_RESTORER;
    action.restorer = __restore_rt;
    sys(rt_sigaction, signal, &action, NULL, sizeof(signal_set));
}

static void handle_sigsys(int signal, siginfo_t *info, void *frame)
{
    if (info->si_code != FROM_DISPATCH) fail_run("it got signal %d, SIGSYS, which the library needs for itself", signal);
    if ((int)info->si_arch != NATIVE_ARCHITECTURE) fail_unsupported("a 32-bit system call");
    ucontext_t *context = frame;
    greg_t *r = context->uc_mcontext.gregs;
    struct call call = {info->si_syscall, {r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]}, context};
    r[REG_RAX] = dispatch_call(&call);
}

/* The kernel kills a thread that traps with SIGSYS blocked, so SIGSYS is never blocked. */
void install_sigsys_handler(void)
{
    install_action(SIGSYS, (struct action){.handler = handle_sigsys, .flags = SA_SIGINFO | SA_NODEFER});
    sys(rt_sigprocmask, SIG_UNBLOCK, &(signal_set){get_signal_bit(SIGSYS)}, NULL, sizeof(signal_set));
}

/* Must be called in each thread, and again after exec. */
void enable_syscall_dispatch(void)
{
    if (sys(prctl, SET_DISPATCH, DISPATCH_ON, trusted_begin, trusted_end - trusted_begin, NULL) < 0)
        fail_run("this kernel has no syscall user dispatch: equipment needs Linux 5.11 or later, and cannot run under an emulator or valgrind");
}

SYSCALL(prctl, int option)
{
    if (option == SET_DISPATCH) fail_unsupported("a program's own use of syscall user dispatch");
    return PASS_THROUGH;
}
