#include "target/perf_ring.h"

#include <sys/mman.h>
#include <unistd.h>

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

bool perf_ring_init(struct perf_ring *ring, int event, size_t size)
{
    size = MAX_OF(size, page_size());
    void *memory = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    *ring = (struct perf_ring){memory == MAP_FAILED ? NULL : memory, size};
    return ring->control;
}

void perf_ring_deinit(struct perf_ring *ring)
{
    if (ring->control)
        munmap(ring->control, page_size() + ring->size);
    buffer_deinit(&ring->whole);
    *ring = (struct perf_ring){0};
}

bool perf_ring_is_nearly_full(const struct perf_ring *ring)
{
    return ring->control &&
           __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - ring->control->data_tail > ring->size / 4 * 3;
}

bool perf_ring_peek(struct perf_ring *ring, struct perf_event_header *out_header, struct cursor *out_body)
{
    if (!ring->control || __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) == ring->control->data_tail)
        return false;
    // Records are aligned to 8 bytes, so a header never wraps.
    const char *data = (const char *)ring->control + ring->control->data_offset;
    size_t start = ring->control->data_tail & (ring->size - 1), until_end = ring->size - start;
    const char *record = data + start;
    memcpy(out_header, record, sizeof *out_header);
    if (out_header->size > until_end) {
        ring->whole.size = 0;
        buffer_put(&ring->whole, record, until_end);
        buffer_put(&ring->whole, data, out_header->size - until_end);
        record = ring->whole.data;
    }
    *out_body = cursor_over(record + sizeof *out_header, out_header->size - sizeof *out_header);
    return true;
}

void perf_ring_consume(struct perf_ring *ring, const struct perf_event_header *header)
{
    __atomic_store_n(&ring->control->data_tail, ring->control->data_tail + header->size, __ATOMIC_RELEASE);
}
