// The files that a process had mapped, and the assemblies that a single-file app has inside.
#include "base/text.h"
#include "inspect/internal.h"

// An assembly may be mapped twice, flat and as an image. Its size is that of the first run of its mappings.
static void add_mapped(struct clr *clr)
{
    SCOPED(interner) struct interner paths = {0};
    struct clr_image *growing = NULL;
    array_each (mapping, &clr->space->core.mappings) {
        uint32_t next_id = interner_limit(&paths);
        if (!text_starts_with(mapping->path, "/memfd:") && interner_add_text(&paths, mapping->path) == next_id) {
            bool is_managed = text_has_extension(mapping->path, ".dll");
            struct build_id id =
                is_managed || mapping->file_offset ? (struct build_id){0} : space_build_id(clr->space, mapping->start);
            growing = array_push(&clr->images);
            *growing =
                (struct clr_image){mapping->path, mapping->start, 0, is_managed, arena_strdup(&clr->arena, id.hex)};
        }
        if (growing && text_equal(mapping->path, growing->path))
            growing->size = mapping->end - growing->base;
        else
            growing = NULL;
    }
}

// SizeOfImage, which the PE format has at the same place for either size of pointers.
static uint32_t size_of_assembly(struct clr *clr, uint64_t base)
{
    enum { HEADER_POINTER = 0x3c, SIZE_OF_IMAGE = 0x50 };
    uint64_t header = base + clr_read_value(clr, base + HEADER_POINTER, ELEMENT_U4);
    return (uint32_t)clr_read_value(clr, header + SIZE_OF_IMAGE, ELEMENT_U4);
}

static void add_bundled(struct clr *clr)
{
    clr_know_modules(clr);
    array_each (each, &clr->known.module_list) {
        const struct runtime_module *module = *each;
        if (module->is_bundled && *module->path)
            *array_push(&clr->images) = (struct clr_image){arena_strdup(&clr->arena, module->path), module->data.base,
                                                           size_of_assembly(clr, module->data.base), true, ""};
    }
}

static int compare_images(const void *left, const void *right)
{
    return COMPARE(((const struct clr_image *)left)->base, ((const struct clr_image *)right)->base);
}

const struct clr_image *clr_images(struct clr *clr, size_t *out_count)
{
    if (!clr->images.count) {
        add_mapped(clr);
        add_bundled(clr);
        array_sort(&clr->images, compare_images);
    }
    *out_count = clr->images.count;
    return clr->images.items;
}
