/* Helpers for the test programs. Each program holds many cases; its first argument picks one. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <rtid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static void (*selected_case)(void);
static char **arguments;

#define CASE(name)                                                            \
    static void name(void);                                                   \
    __attribute__((constructor)) static void register_##name(int n, char **v) \
    {                                                                         \
        if (n > 1 && strcmp(v[1], #name) == 0) selected_case = name;          \
    }                                                                         \
    static void name(void)

int main(int count, char **values)
{
    if (count < 2 || !selected_case) return 2;
    arguments = values + 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    selected_case();
    return 0;
}

static inline long show_result(const char *call, long result)
{
    if (result < 0) printf("%s: %s\n", call, strerror(errno));
    else printf("%s = %ld\n", call, result);
    return result;
}

static inline long check_result(const char *call, long result)
{
    if (result < 0) exit(-show_result(call, result));
    return result;
}

#define SHOW(call) show_result(#call, call)
#define MUST(call) check_result(#call, call)

typedef struct sockaddr_in address_t;
#define TO(name) (struct sockaddr *)&(name), sizeof(address_t)
#define INTO(name) (struct sockaddr *)&(name), &(socklen_t){sizeof(address_t)}

static inline address_t make_address(const char *address, int port)
{
    return (address_t){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {inet_addr(address)}};
}

static inline address_t get_local_address(int fd)
{
    address_t name;
    MUST(getsockname(fd, INTO(name)));
    return name;
}

static inline int bind_socket(int type, const char *address, int port)
{
    int fd = MUST(socket(AF_INET, type, 0));
    address_t name = make_address(address, port);
    MUST(bind(fd, TO(name)));
    return fd;
}

static inline int set_option(int fd, int level, int option, int value) { return setsockopt(fd, level, option, &value, sizeof value); }

static inline int get_option(int fd, int level, int option)
{
    int value;
    return getsockopt(fd, level, option, &value, &(socklen_t){sizeof value}) ? -1 : value;
}

static inline int set_membership(int fd, int option, const char *group)
{
    struct ip_mreq request = {.imr_multiaddr = {inet_addr(group)}};
    return setsockopt(fd, IPPROTO_IP, option, &request, sizeof request);
}

static inline long long read_clock_us(clockid_t clock)
{
    struct timespec now;
    MUST(clock_gettime(clock, &now));
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

#define NOW read_clock_us(CLOCK_MONOTONIC)

static inline struct timespec *get_deadline_after(struct timespec *deadline, clockid_t clock, int milliseconds)
{
    long long time = read_clock_us(clock) + milliseconds * 1000;
    *deadline = (struct timespec){time / 1000000, time % 1000000 * 1000};
    return deadline;
}

#define DEADLINE_IN(clock, milliseconds) get_deadline_after(&(struct timespec){0}, clock, milliseconds)

/* Prints the result of a blocking call. The duration may be longer on Linux, but must be exact under the adapter. */
#define SHOW_TIMED(milliseconds, call)                                                                                  \
    ({                                                                                                                  \
        long long start_time = NOW;                                                                                     \
        show_result(#call, call);                                                                                       \
        if (getenv("RTID_LINK") && NOW - start_time != milliseconds * 1000) printf("took %lld us\n", NOW - start_time); \
    })

#define THREAD(name)                  \
    static void do_##name(void);      \
    static void *name(void *argument) \
    {                                 \
        do_##name();                  \
        return argument;              \
    }                                 \
    static void do_##name(void)

static inline pthread_t start_thread(void *(*routine)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, routine, NULL) != 0) exit(1);
    return thread;
}
