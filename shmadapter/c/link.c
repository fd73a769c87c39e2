/* Requests to the adapter, and its replies. */
#include <string.h>

#include "internal.h"

void copy_from_ring(void *to, const char *ring, size_t size, uint64_t offset, size_t count)
{
    size_t start = offset & (size - 1), first = MIN(count, size - start);
    memcpy(to, ring + start, first);
    if (first < count) memcpy((char *)to + first, ring, count - first);
}

/* Consumes up to count bytes of the next nonempty iovec. */
struct iovec take_segment(struct iov_iter *iterator, size_t count)
{
    while (iterator->used == iterator->next->iov_len) *iterator = (struct iov_iter){iterator->next + 1, 0};
    struct iovec segment = {(char *)iterator->next->iov_base + iterator->used, MIN(count, iterator->next->iov_len - iterator->used)};
    iterator->used += segment.iov_len;
    return segment;
}

void scatter_from_ring(struct iov_iter *to, const char *ring, size_t size, uint64_t offset, size_t count)
{
    for (uint64_t end = offset + count; offset < end;) {
        struct iovec segment = take_segment(to, end - offset);
        copy_from_ring(segment.iov_base, ring, size, offset, segment.iov_len);
        offset += segment.iov_len;
    }
}

static void append_request_bytes(const void *bytes, size_t count)
{
    size_t start = kernel_state->request_tail % LINK_BYTES, first = MIN(count, LINK_BYTES - start);
    memcpy(adapter_link->request_bytes + start, bytes, first);
    if (first < count) memcpy(adapter_link->request_bytes, (const char *)bytes + first, count - first);
    kernel_state->request_tail += count;
}

/* Requests are published atomically, so the adapter never sees a partial request from a killed process. */
static void publish_requests(void) { atomic_store_explicit(&adapter_link->requests.tail, kernel_state->request_tail, memory_order_release); }

/* Does not wake the adapter, which reads the request at the next call_adapter or at exit. */
void post_request(struct request request, struct iov_iter *bytes)
{
    /* The ring always keeps space for one call_adapter request. */
    if (kernel_state->request_tail - kernel_state->request_head + 2 * sizeof request + request.length > LINK_BYTES) call_adapter((struct request){.op = OP_FLUSH});
    kernel_state->in_request = true;
    append_request_bytes(&request, sizeof request);
    for (size_t remaining = request.length; remaining > 0;) {
        struct iovec segment = take_segment(bytes, remaining);
        append_request_bytes(segment.iov_base, segment.iov_len);
        remaining -= segment.iov_len;
    }
    publish_requests();
    kernel_state->in_request = false;
}

int call_adapter(struct request request)
{
    kernel_state->in_request = true;
    append_request_bytes(&request, sizeof request);
    publish_requests();
    ring_doorbell(&adapter_link->adapter_doorbell);
    await_change(&adapter_link->program_doorbell, &adapter_link->replies.tail, kernel_state->reply_head, NEVER);
    kernel_state->request_head = kernel_state->request_tail;

    int64_t previous_time = kernel_state->last_reply.now; /* ahead of the adapter's time, after sleeps at the end of a run */
    copy_from_ring(&kernel_state->last_reply, adapter_link->reply_bytes, LINK_BYTES, kernel_state->reply_head, sizeof kernel_state->last_reply);
    kernel_state->last_reply.now = MAX(kernel_state->last_reply.now, previous_time);
    kernel_state->reply_head += sizeof kernel_state->last_reply;
    atomic_store_explicit(&adapter_link->replies.head, kernel_state->reply_head, memory_order_release);
    notify_expired_timerfds();
    for (uint32_t i = 0; i < table->changed_count; i++) notify_epolls((struct object){KIND_SOCKET, table->changed[i]});
    kernel_state->in_request = false;
    return kernel_state->last_reply.result;
}
