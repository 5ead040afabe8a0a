#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_session.h"
#include "net/url.h"

enum { TEXT_ROWS = 20, PAGE_ROWS = 500 };

struct list_args {
    struct hub_args hub;
    struct show_args show;
    const char *service, *version, *schedule, *agent, *from, *to;
    bool marked;
    int64_t top;
};

#define FIELD(name) offsetof(struct list_args, name)

static const struct option_spec options[] = {
    {"service", 0, OPTION_TEXT, FIELD(service), "NAME", "only those of this service"},
    {"service-version", 0, OPTION_TEXT, FIELD(version), "VERSION", "of this version"},
    {"schedule", 0, OPTION_TEXT, FIELD(schedule), "NAME", "of this schedule"},
    {"agent", 0, OPTION_TEXT, FIELD(agent), "NAME", "from this agent"},
    {"from", 0, OPTION_TEXT, FIELD(from), "TIME", "since a time, a date, or a duration ago: 7d"},
    {"to", 0, OPTION_TEXT, FIELD(to), "TIME", "until then"},
    {"marked", 0, OPTION_FLAG, FIELD(marked), NULL, "with a regression or a new finding"},
    {"top", 0, OPTION_INTEGER, FIELD(top), "N", "the newest N (20 as text, and otherwise all)", .min = 1,
     .max = INT32_MAX},
    {0},
};

static void put_parameter(struct buffer *path, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(path, "&%s=", name);
    url_put_encoded(path, value);
}

static char *page_path(const struct list_args *args, size_t limit, const char *after)
{
    struct buffer path = {0};
    buffer_printf(&path, "/profiles?limit=%zu", limit);
    put_parameter(&path, "service", args->service);
    put_parameter(&path, "version", args->version);
    put_parameter(&path, "schedule", args->schedule);
    put_parameter(&path, "agent", args->agent);
    put_parameter(&path, "from", args->from);
    put_parameter(&path, "to", args->to);
    put_parameter(&path, "marked", args->marked ? "true" : NULL);
    put_parameter(&path, "after", after);
    return buffer_detach(&path);
}

static struct error *run(void *arguments, struct invocation *call)
{
    (void)call;
    const struct list_args *args = arguments;
    SCOPED(hub_session) struct hub_session session = {0};
    TRY(hub_session_init(&session, &args->hub));
    AUTO(report) struct report *report = report_create("profiles", NULL);
    struct table *table = hub_add_profile_table(report);
    size_t wanted = args->top ? (size_t)args->top : args->show.format == SHOW_TEXT ? TEXT_ROWS : SIZE_MAX;
    AUTO_FREE char *after = NULL;
    do {
        AUTO_FREE char *path = page_path(args, MIN_OF(wanted - table->row_count, PAGE_ROWS), after);
        AUTO(json_tree) struct json_tree *page = NULL;
        TRY(hub_client_ask(session.client, "GET", path, NULL, &page));
        const struct json_node *first = json_first(json_member(&page->root, "profiles"));
        const struct json_node *next = json_member(&page->root, "next");
        for (const struct json_node *profile = first; profile; profile = profile->next)
            hub_add_row(table, profile, args->show.format);
        free(after);
        after = first && next && next->type != JSON_NULL && next->text ? xstrdup(next->text) : NULL;
    } while (after && table->row_count < wanted);

    TRY(show_report(report, &args->show));
    if (after && !args->top)
        console_note("these are the newest %d; --top N shows more", TEXT_ROWS);
    if (!table->row_count && args->show.format == SHOW_TEXT)
        console_line("No profiles were found");
    return NULL;
}

const struct command hub_list_command = {
    .name = "list",
    .summary = "list the stored profiles, newest first",
    .groups =
        (const struct option_group[]){
            {"Which", options}, HUB_GROUPS(FIELD(hub)), {"Output", show_options, FIELD(show)}, {0}},
    .args_size = sizeof(struct list_args),
    .defaults = &(const struct list_args){.show.is_listing = true},
    .run = run,
};
