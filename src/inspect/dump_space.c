#include "inspect/dump_space.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "target/mappings.h"
#include "target/root.h"

struct mapped_file {
    const uint8_t *bytes; // NULL if it was not found
    size_t size;
};

struct dump_space {
    struct space space;
    struct mapped_file dump;

    bool uses_files;
    int root;
    const char *runtime_folder, *our_folder;
    struct interner paths;
    ARRAY(struct mapped_file) files; // by the path's id
    size_t missed_count;
    const char *first_missed;
};

static struct mapped_file map_file(int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return (struct mapped_file){0};
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    return bytes == MAP_FAILED ? (struct mapped_file){0} : (struct mapped_file){bytes, (size_t)status.st_size};
}

static void unmap_file(struct mapped_file *file)
{
    if (file->bytes)
        munmap((void *)file->bytes, file->size);
    *file = (struct mapped_file){0};
}

// An ELF file's first kilobyte has its build id, and an assembly's first headers its time stamp.
static bool is_same_file(const struct core *core, const char *path, struct mapped_file file)
{
    if (file.size < 1024 || (memcmp(file.bytes, "\177ELF", 4) != 0 && memcmp(file.bytes, "MZ", 2) != 0))
        return false;
    size_t compared = file.bytes[0] == 'M' ? 0x98 : 1024;
    array_each (mapping, &core->mappings) {
        const struct core_range *range = mapping->file_offset ? NULL : core_range_from(core, mapping->start);
        if (range && range->bytes && range->start <= mapping->start && range->end - mapping->start >= compared &&
            text_equal(mapping->path, path))
            return memcmp(range->bytes + (mapping->start - range->start), file.bytes, compared) == 0;
    }
    return true;
}

static struct mapped_file try_file(const struct dump_space *dump, const char *named, int root, const char *path)
{
    AUTO_CLOSE int fd = root_open_file(root, path);
    struct mapped_file file = map_file(fd);
    if (!is_same_file(&dump->space.core, named, file))
        unmap_file(&file);
    return file;
}

static struct mapped_file find_file(struct dump_space *dump, const char *named)
{
    uint32_t id = interner_add_text(&dump->paths, named);
    if (id < dump->files.count)
        return dump->files.items[id];
    AUTO_FREE char *path = mapping_plain_path(named);
    struct mapped_file file = {0};
    if (dump->runtime_folder && dump->our_folder && text_starts_with(path, dump->runtime_folder)) {
        AUTO_FREE char *ours = xasprintf("%s/%s", dump->our_folder, text_basename(path));
        file = try_file(dump, named, -1, ours);
    }
    if (!file.bytes)
        file = try_file(dump, named, dump->root, path);
    if (!file.bytes && text_has_extension(path, ".dll") && !dump->missed_count++)
        dump->first_missed = named;
    return *array_at(&dump->files, id) = file;
}

static const uint8_t *view_file(struct dump_space *dump, uint64_t address, size_t *size)
{
    const struct core_mapping *mapping = dump->uses_files ? core_mapping_from(&dump->space.core, address) : NULL;
    if (!mapping)
        return NULL;
    *size = MIN_OF(*size, (address < mapping->start ? mapping->start : mapping->end) - address);
    if (address < mapping->start)
        return NULL;
    struct mapped_file file = find_file(dump, mapping->path);
    uint64_t offset = mapping->file_offset + (address - mapping->start);
    uint64_t end =
        (file.size + SPACE_PAGE - 1) / SPACE_PAGE * SPACE_PAGE; // its last page ends in zeros, as it did there
    if (offset >= end)
        return NULL;
    *size = MIN_OF(*size, end - offset);
    return file.bytes + offset;
}

static const uint8_t *view(struct space *space, uint64_t address, size_t wanted, size_t *out_size)
{
    (void)wanted;
    const struct core_range *range = core_range_from(&space->core, address);
    if (range && range->start <= address) {
        *out_size = range->end - address;
        return range->bytes ? range->bytes + (address - range->start) : NULL;
    }
    *out_size = range ? range->start - address : MAX_OF(UINT64_MAX - address, 1);
    return view_file((struct dump_space *)space, address, out_size);
}

static void destroy(struct space *space)
{
    struct dump_space *dump = (struct dump_space *)space;
    array_each (file, &dump->files)
        unmap_file(file);
    array_deinit(&dump->files);
    interner_deinit(&dump->paths);
    unmap_file(&dump->dump);
    free(dump);
}

// Much of a dump is zeros, which become holes.
static struct error *unpack(struct input *input, int *out_fd)
{
    TRY(file_create_unlinked(out_fd));
    off_t size = 0;
    for (struct cursor bytes = input_read(input); cursor_left(&bytes); bytes = input_read(input)) {
        size_t count = cursor_left(&bytes);
        bool is_hole = !bytes.at[0] && memcmp(bytes.at, bytes.at + 1, count - 1) == 0;
        int errnum = is_hole                              ? 0
                     : lseek(*out_fd, size, SEEK_SET) < 0 ? errno
                                                          : file_write_all(*out_fd, bytes.at, count);
        if (errnum)
            return error_hint(error_errno(ERROR_INPUT, errnum, "cannot unpack it into a temporary file"),
                              "set TMPDIR to a folder with room for it, or unpack it yourself");
        size += (off_t)count;
    }
    if (input_fault(input))
        return error_hint(error_create(ERROR_INPUT, "%s", input_fault(input)), "copy it again");
    return ftruncate(*out_fd, size) < 0 ? error_errno(ERROR_INPUT, errno, "cannot unpack it") : NULL;
}

static int open_if_plain(const char *path)
{
    AUTO_CLOSE int fd = text_equal(path, "standard input") ? -1 : root_open_file(-1, path);
    char head[64];
    ssize_t size = fd < 0 ? 0 : pread(fd, head, sizeof head, 0);
    return size > 0 && core_recognise(cursor_over(head, (size_t)size)) ? file_steal(&fd) : -1;
}

struct error *dump_space_open(struct input *input, struct space **out)
{
    while (!core_recognise(input_peek(input, 64)) && input_member(input) && input_next_member(input))
        continue;
    TRY(core_check_kind(input_peek(input, 64)));
    AUTO_CLOSE int fd = open_if_plain(input_name(input));
    if (fd < 0)
        TRY(unpack(input, &fd));
    struct mapped_file file = map_file(fd);
    if (!file.bytes)
        return error_errno(ERROR_INPUT, errno, "cannot map it into memory");

    struct dump_space *dump = NEW(struct dump_space);
    *dump = (struct dump_space){{.view = view, .destroy = destroy}, file};
    AUTO(space) struct space *space = &dump->space;
    TRY(core_read(cursor_over(file.bytes, file.size), &space->core));
    *out = STEAL(space);
    return NULL;
}

void dump_space_use_files(struct space *space, int root, const char *runtime_folder, const char *our_folder)
{
    struct dump_space *dump = (struct dump_space *)space;
    array_each (file, &dump->files)
        unmap_file(file);
    dump->files.count = dump->missed_count = 0;
    interner_deinit(&dump->paths);
    dump->paths = (struct interner){0};
    dump->uses_files = true;
    dump->root = root;
    dump->runtime_folder = runtime_folder;
    dump->our_folder = our_folder;
}

uint64_t dump_space_missing(const struct space *space, uint64_t start, uint64_t end)
{
    uint64_t missing = end - start;
    for (const struct core_range *range;
         (range = core_range_from(&space->core, start)) && range->start < end && start < end; start = range->end)
        missing -= range->bytes ? MIN_OF(range->end, end) - MAX_OF(range->start, start) : 0;
    return missing;
}

size_t dump_space_missed_files(const struct space *space, const char **out_first)
{
    const struct dump_space *dump = (const struct dump_space *)space;
    *out_first = dump->first_missed;
    return dump->missed_count;
}
