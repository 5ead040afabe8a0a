#include "analysis/state/state_view.h"

#include <inttypes.h>

#include "analysis/heap/type_names.h"
#include "base/json.h"
#include "base/text.h"
#include "model/csharp_name.h"

void *state_view_create(const struct process_state *state, const struct view_options *options)
{
    struct state_view *view = NEW(struct state_view);
    *view = (struct state_view){state, options};
    return view;
}

void state_view_destroy(void *context)
{
    arena_deinit(&((struct state_view *)context)->arena);
    free(context);
}

void state_view_add_facts(struct state_view *view, struct report *report)
{
    const struct process_facts *facts = &view->state->facts;
    report_add_field(report, "app", "App", UNIT_TEXT, value_text(*facts->app ? facts->app : NULL));
    report_add_field(report, "pid", "Process", UNIT_ID, value_integer(facts->pid));
    report_add_field(report, "runtime", "Runtime", UNIT_TEXT,
                     value_text(*facts->runtime_version ? facts->runtime_version : NULL));
    if (facts->is_live)
        report_add_field(report, "pause_ms", NULL, UNIT_MS, value_ms(facts->pause_ns));
}

struct report *state_view_report(struct state_view *view, const char *name, const char *title, bool is_section)
{
    struct report *report = report_create(name, title);
    if (!is_section)
        state_view_add_facts(view, report);
    array_each (notice, &view->state->notices)
        report_warn(report, notice->code, "%s", notice->message);
    return report;
}

const char *state_method_name(struct state_view *view, struct method method)
{
    if (view->options->raw_names || !*method.type)
        return arena_printf(&view->arena, "%s%s%s%s", method.type, *method.type ? "." : "", method.name,
                            method.signature);
    SCOPED(buffer) struct buffer type = {0}, name = {0};
    csharp_name(method, &type, &name);
    return arena_printf(&view->arena, "%s.%s", buffer_text(&type), buffer_text(&name));
}

const char *state_site_name(struct state_view *view, const struct process_thread *thread)
{
    const struct stack_frame *site = thread ? process_thread_site(thread) : NULL;
    return site ? state_method_name(view, site->method) : NULL;
}

const char *state_thread_name(struct state_view *view, const struct process_thread *thread)
{
    if (!thread)
        return NULL;
    return arena_printf(&view->arena, *thread->name ? "%u (%s)" : "%u%s", thread->os_id, thread->name);
}

const char *state_lock_name(struct state_view *view, const struct process_lock *lock)
{
    if (!lock)
        return NULL;
    SCOPED(buffer) struct buffer name = {0};
    const char *dot = strrchr(lock->field, '.');
    AUTO_FREE char *type = dot ? xstrndup(lock->field, (size_t)(dot - lock->field)) : xstrdup(lock->type);
    heap_put_type_name(&name, type, SPELL_SHORT);
    return dot ? arena_printf(&view->arena, "static %s%s", buffer_text(&name), dot)
               : arena_printf(&view->arena, "%s 0x%" PRIx64, buffer_text(&name), lock->object);
}

void name_chain_deinit(struct name_chain *chain)
{
    array_deinit(&chain->names);
    buffer_deinit(&chain->json);
    buffer_deinit(&chain->path);
}

// A call into native code is on the stack as the runtime's frame, and again as the stub that makes it.
void name_chain_add_frames(struct name_chain *chain, struct state_view *view, const struct stack_frame *frames,
                           size_t count)
{
    const struct stack_frame *last = NULL;
    for (const struct stack_frame *frame = frames; frame < frames + count; frame++) {
        bool is_repeated = last && last->runtime_frame && last->method_desc == frame->method_desc;
        if (!*frame->method.name || (!view->options->raw_names && text_starts_with(frame->method.name, "IL_STUB")))
            continue;
        if (!is_repeated)
            *array_push(&chain->names) = state_method_name(view, frame->method);
        last = frame;
    }
}

void name_chain_spell(struct name_chain *chain)
{
    struct json json = {&chain->json};
    json_open(&json, '[');
    array_each (name, &chain->names)
        json_string(&json, *name);
    json_close(&json, ']');
    for (size_t i = chain->names.count; i--;)
        buffer_printf(&chain->path, "%s%s", chain->names.items[i], i ? PATH_SEPARATOR : "");
}
