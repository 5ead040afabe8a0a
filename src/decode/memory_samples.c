#include "decode/memory_samples.h"

#include "model/payload.h"

struct memory_use memory_use_decode(const struct event *event)
{
    struct memory_use use = {
        .gc_committed_bytes = (uint64_t)payload_integer(event, "GcCommittedBytes"),
        .swapped_bytes = (uint64_t)payload_integer(event, "SwappedBytes"),
        .group_bytes = (uint64_t)payload_integer(event, "GroupBytes"),
    };
    for (int part = 0; part < MEMORY_PARTS; part++)
        use.parts[part] = (uint64_t)payload_integer(event, memory_part_names[part].field);
    return use;
}
