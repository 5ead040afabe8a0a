#include "capture/address_space.h"

#include "base/text.h"
#include "capture/libraries.h"

struct region {
    uint64_t start, end, file_offset;
    uint32_t library; // or 0 for the runtime's own: methods and stubs
};

struct address_space {
    const struct process *process;
    struct own_frames *frames;
    struct libraries *libraries;
    ARRAY(struct region) regions; // ascending, and apart
    ARRAY(uint64_t) stack;
};

struct address_space *address_space_create(const struct process *process, struct own_frames *frames)
{
    struct address_space *space = NEW(struct address_space);
    *space = (struct address_space){process, frames, libraries_create(process, frames)};
    return space;
}

void address_space_destroy(struct address_space *space)
{
    if (!space)
        return;
    libraries_destroy(space->libraries);
    array_deinit(&space->regions);
    array_deinit(&space->stack);
    free(space);
}

// The index of the first region that ends above `address`.
static size_t find_region(const struct address_space *space, uint64_t address)
{
    return array_first_where(&space->regions, it->end > address);
}

// Jitted code is anonymous, or in a file that the runtime maps twice to keep it from being writable.
static bool is_managed(const char *path)
{
    return !*path || text_starts_with(path, "[anon") || text_starts_with(path, "/memfd:doublemapper") ||
           strcasestr(text_basename(path), ".dll") || text_has_extension(path, ".exe");
}

// Puts `count` regions in the place of those from `first` up to `last`.
static void splice(struct address_space *space, size_t first, size_t last, const struct region *parts, size_t count)
{
    size_t after = space->regions.count - last;
    array_extend(&space->regions, first + count + after);
    memmove(space->regions.items + first + count, space->regions.items + last, after * sizeof *parts);
    memcpy(space->regions.items + first, parts, count * sizeof *parts);
    space->regions.count = first + count + after;
}

void address_space_map(struct address_space *space, const struct mapping *mapping)
{
    const struct region *regions = space->regions.items;
    size_t first = find_region(space, mapping->start), last = first, count = 0;
    while (last < space->regions.count && regions[last].start < mapping->end)
        last++;

    struct region parts[3];
    if (first < last && regions[first].start < mapping->start) {
        parts[count] = regions[first];
        parts[count++].end = mapping->start;
    }
    parts[count++] = (struct region){mapping->start, mapping->end, mapping->file_offset,
                                     is_managed(mapping->path) ? 0 : libraries_add(space->libraries, mapping->path)};
    if (first < last && regions[last - 1].end > mapping->end) {
        parts[count] = regions[last - 1];
        parts[count].file_offset += mapping->end - parts[count].start;
        parts[count++].start = mapping->end;
    }
    splice(space, first, last, parts, count);
}

void address_space_survey(struct address_space *space)
{
    SCOPED(mappings) struct mappings mappings;
    mappings_init(&mappings, space->process);
    for (struct mapping mapping; mappings_next(&mappings, &mapping);)
        if (mapping.executable)
            address_space_map(space, &mapping);
}

static void push_label(struct address_space *space, struct method label)
{
    *array_push(&space->stack) = own_frames_address(space->frames, label);
}

// False if there is no code at `address`.
static bool push_code(struct address_space *space, uint64_t address, bool is_return)
{
    uint64_t inside = address - is_return; // a call may be the last thing in its function
    size_t index = find_region(space, inside);
    if (index == space->regions.count || space->regions.items[index].start > inside)
        return false;
    const struct region *region = &space->regions.items[index];
    struct native_frame native = {0};
    if (region->library)
        native = libraries_name(space->libraries, region->library, inside - region->start + region->file_offset);
    bool repeats = space->stack.count && space->stack.items[space->stack.count - 1] == native.address;
    if (!repeats || native.has_symbol)
        *array_push(&space->stack) = native.address ? native.address : address;
    return true;
}

struct event_stack address_space_translate(struct address_space *space, const struct perf_sample *sample)
{
    space->stack.count = 0;
    if (sample->in_kernel)
        push_label(space, OWN_FRAME_KERNEL);
    if (sample->depth && !push_code(space, sample->frames[0], false))
        push_label(space, UNNAMED_METHOD);
    // Code without frame pointers may leave anything in that register, and the kernel follows it regardless.
    uint32_t depth = 1;
    while (depth < sample->depth && push_code(space, sample->frames[depth], true))
        depth++;
    if (sample->cut && depth == sample->depth)
        push_label(space, MARKER_METHOD(MARKER_CUT));
    return (struct event_stack){space->stack.items, (uint32_t)space->stack.count};
}
