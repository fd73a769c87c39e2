/* Programs for tests of time, of traffic between programs, and of faults. */
#include "common.h"

#include <stdint.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timeb.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <threads.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define FOR_EACH_STEP for (; WaitingForEnterOnStep(-1) == RTID_STEP; ExitOnStep())

static unsigned char bytes[1 << 16];

static int get_int_argument(int i) { return atoi(arguments[i]); }

CASE(steps)
{
    printf("running %d:", TicksRunning());
    FOR_EACH_STEP printf(" %d", (int)TickGet());
    printf(" end\n");
}

CASE(step_timeouts)
{
    for (int result; (result = WaitingForEnterOnStep(4)) != RTID_END; ExitOnStep())
        printf("%s@%d ", result == RTID_STEP ? "step" : "timeout", (int)TickGet());
}

/* Starts between two ticks, and never blocks. */
CASE(polled_steps)
{
    usleep(300);
    for (int result; (result = WaitingForEnterOnStep(0)) != RTID_END; TickGet())
        if (result == RTID_STEP) printf("%d ", (int)TickGet()), ExitOnStep();
    printf("end");
}

CASE(overrun)
{
    FOR_EACH_STEP {
        printf("%d ", (int)TickGet());
        if (TickGet() == 10) usleep(25000);
    }
    usleep(1000);
    printf("cleaned_up");
}

CASE(ignores_end)
{
    for (;;) printf("%d ", WaitingForEnterOnStep(-1));
}

CASE(clocks)
{
    sleep(1);
    usleep(200000);
    nanosleep(&(struct timespec){0, 30000000}, NULL);
    thrd_sleep(&(struct timespec){0, 4000000}, NULL);
    poll(NULL, 0, 1);
    select(0, NULL, NULL, NULL, &(struct timeval){0, 600});
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){time(NULL), 235670000}, NULL);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){1, 235678000}, NULL);
    struct timeval day;
    struct timespec utc;
    struct timeb old;
    gettimeofday(&day, NULL), timespec_get(&utc, TIME_UTC), ftime(&old);
    printf("%d %lld %lld %ld %ld\n", (int)TickGet(), NOW, read_clock_us(CLOCK_BOOTTIME), clock(), times(&(struct tms){0}));
    printf("%lld %ld.%ld %ld.%ld %ld.%d\n", read_clock_us(CLOCK_REALTIME), day.tv_sec, day.tv_usec, utc.tv_sec, utc.tv_nsec, old.time, old.millitm);
}

CASE(busy_loops)
{
    int fd = bind_socket(SOCK_DGRAM | SOCK_NONBLOCK, "127.0.1.1", 0);
    address_t self = get_local_address(fd);
    while (NOW < 5000) {}
    MUST(sendto(fd, "x", 1, 0, TO(self)));
    while (recv(fd, bytes, 1, 0) < 0) {}
    printf("%lld", NOW);
}

/* address port count interval_us [size] */
CASE(beacon)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    address_t to = make_address(arguments[0], get_int_argument(1));
    MUST(set_option(fd, SOL_SOCKET, SO_BROADCAST, 1));
    if (getenv("NO_LOOP")) MUST(set_option(fd, IPPROTO_IP, IP_MULTICAST_LOOP, 0));
    if (getenv("NO_TTL")) MUST(set_option(fd, IPPROTO_IP, IP_MULTICAST_TTL, 0));
    for (int i = 0; i < get_int_argument(2); i++) {
        MUST(sendto(fd, bytes, arguments[4] ? get_int_argument(4) : 1, 0, TO(to)));
        if (get_int_argument(3)) usleep(get_int_argument(3));
    }
}

/* port [multicast group] */
CASE(echo)
{
    int fd = bind_socket(SOCK_DGRAM, "0.0.0.0", get_int_argument(0));
    if (arguments[1]) MUST(set_membership(fd, IP_ADD_MEMBERSHIP, arguments[1]));
    for (address_t from;;) {
        long n = MUST(recvfrom(fd, bytes, sizeof bytes, 0, INTO(from)));
        printf("%ld from %s at %lld\n", n, inet_ntoa(from.sin_addr), NOW);
        MUST(sendto(fd, bytes, n, 0, TO(from)));
    }
}

/* Reads its datagrams only when the run is over. */
CASE(late_reader)
{
    int fd = bind_socket(SOCK_DGRAM | SOCK_NONBLOCK, "0.0.0.0", 7), count = 0;
    FOR_EACH_STEP {}
    while (recv(fd, bytes, sizeof bytes, 0) >= 0) count++;
    printf("%d", count);
}

/* peer_address: in each step, hashes the received values into the state and sends the state to the peer. */
CASE(mixer)
{
    int fd = bind_socket(SOCK_DGRAM | SOCK_NONBLOCK, "0.0.0.0", 7);
    address_t to = make_address(arguments[0], 7);
    uint64_t state = to.sin_addr.s_addr, received_value, count = 0;
    FOR_EACH_STEP {
        for (; recv(fd, &received_value, sizeof received_value, 0) > 0; count++) state = (state ^ received_value) * 0x100000001b3 + TickGet();
        if (arguments[1] && (getpid() + TickGet()) % 16 == 0)
            for (volatile int i = 0; i < 200000; i++) {}
        MUST(sendto(fd, &state, sizeof state, 0, TO(to)));
    }
    printf("%lu %lx", count, state);
}

CASE(bind_and_pause)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    address_t name = make_address("0.0.0.0", 7);
    for (volatile int i = get_int_argument(0); i > 0; i--) {}
    SHOW(bind(fd, TO(name)));
    pause();
}

static unsigned char get_pattern_byte(long offset) { return offset * 7 + offset / 251; }

/* address bytes */
CASE(source)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    address_t to = make_address(arguments[0], 9);
    if (SHOW(connect(fd, TO(to))) == 0) {
        unsigned char *all = malloc(get_int_argument(1));
        for (long i = 0, n = get_int_argument(1); i < n; i++) all[i] = get_pattern_byte(i);
        SHOW(write(fd, all, get_int_argument(1)));
    }
    printf("at %lld", NOW);
}

/* delay_us */
CASE(sink)
{
    int listen_fd = bind_socket(SOCK_STREAM, "0.0.0.0", 9);
    MUST(listen(listen_fd, 1));
    int fd = MUST(accept(listen_fd, NULL, NULL));
    usleep(get_int_argument(0));
    long total = 0, wrong = 0;
    for (long n; (n = read(fd, bytes, 1 + (total * 31 + 999) % sizeof bytes)) > 0; total += n)
        for (long i = 0; i < n; i++) wrong += bytes[i] != get_pattern_byte(total + i);
    printf("%ld bytes, %ld wrong", total, wrong);
}

CASE(slow_listener)
{
    int listen_fd = bind_socket(SOCK_STREAM, "0.0.0.0", 9);
    MUST(listen(listen_fd, 0));
    usleep(500000);
    for (;;) MUST(accept(listen_fd, NULL, NULL));
}

CASE(many_sockets)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    int count = 0, fd, last = -1;
    for (; (fd = socket(AF_INET, SOCK_DGRAM, 0)) >= 0; count++) last = fd;
    printf("%d, %s, ", count, strerror(errno));
    close(last);
    printf("%d", socket(AF_INET, SOCK_DGRAM, 0) == last);
}

CASE(abrupt_exit)
{
    address_t to = make_address("127.0.2.1", 7);
    MUST(sendto(socket(AF_INET, SOCK_DGRAM, 0), "bye", 3, 0, TO(to)));
    _exit(0);
}

CASE(child_closes)
{
    int fd = bind_socket(SOCK_DGRAM, "127.0.1.1", 0);
    address_t self = get_local_address(fd);
    if (fork() == 0) _exit(close(fd));
    MUST(wait(NULL) + system("true") + sendto(fd, "x", 1, 0, TO(self)));
    SHOW(recv(fd, bytes, 9, 0));
}

/* Blocks in wall-clock time outside the library's control, as a long computation would, by calling creat on a FIFO
 * with no reader. */
static _Noreturn void stall_process(void)
{
    char directory[] = "/tmp/rtid-XXXXXX", path[64];
    int fd = MUST(chdir(mkdtemp(directory)) + mkfifo("pipe", 0600) + open("pipe", O_PATH));
    MUST(unlink("pipe") + rmdir(directory));
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    printf("spinning\n");
    exit(creat(path, 0));
}

CASE(stuck_at_start) { stall_process(); }
CASE(stuck_in_step) { FOR_EACH_STEP if (TickGet() == 30) stall_process(); }

CASE(stuck_after_step)
{
    WaitingForEnterOnStep(-1);
    ExitOnStep();
    stall_process();
}

CASE(stuck_at_end)
{
    FOR_EACH_STEP {}
    stall_process();
}

CASE(paused)
{
    closefrom(3);
    printf("paused\n");
    pause();
}

CASE(failing) { FOR_EACH_STEP if (TickGet() == 20) exit(3); }

/* segment offset: overwrites a cursor in the memory shared with the adapter. */
CASE(corrupt_cursor)
{
    int fd = bind_socket(SOCK_DGRAM, "127.0.1.1", 7);
    address_t self = get_local_address(fd);
    char line[512];
    unsigned char *link = NULL, *table = NULL;
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);) {
        unsigned long from, to;
        if (strstr(line, "memfd:rtid") && sscanf(line, "%lx-%lx", &from, &to) == 2) *(to - from > 1 << 20 ? &table : &link) = (void *)from;
    }
    MUST(sendto(fd, "x", 1, 0, TO(self)));
    int in_link = strcmp(arguments[0], "link") == 0;
    memset((in_link ? link : table) + get_int_argument(1), 0x5a, 8);
    if (in_link) stall_process(); /* the library's next request would restore the cursor */
    pause();
}

static void send_descriptor(int fd)
{
    int pair[2];
    union { char bytes[CMSG_SPACE(sizeof fd)]; struct cmsghdr header; } control = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    sendmsg(pair[0], &(struct msghdr){.msg_control = &control, .msg_controllen = sizeof control}, 0);
}

CASE(unsimulated)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
#define WHEN(what) if (strcmp(arguments[0], what) == 0)
    WHEN("flags 0x1") send(fd, "x", 1, MSG_OOB);
    WHEN("socket option") set_option(fd, SOL_SOCKET, SO_ATTACH_FILTER, 1);
    WHEN("ioctl") ioctl(fd, FIOASYNC, bytes);
    WHEN("only UDP and TCP") socket(AF_INET, SOCK_RAW, IPPROTO_ICMP);
    WHEN("splice") splice(fd, NULL, 1, NULL, 1, 0);
    WHEN("ptrace") syscall(SYS_ptrace, 0, 0, 0, 0);
    WHEN("O_ASYNC") fcntl(fd, F_SETFL, O_ASYNC);
    WHEN("passing a socket") send_descriptor(fd);
    WHEN("clone with flags") syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
}

static int receive_fd, received;

THREAD(receiver)
{
    while (recv(receive_fd, bytes, sizeof bytes, 0) > 0) received++;
    printf("stopped ");
}

/* The typical structure: a receiver thread and a periodic task. */
CASE(receiving_and_stepping)
{
    receive_fd = bind_socket(SOCK_DGRAM, "0.0.0.0", 7);
    pthread_t thread = start_thread(receiver);
    FOR_EACH_STEP printf("%d ", received);
    shutdown(receive_fd, SHUT_RD);
    pthread_join(thread, NULL);
    printf("joined");
}
