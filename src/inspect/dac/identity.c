#include "inspect/dac/identity.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? xstrndup(path, (size_t)(slash - path)) : xstrdup(".");
}

struct stamp stamp_in(const void *bytes, size_t size)
{
    static const char mark[] = "@(#)Version ";
    struct stamp stamp = {0};
    const char *at = size ? memmem(bytes, size, mark, strlen(mark)) : NULL, *end = (const char *)bytes + size;
    for (size_t i = 0;
         at && at + strlen(mark) + i < end && i + 1 < sizeof stamp.text && isprint((unsigned char)at[strlen(mark) + i]);
         i++)
        stamp.text[i] = at[strlen(mark) + i];
    return stamp;
}

// A stamp's third number is the patch and then the year. .NET Core 3 calls itself 4.700.
char *stamp_version(struct stamp stamp)
{
    char *rest;
    long major = strtol(stamp.text, &rest, 10), minor = *rest == '.' ? strtol(rest + 1, &rest, 10) : 0;
    long build = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    return !major ? xstrdup("") : major == 4 ? xstrdup("3.1") : xasprintf("%ld.%ld.%ld", major, minor, build / 100);
}

// Calls back with the memory of one file until that gives an answer.
static bool search_image(struct space *space, const char *path,
                         bool (*look)(struct runtime_identity *identity, struct cursor bytes),
                         struct runtime_identity *identity)
{
    array_each (mapping, &space->core.mappings) {
        if (!text_equal(mapping->path, path) || mapping->end - mapping->start > MIB)
            continue; // what is wanted lies in the small mapping of its data
        AUTO_FREE uint8_t *bytes = xmalloc(mapping->end - mapping->start);
        space_read(space, mapping->start, bytes, mapping->end - mapping->start);
        if (look(identity, cursor_over(bytes, mapping->end - mapping->start)))
            return true;
    }
    return false;
}

static bool look_for_version(struct runtime_identity *identity, struct cursor bytes)
{
    free(identity->version);
    identity->version = stamp_version(stamp_in(bytes.at, cursor_left(&bytes)));
    return *identity->version;
}

// The runtime's RuntimeInfo: a signature, a version, then three ids of 24 bytes that each begin with their length.
static bool look_for_single_file(struct runtime_identity *identity, struct cursor bytes)
{
    static const char signature[] = "DotNetRuntimeInfo\0\0";
    const uint8_t *info = memmem(bytes.at, cursor_left(&bytes), signature, sizeof signature);
    struct cursor c = cursor_over(info, info ? (size_t)(bytes.end - info) : 0);
    cursor_skip(&c, sizeof signature);
    uint32_t layout = cursor_u32(&c);
    cursor_skip(&c, 24);
    const uint8_t *id = cursor_take(&c, 48);
    if (c.overrun || !id || !layout || layout > 9 || id[0] >= 24)
        return false;
    for (size_t i = 0; i < id[0]; i++)
        snprintf(identity->dac_build_id.hex + 2 * i, 3, "%02x", id[1 + i]);
    uint32_t major = cursor_u32(&c), minor = cursor_u32(&c), build = cursor_u32(&c);
    identity->version = layout > 1 ? xasprintf("%u.%u.%u", major, minor, build / 100) : NULL;
    return true;
}

static const struct core_mapping *find_runtime(struct space *space, struct runtime_identity *identity)
{
    array_each (mapping, &space->core.mappings)
        if (text_starts_with(text_basename(mapping->path), RUNTIME_FILE))
            return mapping;
    // The assemblies inside a single-file app are mapped from the same file, and may lie below the program.
    array_each (mapping, &space->core.mappings)
        if (!mapping->file_offset && !strstr(text_basename(mapping->path), ".so") &&
            *space_build_id(space, mapping->start).hex &&
            search_image(space, mapping->path, look_for_single_file, identity))
            return mapping;
    return NULL;
}

struct error *runtime_identity_init(struct runtime_identity *identity, struct space *space)
{
    *identity = (struct runtime_identity){0};
    const struct core_mapping *runtime = find_runtime(space, identity);
    if (!runtime)
        return error_hint(error_create(ERROR_INPUT, "it is not of a .NET process: `%s` had not loaded " RUNTIME_FILE,
                                       space->core.command),
                          "a native program, or one compiled with Native AOT, is for gdb or lldb");
    identity->base = runtime->start;
    identity->folder = folder_of(runtime->path);
    identity->build_id = space_build_id(space, runtime->start);
    array_each (mapping, &space->core.mappings)
        identity->is_musl |= text_starts_with(text_basename(mapping->path), "ld-musl-");

    if (!identity->version && strstr(identity->folder, FRAMEWORK_FOLDER))
        identity->version = xstrdup(text_basename(identity->folder));
    if (!identity->version && !search_image(space, runtime->path, look_for_version, identity) && !identity->version)
        identity->version = xstrdup("");
    return NULL;
}

void runtime_identity_deinit(struct runtime_identity *identity)
{
    free(identity->folder);
    free(identity->version);
}
