/* Entry to and exit from the library. Signal handlers run only at exit, so they may call any function, including
 * longjmp. */
#include "internal.h"

enum { NUMBER_LIMIT = 512 };

typedef long handler_function(long, long, long, long, long, long);

static handler_function *handlers[NUMBER_LIMIT];

static long return_enosys(void) { return -ENOSYS; }

void register_handlers(void)
{
    /* These calls return ENOSYS, as on an older kernel: io_uring, clone3 and futex2. */
    static const short disabled_calls[] = {425, 426, 427, 435, 449, 454, 455, 456};
    extern const struct handler __start_rtid_calls[] __attribute__((visibility("hidden")));
    extern const struct handler __stop_rtid_calls[] __attribute__((visibility("hidden")));
    for (const struct handler *h = __start_rtid_calls; h < __stop_rtid_calls; h++) handlers[h->number] = (handler_function *)h->function;
    for (size_t i = 0; i < ARRAY_SIZE(disabled_calls); i++) handlers[disabled_calls[i]] = (handler_function *)(void (*)(void))return_enosys;
}

void begin_call(const struct call *call)
{
    current->in_library = true;
    atomic_signal_fence(memory_order_seq_cst);
    current->call = call;
    current->call_start_time = get_sim_time();
}

void end_call(long result)
{
    if (current->pinned_object.kind) {
        release_object(current->pinned_object);
        current->pinned_object.kind = KIND_UNKNOWN;
    }
    atomic_signal_fence(memory_order_seq_cst);
    current->in_library = false;
    if (current->signals_blocked) restore_signals(result == -EINTR);
}

/* System calls that libc makes on behalf of the library go directly to the kernel. */
long dispatch_call(const struct call *call)
{
    handler_function *handler = (unsigned long)call->number < NUMBER_LIMIT ? handlers[call->number] : NULL;
    if (!handler || current->in_library) return raw_syscall(call);
    const long *a = call->arguments;
    long result;
    do {
        begin_call(call);
        result = handler(a[0], a[1], a[2], a[3], a[4], a[5]);
        end_call(result);
    } while (result == RESTART);
    return result == PASS_THROUGH ? raw_syscall(call) : result;
}
