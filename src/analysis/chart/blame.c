#include "analysis/chart/blame.h"

#include "analysis/tally.h"
#include "base/text.h"

enum { MOST_CALLERS = 3 };

static struct stack_node node_of(const struct chart *chart, uint32_t stack)
{
    return stack_table_node(&chart->names.stacks, stack);
}

static bool is_managed(const struct chart *chart, uint32_t method)
{
    enum method_kind kind = method_table_get(&chart->names.methods, method).kind;
    return kind == METHOD_MANAGED || kind == METHOD_PLAIN;
}

bool name_is_among(const char *name, const char *const *names)
{
    for (; *names; names++)
        if (text_starts_with(name, *names))
            return true;
    return false;
}

const bool *chart_mark(struct chart *chart, enum reach reach, const char *const *names)
{
    AUTO_FREE bool *named = xcalloc(method_table_limit(&chart->names.methods), sizeof *named);
    for (uint32_t id = 1; id < method_table_limit(&chart->names.methods); id++)
        named[id] = name_is_among(chart->method_names[id], names);

    bool *marks = ARENA_NEW(&chart->arena, bool, stack_table_limit(&chart->names.stacks));
    for (uint32_t stack = 1; stack < stack_table_limit(&chart->names.stacks); stack++) {
        struct stack_node node = node_of(chart, stack);
        bool above = marks[node.caller], here = named[node.frame], is_site = chart->sites[stack] == stack;
        if (reach == REACH_ANYWHERE)
            marks[stack] = above || here;
        else if (reach == REACH_BELOW_SITE)
            marks[stack] = !is_site && (above || here);
        else if (reach == REACH_CALLEE)
            marks[stack] = !is_site && (node.caller && chart->sites[node.caller] == node.caller ? here : above);
        else
            marks[stack] = is_managed(chart, node.frame) ? here : above;
    }
    return marks;
}

const char *chart_site(const struct chart *chart, uint32_t stack)
{
    return chart->sites[stack] ? chart->method_names[node_of(chart, chart->sites[stack]).frame] : NULL;
}

bool sieve_keeps(const struct sieve *sieve, const struct chart *chart, const struct clue *clue)
{
    return (!sieve->with || sieve->with[clue->stack]) && (!sieve->also || sieve->also[clue->stack]) &&
           (!sieve->without || !sieve->without[clue->stack]) &&
           (!sieve->method || sieve->method == chart_site(chart, clue->stack)) &&
           (!sieve->thread || sieve->thread == clue->thread) && (!sieve->keeps || sieve->keeps(chart, clue));
}

// Tallies here have the chart's interned text as their keys.
static uint64_t key_of(const struct chart *chart, const char *text)
{
    return interner_find(&chart->text, text, strlen(text));
}

static struct tally_entry ranked(struct tally *tally, size_t rank)
{
    tally_sort(tally);
    return rank < tally->entries.count ? tally->entries.items[rank] : (struct tally_entry){0};
}

static const char *text_of(const struct chart *chart, struct tally_entry entry)
{
    return entry.key ? interner_text(&chart->text, (uint32_t)entry.key) : NULL;
}

// The managed method that the site of `stack` called, or 0.
static uint32_t find_callee(const struct chart *chart, uint32_t stack)
{
    uint32_t callee = 0;
    for (uint32_t site = chart->sites[stack]; site && stack != site; stack = node_of(chart, stack).caller)
        if (is_managed(chart, node_of(chart, stack).frame))
            callee = node_of(chart, stack).frame;
    return callee;
}

static const char *describe_callers(struct chart *chart, uint32_t site)
{
    SCOPED(buffer) struct buffer text = {0};
    for (int shown = 0; site && shown < MOST_CALLERS;) {
        const char *inner = chart_site(chart, site);
        site = chart->sites[node_of(chart, site).caller];
        if (site && chart_site(chart, site) != inner)
            buffer_printf(&text, "%s%s", shown++ ? " <- " : "", chart_site(chart, site));
    }
    return text.size ? arena_strdup(&chart->arena, buffer_text(&text)) : NULL;
}

static void add_details(struct chart *chart, const struct clues *clues, const struct sieve *sieve, struct blame *blame)
{
    SCOPED(tally) struct tally sites = {0}, callees = {0}, labels = {0};
    array_each (clue, clues) {
        if (!sieve_keeps(sieve, chart, clue))
            continue;
        uint32_t callee = find_callee(chart, clue->stack);
        tally_add(&sites, chart->sites[clue->stack], clue->weight, clue->count);
        if (callee)
            tally_add(&callees, callee, clue->weight, clue->count);
        else
            blame->self_weight += clue->weight;
        if (*clue->label)
            tally_add(&labels, key_of(chart, clue->label), clue->weight, clue->count);
    }
    blame->callers = describe_callers(chart, (uint32_t)ranked(&sites, 0).key);
    blame->label = text_of(chart, ranked(&labels, 0));
    blame->label_weight = ranked(&labels, 0).weight;
    array_each (clue, clues)
        if (!blame->message && clue->label == blame->label && *clue->message && sieve_keeps(sieve, chart, clue))
            blame->message = clue->message;

    uint32_t callee = (uint32_t)ranked(&callees, 0).key;
    blame->callee = callee ? chart->method_names[callee] : NULL;
    array_each (entry, &callees.entries)
        if (text_equal(method_table_get(&chart->names.methods, (uint32_t)entry->key).type,
                       method_table_get(&chart->names.methods, callee).type))
            blame->library_weight += entry->weight;
}

struct blame chart_blame(struct chart *chart, enum evidence kind, struct sieve sieve)
{
    struct blame blame = {0};
    SCOPED(tally) struct tally methods = {0};
    array_each (clue, &chart->evidence[kind]) {
        if (!sieve_keeps(&sieve, chart, clue))
            continue;
        blame.chosen += clue->weight;
        blame.chosen_count += clue->count;
        const char *site = chart_site(chart, clue->stack);
        if (site)
            tally_add(&methods, key_of(chart, site), clue->weight, clue->count);
    }
    struct tally_entry first = ranked(&methods, 0), second = ranked(&methods, 1);
    blame.method = sieve.method = text_of(chart, first);
    blame.weight = first.weight;
    blame.count = first.count;
    blame.runner_up_weight = second.weight;
    add_details(chart, &chart->evidence[kind], &sieve, &blame);
    return blame;
}
