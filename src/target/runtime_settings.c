#include "target/runtime_settings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "target/dotnet.h"
#include "target/mappings.h"
#include "target/root.h"

enum { LARGEST_TEXT = 256 << 10 };

// Only these, and only a short word of each, because an environment holds secrets too.
static const char *const variables[] = {
    "gcServer",
    "gcConcurrent",
    "GCgen0size",
    "GCgen0MaxBudget",
    "GCConserveMemory",
    "GCHeapHardLimit",
    "GCHeapHardLimitPercent",
    "TieredCompilation",
    "TC_QuickJit",
    "ReadyToRun",
    "JITMinOpts",
    "PROCESSOR_COUNT",
    "ThreadPool_ForceMaxWorkerThreads",
};
static const char *const keys[] = {
    "System.GC.Server",
    "System.GC.Concurrent",
    "System.GC.Gen0Size",
    "System.GC.ConserveMemory",
    "System.GC.HeapHardLimit",
    "System.GC.HeapHardLimitPercent",
    "System.Runtime.TieredCompilation",
    "System.Runtime.TieredCompilation.QuickJit",
    "System.Threading.ThreadPool.MaxThreads",
};

#define SUFFIX ".runtimeconfig.json"

static const char *read_part(int fd, uint64_t offset, uint64_t size, struct buffer *out)
{
    size = MIN_OF(size, LARGEST_TEXT);
    bool is_there = root_read_at(&fd, offset, buffer_reserve(out, size), size);
    out->size = is_there ? size : 0;
    return is_there ? buffer_text(out) : NULL;
}

static uint64_t size_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

// A single-file app ends in the list of its files (Manifest.cs in dotnet/runtime). From .NET 6 on, an entry has an
// offset, a size, a compressed size, a kind, and a name behind its length. Settings are never compressed.
static const char *read_bundled(int program, struct buffer *out)
{
    enum { NUMBERS_BYTES = 24, KIND_SETTINGS = 4, LONGEST_NAME = 127 };
    uint64_t size = size_of(program), tail = MIN_OF(size, LARGEST_TEXT);
    out->size = 0;
    const char *list = read_part(program, size - tail, tail, out);
    for (const char *at = list; at && (at = memmem(at, tail - (size_t)(at - list), SUFFIX, strlen(SUFFIX)));) {
        at += strlen(SUFFIX);
        for (int length = 1; length <= LONGEST_NAME && at - list >= length + 2 + NUMBERS_BYTES; length++) {
            if (at[-length - 1] != length || at[-length - 2] != KIND_SETTINGS)
                continue;
            struct cursor numbers = cursor_over(at - length - 2 - NUMBERS_BYTES, NUMBERS_BYTES);
            uint64_t offset = cursor_u64(&numbers);
            size = cursor_u64(&numbers);
            out->size = 0;
            return read_part(program, offset, size, out);
        }
    }
    return NULL;
}

// The settings lie beside the .dll, or beside the program, by whatever name or link that was started.
static char *find_beside(const struct process *process)
{
    const char *entry = process->entry ? process->entry : "";
    bool is_assembly = text_has_extension(entry, ".dll");
    AUTO_FREE char *link = process_link(process, is_assembly ? "cwd" : "exe");
    if (!link)
        return NULL;
    if (!is_assembly) {
        AUTO_FREE char *program = mapping_plain_path(link);
        return xasprintf("%s" SUFFIX, program);
    }
    bool is_absolute = *entry == '/';
    return xasprintf("%s%s%.*s" SUFFIX, is_absolute ? "" : link, is_absolute ? "" : "/",
                     (int)(strlen(entry) - strlen(".dll")), entry);
}

const char *runtime_settings_read(const struct process *process, struct buffer *out)
{
    AUTO_FREE char *path = find_beside(process);
    AUTO_CLOSE int fd = path ? root_open_mapped(process, path) : -1;
    out->size = 0;
    if (fd >= 0)
        return read_part(fd, 0, size_of(fd), out);
    fd = process_open(process, "exe", O_RDONLY);
    return fd < 0 ? NULL : read_bundled(fd, out);
}

// The keys are unique enough to be found without parsing.
const char *runtime_settings_find(const char *json, const char *key)
{
    AUTO_FREE char *quoted = xasprintf("\"%s\"", key);
    const char *at = json ? strstr(json, quoted) : NULL;
    return at ? at + strlen(quoted) + strspn(at + strlen(quoted), " \t\r\n:\"") : NULL;
}

static void put_setting(const char *name, const char *value, struct buffer *out)
{
    enum { LONGEST_VALUE = 20 };
    size_t size = value ? strspn(value, "0123456789abcdefABCDEFxlrstuLRSTU") : 0;
    if (size && size <= LONGEST_VALUE)
        buffer_printf(out, "%s%s=%.*s", out->size ? "," : "", name, (int)size, value);
}

void runtime_settings_describe(const struct process *process, struct buffer *out)
{
    static const char *const prefixes[] = {"DOTNET_", "COMPlus_"};
    for (size_t i = 0; i < COUNT_OF(variables) * COUNT_OF(prefixes); i++) {
        AUTO_FREE char *name = xasprintf("%s%s", prefixes[i % COUNT_OF(prefixes)], variables[i / COUNT_OF(prefixes)]);
        AUTO_FREE char *value = process_getenv(process, name);
        put_setting(name, value, out);
    }
    SCOPED(buffer) struct buffer text = {0};
    const char *json = runtime_settings_read(process, &text);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        put_setting(keys[i], runtime_settings_find(json, keys[i]), out);
    put_setting("PublishAot", dotnet_is_aot(process) ? "true" : NULL, out);
}
