/* What the four programs agree on: addresses, messages and a few socket helpers. */
#ifndef CHASE_H
#define CHASE_H

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rtid.h>

#define RADAR "127.0.1.1"
#define TRACKER "127.0.1.2"
#define POST "127.0.2.1"
#define VEHICLE "127.0.2.2"
#define TARGET "127.0.3.1"
#define PORT 5000

#define STEP 0.01 /* seconds, as in federation.yaml */

struct vector { double x, y; }; /* metres, or metres a second */
struct track { struct vector position, velocity; };

static inline int check_result(int result, const char *call_name)
{
    if (result >= 0) return result;
    perror(call_name);
    exit(1);
}

static inline struct sockaddr_in make_address(const char *host)
{
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr.s_addr = inet_addr(host)};
}

static inline int bind_socket(int type, const char *host)
{
    struct sockaddr_in address = make_address(host);
    int fd = check_result(socket(AF_INET, type, 0), "socket");
    check_result(bind(fd, (struct sockaddr *)&address, sizeof address), "bind");
    return fd;
}

static inline void send_vector(int fd, const char *host, struct vector v)
{
    struct sockaddr_in to = make_address(host);
    check_result(sendto(fd, &v, sizeof v, 0, (struct sockaddr *)&to, sizeof to), "sendto");
}

/* Returns 1 if a datagram was waiting. */
static inline int receive_vector(int fd, struct vector *v)
{
    return recv(fd, v, sizeof *v, MSG_DONTWAIT) == sizeof *v;
}

#endif
