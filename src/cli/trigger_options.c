#include "cli/trigger_options.h"

#include "base/units.h"
#include "cli/console.h"

#define FIELD(name) offsetof(struct trigger_args, name)

const struct option_spec trigger_options[] = {
    {"start-when", 0, OPTION_LIST, FIELD(start_when), "CONDITION", "wait for this before beginning"},
    {"every", 0, OPTION_DURATION, FIELD(rounds.every_ns), "DURATION", "begin anew this often"},
    {"repeat", 0, OPTION_INTEGER, FIELD(rounds.repeat), "N",
     "make N files, each named by its time; 0 for no end, which is the default with --every", .min = 0,
     .max = INT32_MAX},
    {"cooldown", 0, OPTION_DURATION, FIELD(rounds.cooldown_ns), "DURATION",
     "after each, ignore the conditions for this long"},
    {0},
};

struct error *trigger_parse_conditions(struct text_list texts, const char *option, struct conditions *out)
{
    array_each (text, &texts)
        TRY(error_wrap(conditions_add(out, *text), "bad value for %s", option));
    return NULL;
}

void trigger_tell_waiting(const struct conditions *conditions, const struct process *process, int64_t delay_ns)
{
    SCOPED(buffer) struct buffer text = {0};
    conditions_describe(conditions, &text);
    if (delay_ns)
        console_line("%s in %s. Ctrl+C or SIGTERM stops.", text.size ? "The conditions count again" : "The next is due",
                     format_duration(delay_ns).text);
    else
        console_line("Waiting for %s in %s.", buffer_text(&text), process->name);
}

void trigger_tell_fired(const struct condition *condition, const char *evidence)
{
    console_line("Triggered by %s at %s: %s.", condition->text, format_utc(clock_unix_ns()).text, evidence);
}
