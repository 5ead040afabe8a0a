#include "capture/libraries.h"

#include <fcntl.h>

#include "base/text.h"
#include "capture/symbol_file.h"
#include "target/mappings.h"
#include "target/root.h"

enum { MAX_FUNCTIONS = 200000, LONGEST_NAME = 4096 }; // of all libraries together: 2.4 MB

// From the C++ ABI's support library. The caller frees the result.
// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*)
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct library {
    const char *path;
    struct symbol_file file;
    bool holds_runtime; // it is the program of a single-file or Native AOT app
};

struct libraries {
    const struct process *process;
    struct own_frames *frames;
    struct interner paths;
    ARRAY(struct library *) opened; // by id, or NULL so far
    size_t function_count;
    bool has_runtime;     // among the paths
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
            symbol_file_deinit(&(*library)->file);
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
    libraries->has_runtime |= strstr(path, "/libcoreclr.so") != NULL;
    return interner_add_text(&libraries->paths, path);
}

// Whatever has taken a deleted file's name would give wrong names, and its path ends in " (deleted)", so it is not
// found. Only the program itself is always to be had.
static struct library *open_library(struct libraries *libraries, const char *path)
{
    const struct process *process = libraries->process;
    AUTO_FREE char *program = process_link(process, "exe");
    bool is_program = program && text_equal(path, program);
    struct library *library = NEW(struct library);
    *library = (struct library){path, .holds_runtime = is_program && !libraries->has_runtime};
    symbol_file_init(&library->file, process,
                     is_program ? process_open(process, "exe", O_RDONLY) : root_open_mapped(process, path), path,
                     MAX_FUNCTIONS - libraries->function_count);
    libraries->function_count += library->file.symbols ? elf_symbols_count(library->file.symbols) : 0;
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
    AUTO_FREE char *module = mapping_plain_path(text_basename(library->path));
    SCOPED(buffer) struct buffer name = {0};
    if (function && elf_symbols_put_name(library->file.symbols, function, &name))
        return name_function(frames, module, buffer_text(&name));
    if (library->holds_runtime)
        buffer_printf(&name, "[runtime in %s]", module);
    else
        buffer_printf(&name, *module == '[' ? "%s" : "[%s]", module); // as the kernel's own are: [vdso]
    return own_frames_address(frames, NATIVE_METHOD(module, buffer_text(&name)));
}

struct native_frame libraries_name(struct libraries *libraries, uint32_t id, uint64_t file_offset)
{
    struct library **library = array_at(&libraries->opened, id);
    if (!*library)
        *library = open_library(libraries, interner_text(&libraries->paths, id));
    const struct elf_symbols *symbols = (*library)->file.symbols;
    const struct elf_section *managed = &(*library)->file.managed;
    if (symbols && (!elf_symbols_cover(symbols, file_offset) || file_offset - managed->offset < managed->size))
        return (struct native_frame){0};
    uint32_t function = symbols ? elf_symbols_find(symbols, file_offset) : 0;
    uint64_t *address = map_at(&libraries->addresses, map_pair(id, function));
    if (!*address)
        *address = name_frame(libraries->frames, *library, function);
    return (struct native_frame){*address, function != 0};
}
