// Workloads whose size varies, for BenchmarkScale. Usage: load KIND SIZE ROUNDS [PEER]
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
enum { PORT = 2000, MAX_SIZE = 2000 };

static int size, rounds;
static const char *peer = "127.0.1.1";
static char buffer[1 << 20];

static struct sockaddr_in make_address(const char *host, int port) {
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = inet_addr(host)};
}

static int bind_socket(int type, int port) {
    struct sockaddr_in address = make_address("0.0.0.0", port);
    int fd = socket(AF_INET, type, 0);
    MUST(bind(fd, (void *)&address, sizeof address) == 0);
    MUST(type != SOCK_STREAM || listen(fd, 16) == 0);
    return fd;
}

static int connect_to_peer(void) {
    struct sockaddr_in address = make_address(peer, PORT);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    MUST(connect(fd, (void *)&address, sizeof address) == 0);
    return fd;
}

static void send_to(int fd, int port, int length) {
    struct sockaddr_in address = make_address(peer, port);
    MUST(sendto(fd, buffer, length, 0, (void *)&address, sizeof address) == length);
}

static void add_to_epoll(int set, int fd) { MUST(epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) == 0); }

static void read_next(int set) {
    struct epoll_event event;
    MUST(epoll_wait(set, &event, 1, -1) == 1 && read(event.data.fd, buffer, 64) > 0);
}

static void run_datagrams(void) {
    int fd = bind_socket(SOCK_DGRAM, PORT);
    for (int i = 0; i < rounds; i++) {
        send_to(fd, PORT, size);
        MUST(recv(fd, buffer, sizeof buffer, 0) == size);
    }
}

static void run_source(void) {
    for (int fd = connect_to_peer(), i = 0; i < rounds; i++) MUST(write(fd, buffer, size) == size);
}

static void run_sink(void) {
    for (int fd = accept(bind_socket(SOCK_STREAM, PORT), NULL, NULL); read(fd, buffer, sizeof buffer) > 0;) {}
}

static void run_sockets(void) {
    int set = epoll_create1(0), out = socket(AF_INET, SOCK_DGRAM, 0);
    for (int i = 0; i < size; i++) add_to_epoll(set, bind_socket(SOCK_DGRAM, PORT + i));
    for (int i = 0; i < rounds; i++) {
        send_to(out, PORT + i % size, 64);
        read_next(set);
    }
}

static void run_connections(void) {
    int set = epoll_create1(0), listener = bind_socket(SOCK_STREAM, PORT), client_fds[MAX_SIZE];
    for (int i = 0; i < size / 2; i++) {
        client_fds[i] = connect_to_peer();
        add_to_epoll(set, accept(listener, NULL, NULL));
    }
    for (int i = 0; i < rounds; i++) {
        MUST(write(client_fds[i % (size / 2)], buffer, 64) == 64);
        read_next(set);
    }
}

static void run_timers(void) {
    int set = epoll_create1(0);
    for (int i = 0; i < size; i++) {
        int fd = timerfd_create(CLOCK_MONOTONIC, 0);
        MUST(timerfd_settime(fd, 0, &(struct itimerspec){{1, 0}, {1, i * 1000000L}}, NULL) == 0);
        add_to_epoll(set, fd);
    }
    for (int i = 0; i < rounds; i++) read_next(set);
}

static void *run_sleeper(void *index) {
    usleep((intptr_t)index * 1000);
    for (int i = 0; i < rounds / size; i++) usleep(size * 1000);
    return NULL;
}

static sem_t semaphores[MAX_SIZE];

static void *run_token_passer(void *index) {
    for (int i = 0; i < rounds / size; i++) MUST(sem_wait(&semaphores[(intptr_t)index]) == 0 && sem_post(&semaphores[((intptr_t)index + 1) % size]) == 0);
    return NULL;
}

static void run_in_threads(void *(*routine)(void *)) {
    pthread_t threads[MAX_SIZE];
    for (intptr_t i = 0; i < size; i++) MUST(pthread_create(&threads[i], NULL, routine, (void *)i) == 0);
    for (int i = 0; i < size; i++) pthread_join(threads[i], NULL);
}

static void run_sleepers(void) { run_in_threads(run_sleeper); }

static void run_runners(void) {
    for (int i = 0; i < size; i++) sem_init(&semaphores[i], 0, i == 0);
    run_in_threads(run_token_passer);
}

int main(int count, char **arguments) {
#define KIND(name) {#name, run_##name}
    const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {KIND(datagrams), KIND(source), KIND(sink), KIND(sockets), KIND(connections), KIND(timers), KIND(sleepers), KIND(runners)};
    size = atoi(arguments[2]), rounds = atoi(arguments[3]), peer = count > 4 ? arguments[4] : peer;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(arguments[1], kinds[i].name) == 0) return kinds[i].run(), 0;
    return 1;
}
