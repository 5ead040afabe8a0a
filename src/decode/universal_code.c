#include "decode/universal_code.h"

#include "base/text.h"
#include "decode/layouts.h"
#include "model/payload.h"

#define KERNEL_START UINT64_C(0xffff000000000000)

struct universal_code {
    struct trace *trace;
    struct interner modules;
    struct map module_by_mapping;
    struct buffer text;
};

// The runtime's own ids for modules are addresses, and so never this small.
static uint32_t add_module(struct universal_code *code, const char *name)
{
    uint32_t id = interner_add_text(&code->modules, name);
    code_map_add_module(code->trace->code, id, name);
    return id;
}

static void add_range(struct universal_code *code, const struct event *event, enum code_change change, uint32_t module,
                      struct method method)
{
    const uint64_t space_mask = (UINT64_C(1) << SPACE_SHIFT) - 1;
    uint64_t start = (uint64_t)payload_integer(event, "StartAddress");
    uint64_t end = MIN_OF((uint64_t)payload_integer(event, "EndAddress"), start | space_mask);
    uint32_t space = processes_space(&code->trace->processes, event);
    if (start < end && space < UNNAMED_SPACE)
        code_map_add(code->trace->code, change, event->time_ns,
                     &(struct code_range){address_in_space(start, space), end - start, module, method});
}

// The file's name stands for whatever has no symbol, which in the runtime's own libraries is nearly everything.
static void note_mapping(struct universal_code *code, const struct event *event)
{
    payload_text(event, "FileName", &code->text);
    const char *path = buffer_text(&code->text);
    bool is_kernel = (uint64_t)payload_integer(event, "StartAddress") >= KERNEL_START;
    bool is_anonymous = !*path || text_starts_with(path, "/memfd:") || text_starts_with(path, "//anon");
    const char *file = is_kernel ? OWN_FRAME_KERNEL.module : is_anonymous ? "runtime" : text_basename(path);
    uint32_t module = add_module(code, file);
    *map_at(&code->module_by_mapping, (uint64_t)payload_integer(event, "Id")) = module;
    if (is_anonymous && !is_kernel)
        return;
    AUTO_FREE char *label = xasprintf(*file == '[' ? "%s" : "[%s]", file);
    enum method_kind kind = text_has_extension(file, ".dll") ? METHOD_MANAGED : METHOD_NATIVE;
    add_range(code, event, CODE_PRESENT, module, (struct method){kind, "", "", label, ""});
}

// The runtime's perf map spells a method "instance void [Module] Namespace.Type::Name(int32)[Tier]". Cuts such a
// `symbol` up, to spell it as the runtime's events do. The caller frees `*out_signature`.
static bool split_managed(char *symbol, struct method *out, char **out_signature)
{
    char *module_end = strstr(symbol, "] ");
    char *module = module_end ? memrchr(symbol, '[', (size_t)(module_end - symbol)) : NULL;
    while (module && (module == symbol || module[-1] != ' ' || module + 1 == module_end)) { // a returned type's "[]"
        module_end = strstr(module_end + 1, "] ");
        module = module_end ? memrchr(symbol, '[', (size_t)(module_end - symbol)) : NULL;
    }
    char *name = module ? strstr(module_end, "::") : NULL;
    char *parameters = name ? strchr(name, '(') : NULL;
    char *end = parameters ? strrchr(parameters, ')') : NULL;
    if (!end)
        return false;
    *out_signature = xasprintf("%.*s %.*s", (int)(module - symbol), symbol, (int)(end + 1 - parameters), parameters);
    *module_end = *name = *parameters = '\0';
    *out = (struct method){METHOD_MANAGED, module + 1, module_end + 2, name + 2, *out_signature};
    return true;
}

static void note_symbol(struct universal_code *code, const struct event *event)
{
    payload_text(event, "Name", &code->text);
    AUTO_FREE char *symbol = xstrdup(buffer_text(&code->text));
    AUTO_FREE char *signature = NULL;
    uint32_t module = (uint32_t)map_get(&code->module_by_mapping, (uint64_t)payload_integer(event, "MappingId"));
    struct method method = NATIVE_METHOD("", symbol);
    if (text_starts_with(symbol, "stub<"))
        method.name = OWN_FRAME_STUB.name;
    else if (split_managed(symbol, &method, &signature))
        module = add_module(code, method.module);
    else if (text_has_extension(interner_text(&code->modules, module), ".dll"))
        method.kind = METHOD_MANAGED; // from the map of a precompiled file
    method.module = "";
    add_range(code, event, CODE_LOADED, module, method);
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_MAPPING || type->known == EVENT_SYMBOL;
}

static void on_event(void *context, const struct event *event)
{
    struct universal_code *code = context;
    code->text.size = 0;
    (event->type->known == EVENT_MAPPING ? note_mapping : note_symbol)(code, event);
    code->trace->code_version = code_map_version(code->trace->code);
}

static void forget_mappings(void *context)
{
    map_clear(&((struct universal_code *)context)->module_by_mapping);
}

static void destroy(void *context)
{
    struct universal_code *code = context;
    interner_deinit(&code->modules);
    map_deinit(&code->module_by_mapping);
    buffer_deinit(&code->text);
    free(code);
}

void universal_code_listen(struct trace *trace)
{
    struct universal_code *code = NEW(struct universal_code);
    code->trace = trace;
    trace_listen(trace, &(struct listener){code, wants, on_event, .destroy = destroy, .boundary = forget_mappings,
                                           .any_process = true});
}
