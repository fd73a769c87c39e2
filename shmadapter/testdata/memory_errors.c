/* Memory errors that only a sanitizer inside the library can detect, since the library makes the access. */
#include "common.h"

CASE(overflow)
{
    struct timespec *volatile half = malloc(sizeof(time_t));
    clock_gettime(CLOCK_MONOTONIC, half);
}

CASE(long_copy)
{
    int fd = bind_socket(SOCK_DGRAM, "127.0.0.1", 7);
    address_t name = get_local_address(fd);
    char *volatile bytes = calloc(1, 100);
    sendto(fd, bytes, 101, 0, TO(name));
}

CASE(misaligned)
{
    char *volatile bytes = malloc(2 * sizeof(struct timespec));
    clock_gettime(CLOCK_MONOTONIC, (struct timespec *)(bytes + 1));
}
