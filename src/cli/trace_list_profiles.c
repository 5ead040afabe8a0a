#include <inttypes.h>

#include "capture/profiles.h"
#include "cli/commands.h"
#include "cli/show.h"

static void put_providers(const struct provider *provider, struct buffer *out)
{
    for (; provider->name; provider++)
        buffer_printf(out, "%s%s:0x%" PRIX64 ":%d", out->size ? "," : "", provider->name, provider->keywords,
                      provider->level);
}

static struct error *run(void *args, struct invocation *call)
{
    static const struct column columns[] = {
        {"name", "Profile", UNIT_TEXT, ROLE_KEY}, {"description", "Records"}, {"providers", NULL}};
    (void)call;
    AUTO(report) struct report *report = report_create("profiles", NULL);
    struct table *table = report_add_table(report, "profiles", "", columns, COUNT_OF(columns));
    for (const struct recording_profile *profile = recording_profiles; profile->name; profile++) {
        SCOPED(buffer) struct buffer providers = {0};
        put_providers(profile->providers, &providers);
        put_providers(profile->stackless, &providers);
        TABLE_ADD(table, value_text(profile->name), value_text(profile->description),
                  value_text(buffer_text(&providers)));
    }
    return show_report(report, args);
}

const struct command trace_list_profiles_command = {
    .name = "list-profiles",
    .summary = "list what --profile can record",
    .groups = (const struct option_group[]){{"Options", show_options}, {0}},
    .args_size = sizeof(struct show_args),
    .defaults = &(const struct show_args){.is_listing = true},
    .run = run,
};
