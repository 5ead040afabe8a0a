#include "analysis/chart/code.h"

#include "analysis/chart/blame.h"
#include "base/text.h"
#include "decode/code_events.h"
#include "decode/layouts.h"
#include "model/framework.h"
#include "model/payload.h"

// Bits 7 to 9 of MethodFlags are OptimizationTier in the runtime's event manifest.
enum { FLAG_DYNAMIC = 1, TIER_SHIFT = 7, TIER_MASK = 7, TIER_UNKNOWN = 0, TIER_FOR_DEBUGGING = 1, FLAGS_OFFSET = 32 };

struct trace_code {
    ARRAY(struct module_code) modules;
    struct map module_numbers; // id -> index + 1
    struct map seen;           // the starts of methods, which a recording may list twice
    struct interner value_types, names;
    struct buffer scratch;
};

static struct module_code *find_module(struct trace_code *code, uint64_t id)
{
    uint64_t *number = map_at(&code->module_numbers, id);
    if (!*number)
        *number = code->modules.count + 1;
    return array_at(&code->modules, *number - 1);
}

static void take_module(struct trace_code *code, const struct event *event)
{
    code->scratch.size = 0;
    payload_text(event, "ModuleILPath", &code->scratch);
    const char *file = text_basename(buffer_text(&code->scratch));
    if (text_has_extension(file, ".dll") || text_has_extension(file, ".exe"))
        find_module(code, (uint64_t)payload_integer(event, "ModuleID"))->name =
            interner_text(&code->names, interner_add(&code->names, file, strlen(file) - strlen(".dll")));
}

static size_t take_type_name(struct trace_code *code, const char *name)
{
    size_t size = strcspn(name, "[],()&* <");
    interner_add(&code->value_types, name, size);
    return size;
}

// A signature marks its value types. And reference types share one body of generic code, under the name __Canon, so
// any other type argument is a value type.
static void find_value_types(struct trace_code *code, struct method method)
{
    static const char marker[] = "value class ";
    for (const char *at = method.signature; (at = strstr(at, marker));)
        at += strlen(marker) + take_type_name(code, at + strlen(marker));
    const char *arguments = strchr(method.type, '[');
    for (const char *at = arguments; at && !strchr(arguments + 1, '[') && (*at == '[' || *at == ',');)
        at += 1 + take_type_name(code, at + 1);
}

static void take_method(struct trace_code *code, const struct event *event)
{
    struct code_range range;
    if (!code_events_parse_method(event_payload(event), &code->scratch, &range) ||
        (*map_at(&code->seen, range.start))++)
        return;
    find_value_types(code, range.method);
    struct cursor payload = event_payload(event);
    cursor_skip(&payload, FLAGS_OFFSET);
    uint32_t flags = cursor_u32(&payload), tier = flags >> TIER_SHIFT & TIER_MASK;
    struct module_code *module = find_module(code, range.module_id);
    module->has_run = true;
    if (flags & FLAG_DYNAMIC || tier == TIER_UNKNOWN)
        return;
    module->methods++;
    module->unoptimised += tier == TIER_FOR_DEBUGGING;
}

static bool is_module(const struct event_type *type)
{
    return type->known == EVENT_MODULE_LOAD || type->known == EVENT_MODULE_AT_START ||
           type->known == EVENT_MODULE_AT_END;
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return is_module(type) || type->known == EVENT_METHOD_LOAD || type->known == EVENT_METHOD_AT_START ||
           type->known == EVENT_METHOD_AT_END;
}

static void on_event(void *context, const struct event *event)
{
    (is_module(event->type) ? take_module : take_method)(context, event);
}

static void destroy(void *context)
{
    struct trace_code *code = context;
    array_deinit(&code->modules);
    map_deinit(&code->module_numbers);
    map_deinit(&code->seen);
    interner_deinit(&code->value_types);
    interner_deinit(&code->names);
    buffer_deinit(&code->scratch);
    free(code);
}

struct trace_code *trace_code_listen(struct trace *trace)
{
    struct trace_code *code = NEW(struct trace_code);
    trace_listen(trace, &(struct listener){code, wants, on_event, .destroy = destroy});
    return code;
}

// A later listing holds the methods of an earlier one.
static void enter_module(struct chart *chart, struct module_code module)
{
    module.name = chart_intern(chart, module.name);
    array_each (known, &chart->modules) {
        if (known->name == module.name) {
            *known = known->methods < module.methods ? module : *known;
            return;
        }
    }
    *array_push(&chart->modules) = module;
}

void trace_code_enter(const struct trace_code *code, struct chart *chart)
{
    array_each (module, &code->modules) {
        if (!module->name || !module->has_run)
            continue;
        chart->has_database_driver |=
            name_is_among(module->name, NAMES("Microsoft.EntityFrameworkCore", "Microsoft.Data.SqlClient",
                                              "System.Data.SqlClient", "Npgsql", "MySql", "Oracle."));
        if (module->methods && method_is_users((struct method){METHOD_MANAGED, module->name, "", "", ""}))
            enter_module(chart, *module);
    }
    array_each (type, &code->value_types.entries)
        interner_add(&chart->value_types, type->data, type->size);
}
