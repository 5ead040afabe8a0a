#include "jobs/page_profile.h"

#include "analysis/heap/type_names.h"
#include "analysis/naming.h"
#include "analysis/page/fit.h"
#include "base/text.h"
#include "model/csharp_name.h"
#include "model/framework.h"
#include "render/bundle.h"

static const char *kind_of_code(struct method method)
{
    if (method.kind == METHOD_MANAGED)
        return method_is_users(method) ? "user" : "framework";
    return method.kind == METHOD_NATIVE ? "native" : method.kind == METHOD_PLAIN ? "plain" : "other";
}

// A heap's frames are types, below the names of roots.
static bool is_type(const char *name)
{
    return *name != '[' && strcspn(name, " ") >= strcspn(name, "<");
}

// A nested type may come without its namespace.
static const char *kind_of_type(const char *name)
{
    if (!is_type(name) || strcspn(name, ".") >= strcspn(name, "<"))
        return "other";
    return text_starts_with(name, "System.") || text_starts_with(name, "Microsoft.") ? "framework" : "user";
}

static void put_frames(struct json *json, const struct profile *profile)
{
    bool is_heap = text_equal(profile->name, "heap");
    SCOPED(buffer) struct buffer full = {0}, brief = {0}, parameters = {0};
    json_key(json, "frames");
    json_open(json, '[');
    for (uint32_t id = 1; id < method_table_limit(&profile->methods); id++) {
        struct method method = method_table_get(&profile->methods, id);
        const char *kind = is_heap ? kind_of_type(method.name) : kind_of_code(method);
        full.size = brief.size = parameters.size = 0;
        profile_put_name(profile, id, false, &full);
        if (is_heap && is_type(method.name))
            heap_put_type_name(&brief, method.name, SPELL_SHORT);
        else
            profile_put_name(profile, id, true, &brief);
        // A dynamic method's signature has addresses, which would keep it apart in a comparison.
        if (profile->has_csharp_names && *method.signature && !strstr(method.signature, "pMT:"))
            csharp_put_parameters(method, &parameters);
        const char *const texts[] = {buffer_text(&full), buffer_text(&brief), buffer_text(&parameters), method.module,
                                     kind};
        json_open(json, '[');
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            bundle_put_value(json, value_text(texts[i]));
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void put_stacks(struct json *json, const struct profile *profile)
{
    json_key(json, "stacks");
    json_open(json, '[');
    array_each (node, &profile->stacks.nodes) {
        json_integer(json, node->caller);
        json_integer(json, node->frame - 1);
    }
    json_close(json, ']');
}

struct cell {
    uint32_t stack;
    struct profile_facets facets;
    const struct profile_row *row;
};

static int compare_series(const struct cell *a, const struct cell *b)
{
    int order = COMPARE(a->stack, b->stack);
    order = order ? order : COMPARE(a->facets.thread, b->facets.thread);
    return order ? order : COMPARE(a->facets.label, b->facets.label);
}

static int compare_cells(const void *left, const void *right)
{
    const struct cell *a = left, *b = right;
    int order = compare_series(a, b);
    return order ? order : COMPARE(a->facets.bucket, b->facets.bucket);
}

// Each series is its stack, thread and label, and then a bucket, a weight and a count for each of its cells.
static void put_series(struct json *json, const struct profile *profile, struct interner *threads)
{
    AUTO_ARRAY ARRAY(struct cell) cells = {0};
    array_each (row, &profile->rows)
        *array_push(&cells) = (struct cell){row->stack, profile_facets(profile, row), row};
    array_sort(&cells, compare_cells);
    json_key(json, "series");
    json_open(json, '[');
    array_each (cell, &cells) {
        if (cell == cells.items || compare_series(cell - 1, cell)) {
            json_open(json, '[');
            json_integer(json, cell->stack);
            json_integer(json, interner_add(threads, &cell->facets.thread, sizeof cell->facets.thread) - 1);
            json_integer(json, cell->facets.label);
        }
        json_integer(json, cell->facets.bucket);
        bundle_put_value(json, value_number(cell->row->weight));
        json_unsigned(json, cell->row->count);
        if (cell + 1 == cells.items + cells.count || compare_series(cell, cell + 1))
            json_close(json, ']');
    }
    json_close(json, ']');
}

static void put_threads(struct json *json, const struct interner *threads, const struct recording *recording)
{
    json_key(json, "threads");
    json_open(json, '[');
    array_each (entry, &threads->entries) {
        uint64_t thread;
        memcpy(&thread, entry->data, sizeof thread);
        const char *name = recording ? recording_thread_name(recording, thread) : NULL;
        json_open(json, '[');
        json_unsigned(json, thread == OTHER_THREADS ? 0 : thread);
        json_string(json, thread == OTHER_THREADS ? "[other threads]" : name ? name : "");
        json_close(json, ']');
    }
    json_close(json, ']');
}

void page_put_profile(struct json *json, const char *key, const struct profile *whole, struct page_clock clock,
                      const struct recording *recording, double denominator)
{
    SCOPED(profile) struct profile profile = {0};
    SCOPED(interner) struct interner threads = {0};
    struct fit_losses losses = profile_fit(whole, clock, &profile);
    json_break(json);
    json_key(json, key);
    json_open(json, '{');
    bundle_put_unit(json, profile.unit);
    bundle_put_flag(json, "is_sampled", profile.is_sampled);
    json_key(json, "denominator");
    json_number(json, denominator);
    put_frames(json, &profile);
    put_stacks(json, &profile);
    put_series(json, &profile, &threads);
    put_threads(json, &threads, recording);

    json_key(json, "labels");
    json_open(json, '[');
    for (uint32_t label = 0; label < interner_limit(&profile.labels); label++)
        bundle_put_value(json, value_text(interner_text(&profile.labels, label)));
    json_close(json, ']');
    json_key(json, "merged");
    AUTO_FREE char *merged =
        xasprintf("{\"stacks\":%zu,\"threads\":%zu,\"names\":%zu}", losses.stacks, losses.threads, losses.labels);
    json_raw(json, merged);
    json_close(json, '}');
}
