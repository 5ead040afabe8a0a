#include "analysis/breakdown.h"

#include <math.h>

#include "model/framework.h"

void breakdown_deinit(struct breakdown *breakdown)
{
    interner_deinit(&breakdown->texts);
    tally_deinit(&breakdown->tally);
}

void breakdown_add(struct breakdown *breakdown, const char *first, const char *second, const struct profile_row *row)
{
    uint32_t first_id = interner_add_text(&breakdown->texts, first);
    tally_add(&breakdown->tally, map_pair(first_id, interner_add_text(&breakdown->texts, second)), row->weight,
              row->count);
}

enum { MOST_COLUMNS = 5 };

// Returns how many columns the weight takes.
static size_t describe_weight(const struct profile *profile, struct column *columns)
{
    const char *samples = profile->is_sampled ? "samples" : NULL;
    size_t count = 0;
    columns[count++] = (struct column){"percent", "Share", UNIT_PERCENT, ROLE_RATIO, samples};
    if (profile->unit == UNIT_MS)
        columns[count++] = (struct column){"time_ms", "Time", UNIT_MS, ROLE_ADDITIVE, samples};
    else if (profile->unit == UNIT_BYTES)
        columns[count++] = (struct column){"bytes", "Bytes", UNIT_BYTES, ROLE_ADDITIVE, samples};
    columns[count++] =
        (struct column){samples ? samples : "count", samples ? NULL : "Count", UNIT_COUNT, ROLE_ADDITIVE};
    return count;
}

static struct value *fill_weight(const struct profile *profile, const struct tally_entry *entry, struct value *row)
{
    *row++ = value_percent(entry->weight, profile->total);
    if (profile->unit != UNIT_COUNT)
        *row++ = value_number(profile->unit == UNIT_BYTES ? round(entry->weight) : entry->weight);
    *row++ = value_integer((int64_t)entry->count);
    return row;
}

struct table *breakdown_add_table(struct breakdown *breakdown, const struct profile *profile,
                                  const struct breakdown_layout *layout, struct report *report)
{
    struct column columns[MOST_COLUMNS];
    size_t count = describe_weight(profile, columns);
    columns[count++] = layout->first;
    columns[count] = layout->second;
    struct table *table =
        report_add_table(report, layout->name, layout->title, columns, count + (layout->second.key != NULL));
    tally_sort(&breakdown->tally);
    array_each (entry, &breakdown->tally.entries) {
        struct value row[MOST_COLUMNS], *texts = fill_weight(profile, entry, row);
        texts[0] = value_text(interner_text(&breakdown->texts, (uint32_t)(entry->key >> 32)));
        texts[1] = value_text(interner_text(&breakdown->texts, (uint32_t)entry->key));
        table_add_row(table, row);
    }
    return table;
}

void breakdown_put_site(const struct profile *profile, uint32_t stack, struct buffer *site, struct buffer *called)
{
    uint32_t users = profile_innermost_users(profile, stack), callee = stack;
    site->size = called->size = 0;
    profile_put_name(profile, stack_table_node(&profile->stacks, users).frame, false, site);
    if (users == stack)
        return;
    while (stack_table_node(&profile->stacks, callee).caller != users)
        callee = stack_table_node(&profile->stacks, callee).caller;
    profile_put_name(profile, stack_table_node(&profile->stacks, callee).frame, true, called);
}

void breakdown_add_threads(const struct stack_view *view, struct report *report)
{
    const struct profile *profile = &view->profile;
    SCOPED(tally) struct tally threads = {0};
    array_each (row, &profile->rows)
        tally_add(&threads, profile_facets(profile, row).thread, row->weight, row->count);
    tally_sort(&threads);

    struct column columns[MOST_COLUMNS];
    size_t count = describe_weight(profile, columns);
    columns[count++] = (struct column){"thread", "Thread", UNIT_ID, ROLE_KEY};
    columns[count++] = (struct column){"name", "Name", UNIT_TEXT};
    struct table *table = report_add_table(report, "threads", view->options->brief ? NULL : "Threads", columns, count);
    array_each (thread, &threads.entries) {
        struct value row[MOST_COLUMNS], *rest = fill_weight(profile, thread, row);
        rest[0] = value_integer((int64_t)thread->key);
        rest[1] = value_text(recording_thread_name(&view->trace->recording, thread->key));
        table_add_row(table, row);
    }
}
