#include "fleet/hub/shares.h"

#include <math.h>

#include "analysis/naming.h"
#include "base/text.h"
#include "model/framework.h"
#include "model/own_samples.h"

enum { LONGEST_METHOD = 400 };
#define LEAST_SHARE 0.002

struct charge {
    uint32_t name;
    double weight;
};

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct charge *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->name, b->name);
}

static struct method leaf_of(const struct profile *profile, uint32_t stack)
{
    return method_table_get(&profile->methods, stack_table_node(&profile->stacks, stack).frame);
}

static bool is_compiling(const struct profile *profile, uint32_t stack)
{
    for (; stack && leaf_of(profile, stack).kind != METHOD_MANAGED;
         stack = stack_table_node(&profile->stacks, stack).caller)
        if (method_is_label(leaf_of(profile, stack), OWN_FRAME_JIT) ||
            text_equal(leaf_of(profile, stack).module, "libclrjit.so"))
            return true;
    return false;
}

static uint32_t name_of_charged(const struct profile *profile, uint32_t stack, struct interner *names)
{
    if (!method_is_label(leaf_of(profile, stack), OWN_FRAME_GC))
        stack = profile_innermost_users(profile, stack);
    SCOPED(buffer) struct buffer name = {0};
    profile_put_name(profile, stack_table_node(&profile->stacks, stack).frame, false, &name);
    return interner_add(names, buffer_text(&name), MIN_OF(name.size, LONGEST_METHOD));
}

struct shares_facts shares_write(const struct profile *profile, const char *source, double duration_ms,
                                 struct json *json)
{
    SCOPED(interner) struct interner names = {0};
    AUTO_ARRAY ARRAY(struct charge) charges = {0};
    struct shares_facts facts = {0};
    double total = 0;
    array_each (row, &profile->rows) {
        if (!row->stack || row->weight <= 0)
            continue;
        if (is_compiling(profile, row->stack)) {
            facts.jit_portion += row->weight / profile->total;
            continue;
        }
        uint32_t name = name_of_charged(profile, row->stack, &names);
        struct charge *charge = array_at(&charges, name);
        *charge = (struct charge){name, charge->weight + row->weight};
        total += row->weight;
        facts.samples += (double)row->count;
    }
    array_sort(&charges, compare_heaviest_first);

    json_open(json, '{');
    json_text_member(json, "source", source);
    json_number_member(json, "samples", facts.samples);
    json_number_member(json, "rate", total / duration_ms * (profile->unit == UNIT_MS ? 1 : 1000));
    json_key(json, "methods");
    json_open(json, '{');
    for (size_t i = 0; i < MIN_OF(charges.count, SHARES_MOST_METHODS) && charges.items[i].weight > LEAST_SHARE * total;
         i++) {
        json_number_member(json, interner_text(&names, charges.items[i].name),
                           round(1e4 * charges.items[i].weight / total) / 1e4);
    }
    json_close(json, '}');
    json_close(json, '}');
    return facts;
}
