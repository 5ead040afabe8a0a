#include "analysis/heap/type_names.h"

#include <fnmatch.h>

#include "analysis/heap/tree.h"
#include "base/text.h"
#include "model/framework.h"

// A heap walk names a nested type without the one around it, so these have to be known by their own names.
static const struct {
    const char *name;
    uint8_t traits;
} collection_parts[] = {
    {"Entry", TRAIT_PART},
    {"Slot", TRAIT_PART},
    {"bucket", TRAIT_PART},
    {"Node", TRAIT_PART},
    {"VolatileNode", TRAIT_PART},
    {"LinkedListNode", TRAIT_PART},
    {"SortedInt32KeyNode", TRAIT_PART},
    {"TreeSet", TRAIT_PART},
    {"Tables", TRAIT_PART | TRAIT_OWNS_ARRAYS},
    {"Container", TRAIT_PART | TRAIT_OWNS_ARRAYS},
    {"Segment", TRAIT_PART | TRAIT_OWNS_ARRAYS},
    {"ConcurrentQueueSegment", TRAIT_PART | TRAIT_OWNS_ARRAYS},
    {"WorkStealingQueue", TRAIT_PART | TRAIT_OWNS_ARRAYS},
};

static const char *const root_names[] = {
    [ROOT_STATIC] = "static",
    [ROOT_THREAD_STATIC] = "thread static",
    [ROOT_STRONG_HANDLE] = "[strong handle]",
    [ROOT_PINNING_HANDLE] = "[pinning handle]",
    [ROOT_COM] = "[COM object]",
    [ROOT_OTHER] = "[other root]",
    [ROOT_LOCAL] = "[local variable]",
    [ROOT_PINNING_LOCAL] = "[pinning local variable]",
    [ROOT_FINALIZER] = "[finalizer queue]",
    [ROOT_DEPENDENT] = "[ConditionalWeakTable, key unknown]",
    [ROOT_UNKNOWN] = "[unknown root]",
};

// The innermost type's own name: `Entry` for System.Collections.Generic.Dictionary<K,V>+Entry[]. What the compiler
// generates, such as <>c__DisplayClass3_0, has none.
static const char *take_own_name(const char *name, struct buffer *out)
{
    out->size = 0;
    bool has_ended = false;
    for (int depth = 0; *name; name++) {
        depth += (*name == '<' || *name == '[') - (*name == '>' || *name == ']');
        if (!depth && (*name == '.' || *name == '+')) {
            out->size = 0;
            has_ended = false;
        } else if (depth || has_ended) {
            has_ended = true;
        } else {
            buffer_put_char(out, *name);
        }
    }
    return buffer_text(out);
}

static bool is_framework(const struct heap_type *type)
{
    return !method_is_users((struct method){METHOD_MANAGED, *type->module ? type->module : type->name, "", "", ""});
}

static uint8_t traits_of(const struct heap_type *type, struct buffer *scratch)
{
    const char *own = take_own_name(type->name, scratch);
    uint8_t traits = text_ends_with(type->name, "]") ? TRAIT_ARRAY : 0;
    if (type->root_kind)
        return 0;
    for (size_t i = 0; i < COUNT_OF(collection_parts); i++)
        if (text_equal(collection_parts[i].name, own) && (is_framework(type) || !*type->module))
            return traits | collection_parts[i].traits;
    if (traits)
        return traits;
    if (text_starts_with(type->name, "System.Collections.") || text_equal(own, "ConditionalWeakTable"))
        return TRAIT_COLLECTION | TRAIT_OWNS_ARRAYS;
    return *own && !is_framework(type) ? TRAIT_USERS : 0;
}

uint8_t *heap_type_traits(const struct heap_graph *graph)
{
    SCOPED(buffer) struct buffer scratch = {0};
    uint8_t *traits = xmalloc(graph->type_table.count);
    for (size_t type = 0; type < graph->type_table.count; type++)
        traits[type] = traits_of(&graph->type_table.items[type], &scratch);
    return traits;
}

void heap_put_type_name(struct buffer *out, const char *name, enum spelling spelling)
{
    for (bool keeps = spelling != SPELL_SHORT; *name; keeps = spelling == SPELL_FULL) {
        size_t size = strcspn(name, "<,");
        size += name[size] != '\0';
        const char *dot = keeps ? NULL : memrchr(name, '.', size), *start = dot ? dot + 1 : name;
        name += size;
        buffer_put(out, start, (size_t)(name - start));
    }
}

// The field of an automatic property goes by the property's name.
static void put_field(struct buffer *out, const char *field)
{
    const char *end = *field == '<' ? strstr(field, ">k__BackingField") : NULL;
    if (end)
        buffer_put(out, field + 1, (size_t)(end - field - 1));
    else
        buffer_puts(out, field);
}

// A heap walk does not tell a static's class. It puts the value's type in that place, which would only mislead.
static bool names_its_value(const struct heap_graph *graph, uint32_t root, const char *type)
{
    return !graph->contents.put_field &&
           (graph->origin.all_alive ||
            text_equal(heap_type_of(graph, graph->edges[graph->first_edges[root]])->name, type));
}

void heap_put_root_name(struct buffer *out, const struct heap_graph *graph, uint32_t root, enum spelling spelling)
{
    const struct heap_type *type = heap_type_of(graph, root);
    buffer_puts(out, root_names[type->root_kind]);
    if (!*type->name)
        return;
    buffer_put_char(out, ' ');
    const char *dot = strrchr(type->name, '.');
    AUTO_FREE char *owner = dot ? xstrndup(type->name, (size_t)(dot - type->name)) : NULL;
    if (owner && !names_its_value(graph, root, owner)) {
        heap_put_type_name(out, owner, spelling);
        buffer_put_char(out, '.');
    }
    put_field(out, dot ? dot + 1 : type->name);
}

enum strictness { MATCH_EXACT, MATCH_SHORT, MATCH_OWN, MATCH_PART, MATCH_NONE };

// `glob` is `pattern` with only `*` left special.
static enum strictness match(const char *name, const char *pattern, const char *glob, struct buffer *scratch)
{
    if (text_equal(name, pattern))
        return MATCH_EXACT;
    for (enum spelling spelling = SPELL_FULL; spelling <= SPELL_SHORT; spelling++) {
        scratch->size = 0;
        heap_put_type_name(scratch, name, spelling);
        if (fnmatch(glob, buffer_text(scratch), FNM_CASEFOLD) == 0)
            return MATCH_SHORT;
    }
    if (!text_ends_with(name, "]") && text_same(take_own_name(name, scratch), pattern))
        return MATCH_OWN;
    return strcasestr(name, pattern) ? MATCH_PART : MATCH_NONE;
}

static void warn_of_no_match(const struct heap_graph *graph, const char *pattern, struct report *report)
{
    SCOPED(arena) struct arena names = {0};
    SCOPED(buffer) struct buffer scratch = {0};
    struct suggestion suggestion = {pattern};
    array_each (type, &graph->type_table) {
        if (type->root_kind)
            continue;
        suggestion_offer(&suggestion, type->name);
        suggestion_offer(&suggestion, arena_strdup(&names, take_own_name(type->name, &scratch)));
    }
    if (suggestion.best && *suggestion.best)
        report_warn(report, "no-such-type", "no object has a type like '%s'. Did you mean %s?", pattern,
                    suggestion.best);
    else
        report_warn(report, "no-such-type", "no object has a type like '%s'. The heap view lists the types", pattern);
}

// `int[]` is System.Int32[]. The caller frees the result.
static char *without_keyword(const char *pattern)
{
    static const char *const keywords[][2] = {{"bool", "Boolean"}, {"short", "Int16"}, {"ushort", "UInt16"},
                                              {"int", "Int32"},    {"uint", "UInt32"}, {"long", "Int64"},
                                              {"ulong", "UInt64"}, {"float", "Single"}};
    AUTO_FREE char *element = xstrndup(pattern, strcspn(pattern, "["));
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (text_equal(element, keywords[i][0]))
            return xasprintf("System.%s%s", keywords[i][1], pattern + strlen(element));
    return xstrdup(pattern);
}

uint8_t *heap_match_types(const struct heap_graph *graph, const char *typed, struct report *report)
{
    AUTO_FREE char *pattern = without_keyword(typed);
    SCOPED(buffer) struct buffer glob = {0}, scratch = {0};
    for (const char *at = pattern; *at; at++)
        buffer_printf(&glob, "%s%c", strchr("[?\\", *at) ? "\\" : "", *at);
    uint8_t *matches = bits_create(graph->type_table.count);
    enum strictness best = MATCH_NONE;
    for (uint32_t id = 1; id < graph->type_table.count; id++) {
        const struct heap_type *type = &graph->type_table.items[id];
        enum strictness own = type->root_kind ? MATCH_NONE : match(type->name, pattern, buffer_text(&glob), &scratch);
        if (own < best)
            memset(matches, 0, id / 8 + 1);
        best = MIN_OF(best, own);
        if (own == best)
            bits_set(matches, id);
    }
    if (best != MATCH_NONE)
        return matches;
    free(matches);
    warn_of_no_match(graph, pattern, report);
    return NULL;
}
