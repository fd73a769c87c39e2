/* Declarations shared by the library's files, and hidden from programs.
 *
 * The kernel redirects every system call of the program to the library (trap.c), which simulates those that have a
 * SYSCALL definition and passes the rest through. So libc's locks, threads and streams run unmodified, on
 * simulated futexes and sockets. */
#ifndef RTID_INTERNAL_H
#define RTID_INTERNAL_H

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

#include "kernel_state.h"

#if !defined(__x86_64__) || !defined(__LP64__)
#error "rtid links x86-64 programs only"
#endif

#pragma GCC visibility push(hidden)

#define EXPORT __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof *(array))

/* Resolves the libc function that this library interposes under the same name. */
#define REAL(name)                                                                \
    ({                                                                            \
        static void *_Atomic cached;                                              \
        void *found = atomic_load_explicit(&cached, memory_order_relaxed);        \
        (__typeof__(name) *)(found ? found : (cached = find_next_symbol(#name))); \
    })

/* Times are nanoseconds. */
#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

static inline int64_t add_saturated(int64_t time, int64_t delay) { return delay > NEVER - time ? NEVER : time + delay; }

static inline int64_t to_nanoseconds(int64_t seconds, int64_t fraction)
{
    return seconds >= NEVER / SECOND ? NEVER : add_saturated(seconds * SECOND, fraction);
}

static inline int64_t from_milliseconds(int timeout) { return timeout < 0 ? NEVER : timeout * MILLISECOND; }
static inline int64_t from_timespec(const struct timespec *t) { return t ? to_nanoseconds(t->tv_sec, t->tv_nsec) : NEVER; }
static inline int64_t from_timeval(struct timeval t) { return to_nanoseconds(t.tv_sec, MIN(t.tv_usec, INT32_MAX) * MICROSECOND); }
static inline struct timespec to_timespec(int64_t t) { return (struct timespec){t / SECOND, t % SECOND}; }
static inline struct timeval to_timeval(int64_t t) { return (struct timeval){t / SECOND, t % SECOND / MICROSECOND}; }
static inline bool is_valid_timespec(const struct timespec *t) { return !t || (t->tv_sec >= 0 && t->tv_nsec >= 0 && t->tv_nsec < SECOND); }

/* Inside the library, a failure is a negative errno. This converts it to -1 and errno. */
static inline long to_libc_result(long result)
{
    if (result >= 0 || result < -4095) return result;
    errno = -result;
    return -1;
}

/* attach.c: attaching to the adapter. */
extern struct table *table;
extern struct link *adapter_link;
extern struct kernel_state *kernel_state;
extern PER_THREAD struct thread *current; /* NULL in a program that runs outside a federation */
void reopen_liveness_pipe(void);
static inline int64_t get_sim_time(void) { return kernel_state->last_reply.now; }
static inline struct process *get_current_process(void) { return &kernel_state->processes[current->process]; }

/* fail.c: fatal errors. */
void *find_next_symbol(const char *name);
void flush_streams(void);
_Noreturn void exit_process(int status);
_Noreturn void fail_run(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail_unsupported(const char *feature);
enum { FAILURE_STATUS = 70 };

/* filter.c, vdso.c: preventing calls that bypass the library. */
void install_filter(void);
void patch_vdso(void);

/* trap.c: catching system calls, and making real ones. */
struct call {
    long number, arguments[6];
    ucontext_t *context; /* NULL for a call from fast_path.c */
};
#define CALL(...) PADDED_CALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define PADDED_CALL(number, a, b, c, d, e, f, ...) \
    (&(struct call){number, {(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)}, NULL})
/* Makes a real system call. */
#define sys(name, ...) raw_syscall(CALL(SYS_##name, ##__VA_ARGS__))
long raw_syscall(const struct call *call);
long clone_with_stack(const struct call *clone, struct thread *child);
void install_action(int signal, struct action action);
void install_sigsys_handler(void);
void enable_syscall_dispatch(void);

/* dispatch.c. Instead of a result, a simulated call may return one of these. */
enum {
    RESTART = -512, /* run the signal handlers, and then restart the call */
    PASS_THROUGH = -513,    /* forward the call to the real kernel */
};
struct handler {
    long number;
    void (*function)(void);
};
#define HANDLE(name, function) \
    static const struct handler handler_##name __attribute__((used, section("rtid_calls"))) = {SYS_##name, (void (*)(void))function}
#define SYSCALL(name, ...)              \
    static long on_##name(__VA_ARGS__); \
    HANDLE(name, on_##name);            \
    static long on_##name(__VA_ARGS__)
void register_handlers(void);
void begin_call(const struct call *call);
void end_call(long result);
long dispatch_call(const struct call *call);
static inline long restart_to_eintr(long result) { return result == RESTART ? -EINTR : result; }

/* doorbell.c: waiting in wall-clock time. */
void ring_doorbell(struct doorbell *doorbell);
bool sleep_until_change(struct doorbell *doorbell, _Atomic uint64_t *cursor, uint64_t from, int64_t timeout);
bool await_change(struct doorbell *doorbell, _Atomic uint64_t *cursor, uint64_t from, int64_t timeout);

/* link.c: requests and replies. */
struct iov_iter {
    const struct iovec *next;
    size_t used; /* bytes of *next already consumed */
};
struct iovec take_segment(struct iov_iter *iterator, size_t count);
void copy_from_ring(void *to, const char *ring, size_t size, uint64_t offset, size_t count);
void scatter_from_ring(struct iov_iter *to, const char *ring, size_t size, uint64_t offset, size_t count);
void post_request(struct request request, struct iov_iter *bytes);
int call_adapter(struct request request);

/* tournament_tree.c */
void set_key(struct tournament_tree *a, int entry, int64_t key);
int64_t get_min_key(const struct tournament_tree *a);
int get_min_entry(const struct tournament_tree *a);

/* run_token.c: only the holder of the run token runs. */
#define FOR_EACH_THREAD(t) for (struct thread *t = kernel_state->threads; t < kernel_state->threads + kernel_state->thread_count; t++)
#define FOR_EACH_PROCESS(p) for (struct process *p = kernel_state->processes; p < kernel_state->processes + kernel_state->process_count; p++)
void take_run_token(void);
void pass_run_token(struct thread *next);
void await_run_token(void);

/* schedule.c: selecting the next thread, and advancing simulated time. */
void set_state(struct thread *t, enum state state);
void make_ready(struct thread *t);
void wake_thread(struct thread *t);
void schedule(void);
void yield_thread(void);
void end_turn(int64_t deadline);
void clear_watches(struct thread *t);
void watch_deadline(int64_t deadline);
void watch_event_count(struct object object, int interest);
void watch_socket(const struct slot *s, int interest);
void watch_ipc(bool external);
void block_thread(int64_t deadline);
long wait_interruptible(int64_t deadline);
static inline void notify_ipc(void) { kernel_state->ipc_event_count++; } /* an IPC object, timerfd, epoll set or child has changed */

/* thread.c, process.c: creation and exit. */
struct thread *allocate_thread(int process);
void start_child(struct thread *child);
void release_vfork_parent(struct thread *child);
int allocate_process(const struct process *parent);
void start_process(void);
bool has_other_processes(void);
bool is_process_dead(int process);
void reap_process(int process);
_Noreturn void end_process(int status);
_Noreturn void finish_process(void);

/* exec.c */
void disable_aslr(char **arguments, char **environment);

/* futex.c */
int wake_futex(const uint32_t *word, bool shared, int max_count, uint32_t bits);

/* signal.c */
static inline signal_set get_signal_bit(int signal) { return (signal_set)1 << (signal - 1); }
void block_signals(void);
void restore_signals(bool interrupted);
void set_wait_mask(const signal_set *mask);
long check_signals(void);
void flag_pending_signals(const struct process *p);

/* step.c: detection of polling loops. */
void count_idle_call(void);
void reset_idle_calls(void);

/* clock.c, timer.c */
int64_t get_clock_origin(clockid_t id);
int64_t read_clock(clockid_t id);
int64_t to_deadline(clockid_t id, const struct timespec *absolute_time);
void fire_timers(void);
void reset_timers(struct process *p, bool keep_alarm);
long read_timerfd(int fd, struct object timerfd, const struct msghdr *message);

/* descriptor.c: the descriptor table. */
struct object get_object(int fd);
struct slot *get_slot(int fd);
struct slot *begin_socket_call(int fd);
long install_object(long fd, struct object object);
long allocate_object(long fd, enum kind kind, int limit);
struct object retain_object(struct object object);
void release_object(struct object object);
void pin_object(struct object object);
void release_descriptors(struct process *p, bool only_closed);
long close_unreserved_range(unsigned first, unsigned last, int flags);
bool is_output(int fd);
static inline bool is_simulated(struct object object) { return object.kind >= KIND_SOCKET; }
static inline uint16_t get_slot_index(const struct slot *s) { return s - table->slots; }

/* ipc.c: real descriptors on which a call can block. */
long notify_ipc_on_success(long result);
long retry_call(const struct call *attempt, long busy_error, bool external, int64_t deadline);
long transfer_io(const struct call *call, int fd, int direction, int flags);
long transfer_message(int fd, const struct msghdr *message, int direction, int flags);

/* socket.c, option.c, control.c, hostname.c */
int call_socket_op(struct slot *s, enum op op, int64_t value);
int read_address(const struct sockaddr *address, socklen_t length, struct endpoint *to);
void write_address(struct endpoint name, struct sockaddr *address, socklen_t *length);
void reset_stored_options(const struct slot *s, const struct slot *listener);
int *find_stored_option(const struct slot *s, int level, int name);
void check_control_messages(struct msghdr *message, bool simulated);
void write_control_messages(const struct slot *s, const struct datagram *header, struct msghdr *message);
long open_synthetic_file(const char *path, int flags);
bool is_nscd_address(const struct sockaddr *address, socklen_t length);

/* interface.c */
long handle_interface_ioctl(unsigned request, void *argument);
long open_routing_socket(int type);
long send_routing_request(int fd, const struct msghdr *message);
long receive_routing_reply(int fd, struct msghdr *message, int flags);

/* poll.c */
int events_to_interest(int events);
int64_t get_socket_deadline(const struct slot *s, enum option timeout, int flags);
size_t get_send_capacity(const struct slot *s);
long await_socket(struct slot *s, int interest, int64_t deadline);
int poll_object(int fd, struct object object);
void watch_object(struct object object, int events);
long poll_descriptors(struct pollfd *fds, nfds_t count, int64_t *timeout, const signal_set *mask);

/* epoll.c, ready_list.c */
static inline struct epoll_item *get_item(int id) { return &kernel_state->items[id]; }
static inline int get_item_id(const struct epoll_item *item) { return item - kernel_state->items; }
static inline int *get_item_list(struct object object) { return &kernel_state->first_items[object.kind][object.index]; }
#define FOR_EACH_ITEM(item, object) for (struct epoll_item *item = get_item(*get_item_list(object)); get_item_id(item); item = get_item(item->next_sibling))
void remove_epoll_items(struct object object);
void enqueue_item(struct epoll_item *item);
void dequeue_item(struct epoll_item *item);
void enqueue_if_ready(struct epoll_item *item);
void notify_epolls(struct object object);
void notify_expired_timerfds(void);
void update_subscription(struct object object);
bool has_epoll_events(int fd, struct epoll *set);
long collect_events(int fd, struct epoll *set, struct epoll_event *events, int capacity);
void watch_epoll(const struct epoll *set);

/* receive.c, random.c */
static inline size_t get_unread_bytes(const struct slot *s) { return s->received.tail - s->received.head; }
size_t get_next_read_size(const struct slot *s);
ssize_t get_total_length(const struct msghdr *message);
long read_random(const struct msghdr *message);

#pragma GCC visibility pop

#endif
