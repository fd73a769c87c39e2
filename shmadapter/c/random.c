/* Randomness, from the federation's seed and the program's name. */
#include <string.h>

#include "internal.h"

/* SplitMix64 */
static uint64_t generate_random(void)
{
    uint64_t z = kernel_state->random_state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static void fill_random(char *bytes, size_t count)
{
    for (size_t offset = 0; offset < count; offset += sizeof(uint64_t)) memcpy(bytes + offset, &(uint64_t){generate_random()}, MIN(count - offset, sizeof(uint64_t)));
}

long read_random(const struct msghdr *message)
{
    long total = get_total_length(message);
    struct iov_iter iterator = {message->msg_iov, 0};
    for (long remaining = total; remaining > 0;) {
        struct iovec segment = take_segment(&iterator, remaining);
        fill_random(segment.iov_base, segment.iov_len);
        remaining -= segment.iov_len;
    }
    return total;
}

SYSCALL(getrandom, void *bytes, size_t count) { return read_random(&(struct msghdr){.msg_iov = &(struct iovec){bytes, count}, .msg_iovlen = 1}); }

/* C++'s std::random_device would use RDRAND or RDSEED. */
unsigned _ZNSt13random_device9_M_getvalEv(void *device);
EXPORT unsigned _ZNSt13random_device9_M_getvalEv(void *device) { return current ? generate_random() : REAL(_ZNSt13random_device9_M_getvalEv)(device); }
