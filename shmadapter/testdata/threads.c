/* Threads, locks and signals, for comparing with Linux. What a case prints does not depend on how it is scheduled. */
#include "common.h"

#include <fenv.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/msg.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

enum { WORKERS = 4 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static pthread_barrier_t barrier;
static sem_t semaphore;
static int count, fds[2];
static char text[64];

static void run_workers(void *(*routine)(void *))
{
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++) threads[i] = start_thread(routine);
    for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
    printf("%d\n", count);
}

/* Loses counts unless a lock is held. */
static void count_slowly(void)
{
    int seen = count;
    usleep(100);
    count = seen + 1;
}

THREAD(lock_each)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_slowly);
    pthread_mutex_lock(&mutex), count_slowly(), pthread_mutex_unlock(&mutex);
    pthread_barrier_wait(&barrier);
    pthread_rwlock_wrlock(&rwlock), count_slowly(), pthread_rwlock_unlock(&rwlock);
    pthread_barrier_wait(&barrier);
    pthread_spin_lock(&spinlock), count_slowly(), pthread_spin_unlock(&spinlock);
    pthread_barrier_wait(&barrier);
    sem_wait(&semaphore), count_slowly(), sem_post(&semaphore);
    pthread_barrier_wait(&barrier);
    flockfile(stdout), count_slowly(), funlockfile(stdout);
}

CASE(locks)
{
    pthread_mutexattr_t inheriting;
    pthread_barrier_init(&barrier, NULL, WORKERS), pthread_spin_init(&spinlock, 0), sem_init(&semaphore, 0, 1);
    run_workers(lock_each);
    pthread_mutexattr_init(&inheriting), pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&mutex, &inheriting);
    run_workers(lock_each);
}

THREAD(count_round_robin)
{
    static _Atomic int next;
    int worker_index = next++;
    pthread_mutex_lock(&mutex);
    for (int round = 0; round < 50; round++, count++, pthread_cond_broadcast(&changed))
        while (count % WORKERS != worker_index) pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
}

CASE(conditions) { run_workers(count_round_robin); }

THREAD(hold_locks)
{
    pthread_mutex_lock(&mutex), pthread_rwlock_wrlock(&rwlock), sem_post(&semaphore);
    pause();
}

CASE(timed_waits)
{
    pthread_mutex_t local_mutex = PTHREAD_MUTEX_INITIALIZER;
    sem_init(&semaphore, 0, 0);
    pthread_t holder = start_thread(hold_locks);
    sem_wait(&semaphore), pthread_mutex_lock(&local_mutex);
    SHOW_TIMED(5, pthread_cond_timedwait(&changed, &local_mutex, DEADLINE_IN(CLOCK_REALTIME, 5)));
    SHOW_TIMED(5, pthread_cond_clockwait(&changed, &local_mutex, CLOCK_MONOTONIC, DEADLINE_IN(CLOCK_MONOTONIC, 5)));
    SHOW_TIMED(5, pthread_mutex_timedlock(&mutex, DEADLINE_IN(CLOCK_REALTIME, 5)));
    SHOW_TIMED(5, pthread_rwlock_timedrdlock(&rwlock, DEADLINE_IN(CLOCK_REALTIME, 5)));
    SHOW_TIMED(5, pthread_timedjoin_np(holder, NULL, DEADLINE_IN(CLOCK_REALTIME, 5)));
    SHOW_TIMED(5, sem_timedwait(&semaphore, DEADLINE_IN(CLOCK_REALTIME, 5)));
    SHOW_TIMED(5, sem_clockwait(&semaphore, CLOCK_MONOTONIC, DEADLINE_IN(CLOCK_MONOTONIC, 5)));
    SHOW_TIMED(0, sem_timedwait(&semaphore, &(struct timespec){0}));
    SHOW_TIMED(5, syscall(SYS_futex, &count, FUTEX_WAIT, 0, &(struct timespec){0, 5000000}));
    SHOW_TIMED(0, syscall(SYS_futex, &count, FUTEX_WAIT, 1, NULL));
    SHOW_TIMED(5, syscall(SYS_nanosleep, &(struct timespec){0, 5000000}, NULL));
}

static void print_cleanup(void *unused) { puts(unused ? unused : "cleaned_up"); }

THREAD(wait_forever)
{
    pthread_cleanup_push(print_cleanup, NULL);
    if (count == 0) SHOW(recv(fds[0], text, 1, 0));
    if (count == 1) sleep(1000);
    if (count == 2) sem_wait(&semaphore);
    if (count == 3) SHOW(read(fds[1], text, 1));
    pthread_cleanup_pop(0);
}

CASE(cancelling)
{
    sem_init(&semaphore, 0, 0);
    MUST(pipe(fds));
    fds[1] = fds[0], fds[0] = bind_socket(SOCK_DGRAM, "127.0.1.1", 0);
    for (void *result; count < 4; count++) {
        pthread_t thread = start_thread(wait_forever);
        usleep(2000);
        pthread_cancel(thread), pthread_join(thread, &result);
        SHOW(result == PTHREAD_CANCELED);
    }
}

THREAD(receive_one) { SHOW(recv(fds[0], text, 1, 0)); }

CASE(shutdown_wakes_receiver)
{
    fds[0] = bind_socket(SOCK_DGRAM, "127.0.1.1", 0);
    pthread_t thread = start_thread(receive_one);
    usleep(2000);
    shutdown(fds[0], SHUT_RD);
    pthread_join(thread, NULL);
}

THREAD(outlive_main)
{
    sem_wait(&semaphore), usleep(2000);
    SHOW(fegetround() == FE_UPWARD);
}

THREAD(post_semaphore) { sem_post(&semaphore); }

CASE(thread_churn)
{
    sem_init(&semaphore, 0, 0);
    for (int i = 0; i < 2500; i++) pthread_detach(start_thread(post_semaphore)), sem_wait(&semaphore);
    fesetround(FE_UPWARD);
    start_thread(outlive_main);
    SHOW(setgid(getgid())); /* libc runs setgid in every thread */
    sem_post(&semaphore);
    pthread_exit(NULL);
}

THREAD(set_later)
{
    usleep(3000);
    __atomic_store_n(&count, 1, __ATOMIC_SEQ_CST);
}

CASE(yielding)
{
    start_thread(set_later);
    while (!__atomic_load_n(&count, __ATOMIC_SEQ_CST)) sched_yield();
    puts("seen");
}

static volatile sig_atomic_t handled;
static sigjmp_buf jump_buffer;

static void count_signal(int signal) { handled += signal > 0; }
static void jump_out(int signal) { siglongjmp(jump_buffer, signal); }
static void write_signal_to_pipe(int signal) { MUST(write(fds[1], &signal, 1)); }

static void install_handler(int signal, void (*handler)(int), int flags)
{
    MUST(sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
}

static void set_alarm(int milliseconds, int interval_ms) { setitimer(ITIMER_REAL, &(struct itimerval){{0, interval_ms * 1000}, {0, milliseconds * 1000}}, NULL); }

/* The alarm repeats, in case the first comes before the call. */
#define INTERRUPTED(call) (set_alarm(5, 5), SHOW_TIMED(5, call), set_alarm(0, 0))

CASE(interruptions)
{
    int fd = bind_socket(SOCK_DGRAM, "127.0.1.1", 0);
    struct timespec left;
    MUST(pipe(fds) + sem_init(&semaphore, 0, 0));
    install_handler(SIGALRM, count_signal, 0);
    INTERRUPTED(recv(fd, text, 1, 0));
    INTERRUPTED(read(fds[0], text, 1));
    INTERRUPTED(sem_wait(&semaphore));
    install_handler(SIGALRM, count_signal, SA_RESTART);
    INTERRUPTED(pause());
    INTERRUPTED(poll(NULL, 0, -1));
    INTERRUPTED(nanosleep(&(struct timespec){100, 0}, &left));
    SHOW(left.tv_sec > 90 && left.tv_sec < 100);
    install_handler(SIGALRM, write_signal_to_pipe, SA_RESTART);
    set_alarm(5, 0);
    SHOW_TIMED(5, read(fds[0], text, 1));
    install_handler(SIGALRM, jump_out, 0);
    if (SHOW(sigsetjmp(jump_buffer, 1)) == 0) set_alarm(5, 0), recv(fd, text, 1, 0);
    SHOW(alarm(100));
    SHOW(alarm(0) > 90);
}

CASE(masks)
{
    sigset_t all, none, pending;
    struct sigaction old;
    sigfillset(&all), sigemptyset(&none);
    install_handler(SIGUSR1, count_signal, SA_RESETHAND);
    sigprocmask(SIG_BLOCK, &all, NULL);
    SHOW(kill(getpid(), SIGUSR1) + usleep(1000) + handled);
    SHOW(sigpending(&pending) + sigismember(&pending, SIGUSR1));
    SHOW(sigsuspend(&none));
    SHOW(handled);
    SHOW(sigaction(SIGUSR1, NULL, &old) + (old.sa_handler == SIG_DFL));
    SHOW_TIMED(5, sigtimedwait(&all, NULL, &(struct timespec){0, 5000000}));
    set_alarm(5, 0);
    SHOW_TIMED(5, sigwaitinfo(&all, NULL));
    struct signalfd_siginfo info;
    set_alarm(5, 0);
    SHOW_TIMED(5, read(signalfd(-1, &all, 0), &info, sizeof info));
    SHOW(info.ssi_signo);
}

THREAD(pause_once) { SHOW(pause()), __atomic_store_n(&count, 1, __ATOMIC_SEQ_CST); }

CASE(signal_to_thread)
{
    install_handler(SIGUSR1, count_signal, 0);
    pthread_t thread = start_thread(pause_once);
    while (usleep(1000) == 0 && !__atomic_load_n(&count, __ATOMIC_SEQ_CST)) pthread_kill(thread, SIGUSR1);
    SHOW(count);
}

CASE(faults)
{
    static char stack[1 << 16];
    stack_t seen;
    MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    SHOW(sigaltstack(NULL, &seen) + (seen.ss_sp == stack));
    install_handler(SIGSEGV, jump_out, SA_ONSTACK);
    if (SHOW(sigsetjmp(jump_buffer, 1)) == 0) *(volatile char *)"read-only" = 1;
}

static void post_value(union sigval value) { count = value.sival_int, sem_post(&semaphore); }

CASE(posix_timers)
{
    timer_t timer;
    sigset_t set;
    siginfo_t info;
    struct itimerspec left;
    sigemptyset(&set), sigaddset(&set, SIGRTMIN), sigprocmask(SIG_BLOCK, &set, NULL);
    SHOW(timer_create(77, NULL, &timer));
    MUST(timer_create(CLOCK_REALTIME, &(struct sigevent){.sigev_signo = SIGRTMIN, .sigev_value.sival_int = 7}, &timer));
    MUST(timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){{0, 2000000}, *DEADLINE_IN(CLOCK_REALTIME, 5)}, NULL));
    SHOW_TIMED(5, sigwaitinfo(&set, &info));
    SHOW(info.si_value.sival_int + (info.si_code == SI_TIMER));
    usleep(20000);
    SHOW(sigwaitinfo(&set, &info) > 0 && timer_getoverrun(timer) >= 5);
    SHOW(timer_gettime(timer, &left) + left.it_interval.tv_nsec);
    SHOW(timer_delete(timer));

    sem_init(&semaphore, 0, 0);
    MUST(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = post_value, .sigev_value.sival_int = 9}, &timer));
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 5000000}}, NULL));
    SHOW_TIMED(5, sem_wait(&semaphore));
    SHOW(count);
}

THREAD(send_to_queues)
{
    usleep(5000);
    MUST(mq_send(fds[0], "posix", 5, 0) + msgsnd(fds[1], (long[]){1, 0}, 3, 0));
}

CASE(message_queues)
{
    snprintf(text, sizeof text, "/rtid-%d", getpid());
    fds[0] = MUST(mq_open(text, O_CREAT | O_RDWR, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = sizeof text}));
    fds[1] = MUST(msgget(IPC_PRIVATE, 0600));
    mq_unlink(text);
    SHOW_TIMED(5, mq_timedreceive(fds[0], text, sizeof text, NULL, DEADLINE_IN(CLOCK_REALTIME, 5)));
    start_thread(send_to_queues);
    SHOW_TIMED(5, msgrcv(fds[1], text, 8, 0, 0));
    SHOW(mq_receive(fds[0], text, sizeof text, NULL));
    msgctl(fds[1], IPC_RMID, NULL);
}
