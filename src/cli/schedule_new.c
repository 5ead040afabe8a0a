#include "base/text.h"
#include "base/units.h"
#include "capture/profiles.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_session.h"
#include "fleet/agent/assignment.h"

enum { NAME, TARGET, KIND, EVERY, SECONDS, OPERANDS };

struct new_args {
    struct hub_args hub;
    const char *agent, *profile;
    int64_t sample;
};

#define FIELD(name) offsetof(struct new_args, name)

static const struct option_spec options[] = {
    {"agent", 0, OPTION_TEXT, FIELD(agent), "NAME", "which agent (the only one; with labels, all)"},
    {"profile", 0, OPTION_TEXT, FIELD(profile), "NAME,...", "from `trace list-profiles` (" DEFAULT_PROFILE ")"},
    {"sample", 0, OPTION_INTEGER, FIELD(sample), "N", "with labels: only N of the processes each time", .min = 1,
     .max = 1000},
    {0},
};

static struct error *read_assignment(const char *const *words, const char *profile, struct assignment *out)
{
    if (!text_same(words[KIND], "dotnet"))
        return error_hint(error_create(ERROR_INPUT, "the kind of process must be 'dotnet', not '%s'", words[KIND]),
                          "as in: clrlens schedule new api 1234 dotnet 30 60");
    bool is_bare = *words[EVERY] && !words[EVERY][strspn(words[EVERY], "0123456789.")];
    AUTO_FREE char *every = xasprintf("%s%s", words[EVERY], is_bare ? "m" : "");
    TRY(error_wrap(duration_parse(every, &out->every_ns), "cannot use EVERY"));
    TRY(error_wrap(duration_parse(words[SECONDS], &out->duration_ns), "cannot use SECONDS"));
    TRY(assignment_target_parse(words[TARGET], &out->target));
    out->profile = xstrdup(profile);
    return assignment_check(out);
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct new_args *args = arguments;
    const char *const *words = call->operands.items;
    SCOPED(assignment) struct assignment assignment = {0};
    TRY(read_assignment(words, args->profile, &assignment));

    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '{');
    json_put_text(&json, "name", words[NAME]);
    json_put_text(&json, "target", words[TARGET]);
    json_put_seconds(&json, "every_seconds", assignment.every_ns);
    json_put_seconds(&json, "duration_seconds", assignment.duration_ns);
    json_put_text(&json, "agent", args->agent);
    json_put_text(&json, "profile", args->profile);
    if (args->sample)
        json_integer_member(&json, "sample", args->sample);
    json_close(&json, '}');
    AUTO(json_tree) struct json_tree *answer = NULL;
    TRY(hub_ask(&args->hub, "POST", "/schedules", &body, &answer));
    console_line("Scheduled %s: %s of %s%s every %s, on %s. `clrlens schedule list` shows how it goes.", words[NAME],
                 format_period(assignment.duration_ns).text, assignment.target.pid ? "process " : "", words[TARGET],
                 format_period(assignment.every_ns).text,
                 json_text(json_member(&answer->root, "agent"), "every agent"));
    return NULL;
}

const struct command schedule_new_command = {
    .name = "new",
    .summary = "profile a process, or all that have some labels, again and again",
    .operands = "NAME TARGET dotnet EVERY SECONDS",
    .min_operands = OPERANDS,
    .max_operands = OPERANDS,
    .groups = (const struct option_group[]){{"Options", options}, HUB_GROUPS(FIELD(hub)), {0}},
    .details = "TARGET is a pid, which stands for its app from the first run on; an app's name; or labels.\n"
               "EVERY is minutes, or a duration with a unit.\n"
               "\n"
               "  clrlens schedule new api 1234 dotnet 30 60\n"
               "  clrlens schedule new orders service=orders,namespace=prod dotnet 10m 30 --sample 3\n",
    .args_size = sizeof(struct new_args),
    .defaults = &(const struct new_args){.profile = DEFAULT_PROFILE},
    .run = run,
};
