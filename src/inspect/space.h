// The memory of a process, whether it lies in a dump or in the process itself.
#pragma once
#include "base/input.h"
#include "formats/core.h"

enum { SPACE_PAGE = 4096 };

struct space {
    struct core core; // its mapped files and threads. Only a dump has `ranges`

    // The bytes at `address`: as many as lie together, which may be fewer than `wanted`. NULL if the first cannot be
    // read, and `*out_size` then tells how many certainly cannot.
    //
    // They last as long as the space. Only a live process, asked for SPACE_WINDOW, lends them until the next such call.
    const uint8_t *(*view)(struct space *space, uint64_t address, size_t wanted, size_t *out_size);
    void (*destroy)(struct space *space);
};

enum { SPACE_WINDOW = 256 * 1024 };

void space_destroy(struct space *space);
DEFINE_AUTO(space)

// Whether all of it could be read. What could not is zeroed.
bool space_read(struct space *space, uint64_t address, void *out, size_t size);

// Of the library or program at `base`.
struct build_id space_build_id(struct space *space, uint64_t base);
