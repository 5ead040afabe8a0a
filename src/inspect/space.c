#include "inspect/space.h"

void space_destroy(struct space *space)
{
    if (!space)
        return;
    core_deinit(&space->core);
    space->destroy(space);
}

bool space_read(struct space *space, uint64_t address, void *out, size_t size)
{
    bool is_whole = true;
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *bytes = space->view(space, address + done, MIN_OF(size - done, SPACE_WINDOW / 4), &part);
        part = MIN_OF(part, size - done);
        if (bytes)
            memcpy((char *)out + done, bytes, part);
        else
            memset((char *)out + done, 0, part);
        is_whole &= bytes != NULL;
    }
    return is_whole;
}

struct loaded_image {
    struct space *space;
    uint64_t base;
};

static bool read_image(void *context, uint64_t offset, void *out, size_t size)
{
    const struct loaded_image *image = context;
    return space_read(image->space, image->base + offset, out, size);
}

struct build_id space_build_id(struct space *space, uint64_t base)
{
    return elf_build_id(&(struct elf_file){&(struct loaded_image){space, base}, read_image}, true);
}
