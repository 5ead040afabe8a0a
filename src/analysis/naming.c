#include "analysis/naming.h"

#include "base/text.h"
#include "model/csharp_name.h"

#define OVERLOADED UINT64_MAX

struct namer {
    struct trace *trace;
    struct profile *profile;
    struct method_table raw;   // every method that a location stands for
    uint32_t *raw_by_location; // ids in `raw`
    struct method_table spelled;
    uint32_t *spelled_by_raw; // ids in `spelled`, or NULL for raw names
    uint32_t *final_by_raw;   // ids in the profile, or 0 so far
    uint32_t *final_stacks;   // by the trace's stack, or 0 so far
    struct frame_list unnamed;
};

// The state machine of an async method has no trace of that method's signature. It gets the signature of the one method
// of its name, and so its identity. Among overloads it stands apart.
static void spell_as_csharp(struct namer *namer)
{
    uint32_t limit = method_table_limit(&namer->raw);
    AUTO_FREE bool *is_body = xcalloc(limit, sizeof *is_body);
    SCOPED(map) struct map namesakes = {0}; // a method without its signature -> the raw method that has one
    SCOPED(buffer) struct buffer type = {0}, name = {0};
    namer->spelled_by_raw = xcalloc(limit, sizeof *namer->spelled_by_raw);
    for (uint32_t id = 1; id < limit; id++) {
        struct method method = method_table_get(&namer->raw, id);
        if (method.kind == METHOD_MANAGED) {
            type.size = name.size = 0;
            is_body[id] = csharp_name(method, &type, &name);
            method = (struct method){method.kind, method.module, buffer_text(&type), buffer_text(&name), ""};
        }
        namer->spelled_by_raw[id] = method_table_add(&namer->spelled, method);
        uint64_t *namesake = map_at(&namesakes, namer->spelled_by_raw[id]);
        if (!is_body[id])
            *namesake = *namesake ? OVERLOADED : id;
    }
    for (uint32_t id = 1; id < limit; id++) {
        uint64_t signer = is_body[id] ? map_get(&namesakes, namer->spelled_by_raw[id]) : id;
        if (!signer || signer == OVERLOADED)
            continue;
        struct method method = method_table_get(&namer->spelled, namer->spelled_by_raw[id]);
        method.signature = method_table_get(&namer->raw, (uint32_t)signer).signature;
        namer->spelled_by_raw[id] = method_table_add(&namer->spelled, method);
    }
}

struct namer *namer_create(struct trace *trace, bool raw_names, struct profile *profile)
{
    struct namer *namer = NEW(struct namer);
    namer->trace = trace;
    namer->profile = profile;
    namer->raw_by_location = xcalloc(code_map_limit(trace->code), sizeof *namer->raw_by_location);
    for (uint32_t location = 1; location < code_map_limit(trace->code); location++)
        namer->raw_by_location[location] = method_table_add(&namer->raw, code_map_resolve(trace->code, location));
    namer->final_by_raw = xcalloc(method_table_limit(&namer->raw), sizeof *namer->final_by_raw);
    namer->final_stacks = xcalloc(stack_table_limit(&trace->stacks), sizeof *namer->final_stacks);
    profile->has_csharp_names = !raw_names;
    if (!raw_names)
        spell_as_csharp(namer);
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    method_table_deinit(&namer->raw);
    free(namer->raw_by_location);
    method_table_deinit(&namer->spelled);
    free(namer->spelled_by_raw);
    free(namer->final_by_raw);
    free(namer->final_stacks);
    array_deinit(&namer->unnamed);
    free(namer);
}

static uint32_t final_method(struct namer *namer, uint32_t location)
{
    uint32_t raw = namer->raw_by_location[location];
    if (!namer->final_by_raw[raw])
        namer->final_by_raw[raw] =
            method_table_add(&namer->profile->methods,
                             namer->spelled_by_raw ? method_table_get(&namer->spelled, namer->spelled_by_raw[raw])
                                                   : method_table_get(&namer->raw, raw));
    return namer->final_by_raw[raw];
}

uint32_t namer_stack(struct namer *namer, uint32_t trace_stack)
{
    struct profile *profile = namer->profile;
    if (!trace_stack)
        return stack_table_push(&profile->stacks, 0,
                                method_table_add(&profile->methods, MARKER_METHOD(MARKER_NO_STACK)));

    const struct stack_table *stacks = &namer->trace->stacks;
    uint32_t stack = trace_stack;
    for (; stack && !namer->final_stacks[stack]; stack = stack_table_node(stacks, stack).caller)
        *array_push(&namer->unnamed) = stack;
    for (uint32_t named = namer->final_stacks[stack]; namer->unnamed.count;) {
        stack = namer->unnamed.items[--namer->unnamed.count];
        named = stack_table_push(&profile->stacks, named, final_method(namer, stack_table_node(stacks, stack).frame));
        namer->final_stacks[stack] = named;
    }
    return namer->final_stacks[trace_stack];
}

struct method namer_leaf(const struct namer *namer, uint32_t trace_stack)
{
    uint32_t location = stack_table_node(&namer->trace->stacks, trace_stack).frame;
    return method_table_get(&namer->raw, namer->raw_by_location[location]);
}

uint32_t namer_trim(const struct namer *namer, uint32_t trace_stack, bool (*is_noise)(struct method method))
{
    const struct stack_table *stacks = &namer->trace->stacks;
    while (trace_stack && stack_table_node(stacks, trace_stack).caller && is_noise(namer_leaf(namer, trace_stack)))
        trace_stack = stack_table_node(stacks, trace_stack).caller;
    return trace_stack;
}

void profile_put_name(const struct profile *profile, uint32_t id, bool is_short, struct buffer *out)
{
    struct method method = method_table_get(&profile->methods, id);
    size_t namespace_length = csharp_namespace_length(method.type), start = out->size;
    if (is_short && namespace_length)
        method.type += namespace_length + 1;
    if (!profile->has_csharp_names) {
        method_put_raw_name(method, out);
        return;
    }
    buffer_puts(out, method.type);
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == '+')
            out->data[i] = '.';
    buffer_puts(out, *method.type ? "." : "");
    buffer_puts(out, method.name);
}
