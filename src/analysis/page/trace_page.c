#include "analysis/page/trace_page.h"

#include "analysis/stack_view.h"

static const struct view *const everything[] = {
    &cpu_view,        &wall_view,       &alloc_view,    &contention_view, &waits_view,
    &exceptions_view, &requests_view,   &database_view, &gc_view,         &memory_view,
    &jit_view,        &threadpool_view, &counters_view, &events_view,     NULL,
};

static void add_panel(struct trace_page *page, const struct view *view)
{
    *array_push(&page->panels) = (struct panel){view, view->start(page->trace, &page->options)};
}

static bool wants_nothing(void *context, const struct event_type *type)
{
    (void)context, (void)type;
    return false;
}

static void note_join(void *context)
{
    struct trace_page *page = context;
    *array_push(&page->joins_ns) = page->trace->end_ns;
}

static void *start(struct trace *trace, const struct view_options *options)
{
    struct trace_page *page = NEW(struct trace_page);
    *page = (struct trace_page){trace, *options};
    add_panel(page, &info_view);
    for (const struct view *const *view = everything; options->page_of == &overview && *view; view++)
        add_panel(page, *view);
    if (options->page_of == &gc_and_alloc_view) {
        add_panel(page, &gc_view);
        add_panel(page, &alloc_view);
    } else if (options->page_of != &overview && options->page_of != &info_view) {
        add_panel(page, options->page_of);
    }
    page->gatherer = tracks_create(trace, &page->options);
    trace_listen(trace, &(struct listener){page, wants_nothing, .boundary = note_join});
    return page;
}

static void destroy(void *state)
{
    struct trace_page *page = state;
    array_each (panel, &page->panels) {
        report_destroy(panel->report);
        panel->view->destroy(panel->state);
    }
    array_deinit(&page->panels);
    array_deinit(&page->joins_ns);
    tracks_destroy(page->gatherer);
    free(page);
}

static struct error *check(void *state)
{
    array_each (panel, &((struct trace_page *)state)->panels)
        TRY(panel->view->check ? panel->view->check(panel->state) : NULL);
    return NULL;
}

// Each profile has widened its buckets by itself, so the page takes the widest.
static struct page_clock settle_clock(const struct trace_page *page)
{
    struct stretch range = page->trace->selection.range;
    struct page_clock clock = {MAX_OF(range.start_ns, 0), PAGE_FIRST_BUCKET_NS,
                               MIN_OF(trace_live_end_ns(page->trace), range.end_ns)};
    if (page->trace->imported.is_timeless || clock.end_ns <= clock.origin_ns)
        return (struct page_clock){0};
    if (page->options.interval_ns) // which the stacks then have for their buckets, and the tracks do not
        return (struct page_clock){0};
    array_each (panel, &page->panels)
        clock.bucket_ns = MAX_OF(clock.bucket_ns, panel->profile ? panel->profile->bucket_ns : 0);
    for (enum track track = 0; track < TRACK_COUNT; track++)
        clock.bucket_ns = MAX_OF(clock.bucket_ns, page->tracks[track].bucket_ns);
    while ((clock.end_ns - clock.origin_ns) / clock.bucket_ns >= PAGE_BUCKETS)
        clock.bucket_ns *= 2;
    clock.buckets = (uint32_t)((clock.end_ns - clock.origin_ns - 1) / clock.bucket_ns + 1);
    return clock;
}

// "None happened" is worth a panel, and "not recorded" a word. Nor are a speedscope file's stacks shown twice.
static bool is_worth_showing(const struct trace_page *page, const struct panel *panel)
{
    if (page->options.page_of != &overview)
        return true;
    const struct imported_facts *imported = &page->trace->imported;
    if (imported->format && (panel->view == &events_view || (imported->is_foreign && panel->view == &wall_view)))
        return false;
    return !report_is_not_recorded(panel->report) && !report_find_warning(panel->report, "no-counters");
}

static struct report *finish(void *state)
{
    struct trace_page *page = state;
    SCOPED(buffer) struct buffer absent = {0};
    array_each (panel, &page->panels) {
        panel->report = view_finish(panel->view, panel->state);
        if (panel->view->features & VIEW_STACKS)
            panel->profile = &((struct stack_view *)panel->state)->profile;
        if (is_worth_showing(page, panel))
            continue;
        if (report_is_not_recorded(panel->report))
            buffer_printf(&absent, "%s%s", absent.size ? ", " : "", panel->view->name);
        report_destroy(STEAL(panel->report));
    }
    page->tracks = tracks_finish(page->gatherer);
    page->clock = settle_clock(page);
    struct report *info = STEAL(page->panels.items[0].report);
    report_add_field(info, "not_recorded", "Not recorded", UNIT_TEXT,
                     value_text(absent.size ? buffer_text(&absent) : NULL));
    return info;
}

const struct view trace_page_view = {"page", NULL, 0, start, finish, check, destroy};
