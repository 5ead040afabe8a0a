#include "capture/aot_image.h"

#include <fcntl.h>

#include "base/map.h"
#include "base/text.h"
#include "capture/symbol_file.h"
#include "formats/aot_names.h"
#include "target/dotnet.h"
#include "target/mappings.h"

enum { MAX_FUNCTIONS = 1 << 20 }; // 12 MB

struct aot_image {
    const struct process *process;
    struct symbol_file file;
    uint64_t code_start; // where the process has its managed code
    char *lack;
    struct map met;          // functions
    struct map type_numbers; // method table -> id in `types`
    struct method_table types;
    struct interner modules;
    struct buffer symbol;
};

static uint64_t find_code(const struct aot_image *image, const char *path)
{
    uint64_t offset = image->file.managed.offset;
    SCOPED(mappings) struct mappings mappings;
    mappings_init(&mappings, image->process);
    for (struct mapping mapping; mappings_next(&mappings, &mapping);)
        if (mapping.executable && offset - mapping.file_offset < mapping.end - mapping.start &&
            text_equal(mapping.path, path))
            return mapping.start + (offset - mapping.file_offset);
    return 0;
}

static char *explain_lack(const struct aot_image *image)
{
    const char *name = *image->file.debug_name ? image->file.debug_name : "its .dbg file";
    return xasprintf("%s was compiled with Native AOT, and its methods and types have no names, because %s of the "
                     "same build is not beside the program. Copy it there from the publish folder, which takes no "
                     "restart; or publish with StripSymbols=false",
                     image->process->name, name);
}

struct aot_image *aot_image_create(const struct process *process)
{
    AUTO_FREE char *path = dotnet_is_aot(process) ? process_link(process, "exe") : NULL;
    if (!path)
        return NULL;
    struct aot_image *image = NEW(struct aot_image);
    image->process = process;
    symbol_file_init(&image->file, process, process_open(process, "exe", O_RDONLY), path, MAX_FUNCTIONS);
    image->code_start = find_code(image, path);
    if (!image->file.symbols || !image->code_start ||
        !elf_symbols_find(image->file.symbols, image->file.managed.offset))
        image->lack = explain_lack(image);
    return image;
}

void aot_image_destroy(struct aot_image *image)
{
    if (!image)
        return;
    symbol_file_deinit(&image->file);
    free(image->lack);
    map_deinit(&image->met);
    map_deinit(&image->type_numbers);
    method_table_deinit(&image->types);
    interner_deinit(&image->modules);
    buffer_deinit(&image->symbol);
    free(image);
}

const char *aot_image_lack(const struct aot_image *image)
{
    return image ? image->lack : NULL;
}

void aot_image_meet(struct aot_image *image, const struct event_stack *stack,
                    void (*met)(void *context, const struct code_range *code), void *context)
{
    const struct elf_section *managed = &image->file.managed;
    for (uint32_t i = 0; i < stack->depth && !image->lack; i++) {
        uint64_t within = stack->frames[i] - (i > 0) - image->code_start; // a call may be the last thing in its method
        uint32_t function =
            within < managed->size ? elf_symbols_find(image->file.symbols, managed->offset + within) : 0;
        image->symbol.size = 0;
        if (!function || (*map_at(&image->met, function))++ ||
            !elf_symbols_put_name(image->file.symbols, function, &image->symbol))
            continue;
        SCOPED(arena) struct arena arena = {0};
        struct elf_section extent = elf_symbols_extent(image->file.symbols, function);
        struct method method = aot_name_method(buffer_text(&image->symbol), image->process->name, &arena);
        met(context,
            &(struct code_range){image->code_start + (extent.offset - managed->offset), extent.size,
                                 image->code_start + interner_add_text(&image->modules, method.module), method});
    }
}

static struct method name_type(struct aot_image *image, uint64_t address, struct arena *arena)
{
    struct buffer *symbol = &image->symbol;
    symbol->size = 0;
    if (!image->lack && elf_symbols_put_label(image->file.symbols, address, AOT_TYPE_PREFIX, symbol))
        return aot_name_type(buffer_text(symbol), image->process->name, arena);
    bool holds_statics =
        !image->lack && elf_symbols_put_label(image->file.symbols, address, AOT_STATICS_PREFIX, symbol);
    return (struct method){METHOD_MANAGED, "", holds_statics ? "(static fields)" : "", "", ""};
}

struct method aot_image_type(struct aot_image *image, uint64_t method_table)
{
    uint64_t *number = map_at(&image->type_numbers, method_table);
    SCOPED(arena) struct arena arena = {0};
    if (!*number)
        *number = method_table_add(
            &image->types, name_type(image, method_table - image->code_start + image->file.managed.address, &arena));
    return method_table_get(&image->types, (uint32_t)*number);
}
