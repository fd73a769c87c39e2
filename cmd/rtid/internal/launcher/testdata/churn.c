// Equipment that repeatedly creates and destroys sockets, timers, threads and processes: `churn` serves, and `churn ADDRESS ROUNDS` connects.
// Each prints its process id, and the client prints a line after every ROUNDS rounds.
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

static int check_result(int result, int line) {
    if (result < 0) {
        fprintf(stderr, "line %d: %m\n", line);
        exit(1);
    }
    return result;
}
#define CHECK(call) check_result(call, __LINE__)

static struct sockaddr_in server = {.sin_family = AF_INET};
static char text[256];

static int open_socket(int type, int (*attach)(int, const struct sockaddr *, socklen_t)) {
    int fd = CHECK(socket(AF_INET, type, 0));
    CHECK(attach(fd, (struct sockaddr *)&server, sizeof server));
    return fd;
}

static void serve(void) {
    int listener = open_socket(SOCK_STREAM, bind), datagrams = open_socket(SOCK_DGRAM, bind);
    CHECK(listen(listener, 1));
    for (;;) {
        int connection = CHECK(accept(listener, NULL, NULL));
        CHECK(read(datagrams, text, sizeof text));
        CHECK(write(connection, text, sizeof text));
        CHECK(close(connection));
    }
}

// Every other client closes with an unread response, which resets the connection.
static void *run_client(void *reads) {
    int stream = open_socket(SOCK_STREAM, connect), datagrams = open_socket(SOCK_DGRAM, connect);
    int set = CHECK(epoll_create1(0)), timer = CHECK(timerfd_create(CLOCK_MONOTONIC, 0));
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 1000000}, NULL));
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, timer, &event));
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, stream, &event));
    CHECK(write(datagrams, text, sizeof text));
    CHECK(epoll_wait(set, &event, 1, -1));
    if (reads) CHECK(read(stream, text, sizeof text));
    CHECK(close(stream) | close(datagrams) | close(timer) | close(set));
    return NULL;
}

static void run_round(long round) {
    pthread_t thread;
    if (round % 16 > 0) {
        CHECK(-pthread_create(&thread, NULL, run_client, round % 2 ? text : NULL));
        CHECK(-pthread_join(thread, NULL));
    } else if (CHECK(fork()) == 0) {
        run_client(NULL);
        _exit(0);
    } else {
        CHECK(wait(NULL));
    }
}

int main(int argc, char **argv) {
    char pid[16] = "";
    CHECK(readlink("/proc/self", pid, sizeof pid - 1));
    dprintf(1, "%s\n", pid);
    server.sin_port = htons(7000);
    if (argc < 3) serve();
    server.sin_addr.s_addr = inet_addr(argv[1]);
    sleep(1);
    for (long round = 1;; round++) {
        run_round(round);
        if (round % atol(argv[2]) == 0) dprintf(1, "lap\n");
    }
}
