#include "jobs/page_diff.h"

#include "analysis/page/heap_page.h"
#include "analysis/stack_view.h"
#include "base/text.h"
#include "jobs/page_profile.h"
#include "render/bundle.h"
#include "render/html.h"

struct diff_page {
    ARRAY(struct buffer) pairs; // JSON: keys with their values, for each pair's panel
    bool is_redacted;
};

static const struct profile *profile_of(const struct analysis *analysis)
{
    if (analysis->view->features & VIEW_STACKS)
        return &((const struct stack_view *)analysis->state)->profile;
    return analysis->view == &heap_types_view ? heap_page_profile(analysis->state) : NULL;
}

static void add_pair(void *context, const struct analysis *const analyses[2], const struct diff_side sides[2])
{
    static const char *const names[] = {"before", "after"}, *const profiles[] = {"baseline", "profile"};
    struct json json = {array_push(&((struct diff_page *)context)->pairs)};
    for (int side = 0; side < 2; side++) {
        const struct profile *profile = profile_of(analyses[side]);
        bundle_put_text(&json, names[side], text_basename(sides[side].name));
        if (profile)
            page_put_profile(&json, profiles[side], profile, (struct page_clock){0}, NULL, sides[side].denominator);
    }
}

struct diff_page *diff_page_create(struct compare_options *options)
{
    struct diff_page *page = NEW(struct diff_page);
    page->is_redacted = options->view_options.redact;
    options->compared = add_pair;
    options->context = page;
    return page;
}

void diff_page_destroy(struct diff_page *page)
{
    if (!page)
        return;
    array_each (pair, &page->pairs)
        buffer_deinit(pair);
    array_deinit(&page->pairs);
    free(page);
}

static void put_panel(struct json *json, const struct report *report, struct buffer *pair)
{
    json_open(json, '{');
    bundle_put_report(json, report, BUNDLE_TITLED_TABLES);
    if (pair)
        json_raw(json, buffer_text(pair));
    json_close(json, '}');
}

// Folders have a section for each pair.
static void write_bundle(struct diff_page *page, const struct report *diff, struct buffer *out)
{
    struct json json = {out};
    bool is_of_folders = report_find_table(diff, "pairs");
    bundle_open(&json, "Comparison");
    bundle_put_flag(&json, "is_redacted", page->is_redacted);
    json_key(&json, "panels");
    json_open(&json, '[');
    put_panel(&json, diff, is_of_folders ? NULL : page->pairs.items);
    for (size_t i = 0; i < diff->sections.count; i++)
        put_panel(&json, diff->sections.items[i], is_of_folders ? &page->pairs.items[i] : NULL);
    json_close(&json, ']');
    json_close(&json, '}');
}

void diff_page_write(struct diff_page *page, const struct report *diff, struct output *out)
{
    SCOPED(buffer) struct buffer bundle = {0};
    write_bundle(page, diff, &bundle);
    render_page(buffer_text(&bundle), out);
}
