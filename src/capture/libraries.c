#include "capture/libraries.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/elf_symbols.h"

#define DELETED " (deleted)"

enum { MAX_FUNCTIONS = 200000, LONGEST_NAME = 4096 }; // of all libraries together: 2.4 MB

// From the C++ ABI's support library. The caller frees the result.
// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*)
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct library {
    const char *path;
    int file;
    struct elf_symbols *symbols; // NULL if the file is unreadable or damaged
};

struct libraries {
    const struct process *process;
    struct own_frames *frames;
    struct interner paths;
    ARRAY(struct library *) opened; // by id, or NULL so far
    size_t function_count;
    struct map addresses; // library and function -> our own frame
};

struct libraries *libraries_create(const struct process *process, struct own_frames *frames)
{
    struct libraries *libraries = NEW(struct libraries);
    *libraries = (struct libraries){process, frames};
    return libraries;
}

void libraries_destroy(struct libraries *libraries)
{
    if (!libraries)
        return;
    array_each (library, &libraries->opened) {
        if (*library) {
            elf_symbols_destroy((*library)->symbols);
            file_close(&(*library)->file);
            free(*library);
        }
    }
    array_deinit(&libraries->opened);
    interner_deinit(&libraries->paths);
    map_deinit(&libraries->addresses);
    free(libraries);
}

uint32_t libraries_add(struct libraries *libraries, const char *path)
{
    return interner_add_text(&libraries->paths, path);
}

static bool read_at(void *context, uint64_t offset, void *out, size_t size)
{
    const struct library *library = context;
    return offset <= INT64_MAX && pread(library->file, out, size, (off_t)offset) == (ssize_t)size;
}

// Whatever has taken a deleted file's name would give wrong names, and its path ends in DELETED, so it is not found.
static struct library *open_library(struct libraries *libraries, const char *path)
{
    struct library *library = NEW(struct library);
    AUTO_FREE char *inside = xasprintf("root%s", path);
    *library = (struct library){path, process_open(libraries->process, inside, O_RDONLY | O_NONBLOCK | O_NOFOLLOW)};
    struct stat status;
    if (library->file >= 0 && fstat(library->file, &status) == 0 && S_ISREG(status.st_mode))
        error_destroy(elf_symbols_create(&(struct elf_file){library, read_at},
                                         MAX_FUNCTIONS - libraries->function_count, &library->symbols));
    size_t count = library->symbols ? elf_symbols_count(library->symbols) : 0;
    libraries->function_count += count;
    if (!count)
        file_close(&library->file);
    return library;
}

// Where the parameters begin in `void ns::(anonymous namespace)::f(int (*)()) const`, or else the end.
static size_t find_parameters(const char *name)
{
    const char *last = strrchr(name, ')');
    int depth = 0;
    for (const char *at = last; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return (size_t)(at - name);
    }
    return strlen(name);
}

static uint64_t name_function(struct own_frames *frames, const char *module, const char *symbol)
{
    // Without the prefix, a function called `f` would be taken for the type float.
    AUTO_FREE char *demangled = text_starts_with(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    const char *whole = demangled && strlen(demangled) <= LONGEST_NAME ? demangled : symbol;
    size_t parameters = find_parameters(whole);
    AUTO_FREE char *name = xstrndup(whole, parameters);
    return own_frames_address(frames, (struct method){METHOD_NATIVE, module, "", name, whole + parameters});
}

static uint64_t name_frame(struct own_frames *frames, const struct library *library, uint32_t function)
{
    const char *file = text_basename(library->path);
    AUTO_FREE char *module = xstrndup(file, strlen(file) - (text_ends_with(file, DELETED) ? strlen(DELETED) : 0));
    SCOPED(buffer) struct buffer name = {0};
    if (function && elf_symbols_put_name(library->symbols, function, &name))
        return name_function(frames, module, buffer_text(&name));
    buffer_printf(&name, *module == '[' ? "%s" : "[%s]", module); // as the kernel's own are: [vdso]
    return own_frames_address(frames, NATIVE_METHOD(module, buffer_text(&name)));
}

struct native_frame libraries_name(struct libraries *libraries, uint32_t id, uint64_t file_offset)
{
    struct library **library = array_at(&libraries->opened, id);
    if (!*library)
        *library = open_library(libraries, interner_text(&libraries->paths, id));
    const struct elf_symbols *symbols = (*library)->symbols;
    if (symbols && !elf_symbols_cover(symbols, file_offset))
        return (struct native_frame){0};
    uint32_t function = symbols ? elf_symbols_find(symbols, file_offset) : 0;
    uint64_t *address = map_at(&libraries->addresses, map_pair(id, function));
    if (!*address)
        *address = name_frame(libraries->frames, *library, function);
    return (struct native_frame){*address, function != 0};
}
