#include "cli/target_options.h"

#define FIELD(name) offsetof(struct target_args, name)

// clang-format off
#define CHOICE_OPTIONS                                                                                                \
    {"process-id", 'p', OPTION_INTEGER, FIELD(spec.pid), "PID", "the process; with no choice, the only .NET process", \
     .min = 1, .max = INT32_MAX},                                                                                     \
    {"name", 'n', OPTION_TEXT, FIELD(spec.name), "NAME", "the app's or the process's name"},                          \
    {"diagnostic-port", 0, OPTION_TEXT, FIELD(spec.port), "PATH[,connect]",                                           \
     "wait at this socket for a process, or connect to one that listens there", .alias = "dport"},                    \
    {"dsrouter", 0, OPTION_TEXT, FIELD(router), "KIND"}
// clang-format on

const struct option_spec target_options[] = {
    CHOICE_OPTIONS,
    {"timeout", 0, OPTION_DURATION, FIELD(spec.timeout_ns), "DURATION", "wait this long for each answer (15s)"},
    {0},
};

const struct option_spec target_choice_options[] = {CHOICE_OPTIONS, {0}};

const struct option_spec target_launch_options[] = {
    {"show-child-io", 0, OPTION_FLAG, FIELD(spec.launch.show_output), NULL,
     "show the command's output, and leave it the keyboard"},
    {0},
};

struct error *target_args_resolve(const struct target_args *args, const struct invocation *call,
                                  struct target_spec *out)
{
    if (args->router)
        return error_hint(error_create(ERROR_UNSUPPORTED, "--dsrouter is not supported"),
                          "run dotnet-dsrouter yourself, and give its socket: --diagnostic-port PATH,connect");
    if (args->spec.timeout_ns <= 0)
        return error_create(ERROR_INPUT, "--timeout must be longer than zero");
    *out = args->spec;
    out->launch.command = call->program;
    return NULL;
}

struct error *target_take_operand(const char *word, struct target_spec *spec)
{
    if (spec->pid || spec->name || spec->port)
        return error_create(ERROR_INPUT, "the process is named twice: as '%s', and by an option", word);
    char *end;
    long long pid = strtoll(word, &end, 10);
    if (*end || pid < 1 || pid > INT32_MAX)
        spec->name = word;
    else
        spec->pid = pid;
    return NULL;
}
