#include <limits.h>

#include "cli/commands.h"
#include "cli/show.h"
#include "model/known_counters.h"

struct list_args {
    struct show_args show;
    const char *version;
};

static const struct option_spec options[] = {
    {"runtime-version", 'r', OPTION_TEXT, offsetof(struct list_args, version), "VERSION",
     "only the counters that this version of .NET has, such as 8.0"},
    {0},
};

static struct error *run(void *arguments, struct invocation *call)
{
    static const struct column columns[] = {
        {"provider", "Provider", UNIT_TEXT, ROLE_KEY},
        {"name", "Counter", UNIT_TEXT, ROLE_KEY},
        {"unit", "Unit"},
        {"since", "From .NET", UNIT_ID},
        {"description", "Meaning"},
        {"kind", NULL},
    };
    (void)call;
    const struct list_args *args = arguments;
    long version = args->version ? strtol(args->version, NULL, 10) : LONG_MAX;
    if (version < 3)
        return error_hint(error_create(ERROR_INPUT, "'%s' is not a version of .NET with counters", args->version),
                          "give 3.1 or later, as in --runtime-version 8.0");

    AUTO(report) struct report *report = report_create("known-counters", NULL);
    struct table *table = report_add_table(report, "counters", "", columns, COUNT_OF(columns));
    for (const struct known_counter *counter = known_counters; counter->name; counter++)
        if (counter->since <= version)
            TABLE_ADD(table, value_text(counter->provider), value_text(counter->name), value_text(counter->unit),
                      value_integer(counter->since), value_text(counter->description),
                      value_text(known_counter_is_instrument(counter) ? "Meter" : "EventCounter"));
    return show_report(report, &args->show);
}

const struct command counters_list_command = {
    .name = "list",
    .summary = "list the counters of .NET and ASP.NET Core",
    .groups = (const struct option_group[]){{"Options", options}, {"Output", show_options}, {0}},
    .args_size = sizeof(struct list_args),
    .defaults = &(const struct list_args){.show.is_listing = true},
    .run = run,
};
