/* Unmodified equipment, for tests of time, repeatability and faults. */
#include "common.h"

#include <dlfcn.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdint.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

static int get_int_argument(int i) { return atoi(arguments[i]); }

static address_t resolve_host(const char *host, int port)
{
    struct hostent *found = gethostbyname(host);
    return make_address(found ? inet_ntoa(*(struct in_addr *)found->h_addr) : "0.0.0.0", port);
}

/* host period_ms: sends the clock's value once in each period. */
CASE(ticker)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    address_t to = resolve_host(arguments[0], 9);
    for (long long next = NOW;; next += get_int_argument(1) * 1000) {
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){next / 1000000, next % 1000000 * 1000}, NULL);
        MUST(sendto(fd, &(long long){NOW}, 8, 0, TO(to)));
        if (arguments[2] && next == get_int_argument(2) * 1000) puts("now");
    }
}

static void report_watchdog(int signal) { printf("watchdog %d at %lld\n", signal, NOW); }

/* limit_ms: prints the arrival time of each datagram, and a watchdog line after limit_ms without one. */
CASE(watchdog)
{
    int fd = bind_socket(SOCK_DGRAM, "0.0.0.0", 9);
    signal(SIGALRM, report_watchdog);
    for (long long sent;; printf("%lld at %lld\n", sent, NOW)) {
        ualarm(get_int_argument(0) * 1000, 0);
        MUST(recv(fd, &sent, sizeof sent, 0));
    }
}

/* Threads and a child process that race to update one number, which is then sent to the peer. */
static volatile uint64_t shared;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_available = PTHREAD_COND_INITIALIZER;
static int socket_fd, pipe_fds[2];

static void mix_value(uint64_t value)
{
    for (volatile int i = getpid() % 7 * 500; i > 0; i--) {}
    shared = (shared ^ value) * 0x100000001b3 + NOW;
}

THREAD(receiver)
{
    for (uint64_t received_value; recv(socket_fd, &received_value, sizeof received_value, 0) > 0; pthread_cond_broadcast(&work_available)) mix_value(received_value);
}

THREAD(worker)
{
    for (uint64_t id = arc4random();; mix_value(id), sched_yield(), mix_value(id)) {
        pthread_mutex_lock(&mutex);
        pthread_cond_timedwait(&work_available, &mutex, DEADLINE_IN(CLOCK_REALTIME, 1 + shared % 7));
        pthread_mutex_unlock(&mutex);
    }
}

THREAD(pipe_reader)
{
    for (uint64_t received_value; read(pipe_fds[0], &received_value, sizeof received_value) > 0;) mix_value(received_value);
}

static void on_alarm(int signal) { mix_value(signal); }

static void write_random_to_pipe(void)
{
    for (uint64_t value; getrandom(&value, sizeof value, 0) > 0; usleep(value % 5 * 1000)) MUST(write(pipe_fds[1], &value, sizeof value));
}

/* peer */
CASE(racing_threads)
{
    address_t to = resolve_host(arguments[0], 9);
    socket_fd = bind_socket(SOCK_DGRAM, "0.0.0.0", 9);
    MUST(pipe(pipe_fds));
    if (fork() == 0) write_random_to_pipe();
    start_thread(receiver), start_thread(pipe_reader), start_thread(worker), start_thread(worker), start_thread(worker);
    signal(SIGALRM, on_alarm), ualarm(3000, 3000);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    MUST(timerfd_settime(timer, 0, &(struct itimerspec){{0, 5000000}, {0, 5000000}}, NULL));
    for (uint64_t count; read(timer, &count, sizeof count) > 0;) {
        if (shared % 16 == 0) mix_value(system("sleep 0.002 | cat"));
        MUST(sendto(socket_fd, (void *)&shared, sizeof shared, 0, TO(to)));
    }
}

CASE(random_values)
{
    uint32_t device, call;
    MUST(fread(&device, sizeof device, 1, fopen("/dev/urandom", "r")) + getentropy(&call, sizeof call));
    printf("%x %x %x", device, call, arc4random());
}

CASE(addresses)
{
    printf("%p %p", malloc(1), (void *)puts);
}

/* name... */
CASE(host_identity)
{
    char host[65];
    struct ifaddrs *list;
    MUST(gethostname(host, sizeof host) + getifaddrs(&list));
    printf("%s:", host);
    for (; list; list = list->ifa_next)
        if (list->ifa_addr->sa_family == AF_INET) printf(" %d %s %s,", if_nametoindex(list->ifa_name), list->ifa_name, inet_ntoa(((address_t *)list->ifa_addr)->sin_addr));
    for (; *arguments; arguments++) printf(" %s", inet_ntoa(resolve_host(*arguments, 0).sin_addr));
    printf(" at %lld", NOW);
}

CASE(raw_calls)
{
    struct timespec raw;
    struct rusage usage;
    sleep(5);
    MUST(syscall(SYS_clock_gettime, CLOCK_REALTIME, &raw) + getrusage(RUSAGE_SELF, &usage));
    printf("%ld %ld %ld\n", raw.tv_sec, syscall(SYS_time, NULL), usage.ru_utime.tv_sec);
    void *libc = dlopen("libc.so.6", RTLD_NOW); /* whose clock is that of the vDSO */
    ((int (*)(clockid_t, struct timespec *))dlsym(libc, "clock_gettime"))(CLOCK_MONOTONIC, &raw);
    printf("%ld\n", raw.tv_sec);
    SHOW(syscall(SYS_io_uring_setup, 1, NULL));
    SHOW(get_option(syscall(SYS_socket, AF_INET, SOCK_DGRAM, 0), SOL_SOCKET, SO_DOMAIN));
}

/* For a static build, which cannot load the library. */
CASE(bypass)
{
    SHOW(socket(AF_INET, SOCK_DGRAM, 0));
    SHOW(socket(AF_INET6, SOCK_STREAM, 0));
    SHOW(syscall(SYS_io_uring_setup, 1, NULL));
    SHOW(socket(AF_UNIX, SOCK_STREAM, 0) > 0);
}

THREAD(spinner)
{
    pthread_setname_np(pthread_self(), "spinner");
    while (!shared) {}
}

CASE(spinning)
{
    start_thread(spinner);
    usleep(1000);
    shared = 1;
}

/* count */
CASE(clock_reads)
{
    for (int i = 0, n = get_int_argument(0); i < n; i++) {
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
        if (i % 5000 == 0 && getenv("RTID_LINK")) usleep(1);
    }
}

CASE(each_second)
{
    for (;;) sleep(1);
}

/* own_address port: prints the port, and answers until it gets an empty datagram. */
CASE(pong)
{
    char bytes[64];
    int fd = bind_socket(SOCK_DGRAM, arguments[0], get_int_argument(1));
    printf("%d\n", ntohs(get_local_address(fd).sin_port));
    address_t from;
    for (long n; (n = MUST(recvfrom(fd, bytes, sizeof bytes, 0, INTO(from)))) > 0;) MUST(sendto(fd, bytes, n, 0, TO(from)));
}

/* address port count */
CASE(ping)
{
    char bytes[64] = {0};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    address_t to = make_address(arguments[0], get_int_argument(1));
    for (int i = get_int_argument(2); i > 0; i--) MUST(sendto(fd, bytes, sizeof bytes, 0, TO(to))), MUST(recv(fd, bytes, sizeof bytes, 0));
    MUST(sendto(fd, bytes, 0, 0, TO(to)));
}
