#include "base/units.h"
#include "capture/profiles.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "cli/remote.h"
#include "fleet/agent/agent.h"
#include "fleet/agent/labels.h"
#include "net/folder.h"

#define USUAL_DURATION_NS (60 * NS_PER_SECOND)

struct run_args {
    struct agent_options agent;
    struct access_args access;
    struct text_list labels;
    int64_t parallel;
    const char *pyroscope_token_file;
    const char *target, *profile;
    int64_t every_ns, duration_ns;
};

#define FIELD(name) offsetof(struct run_args, name)

static const struct option_spec hub_options[] = {
    {"hub", 0, OPTION_TEXT, FIELD(agent.hub.url), "URL", "https, or http on loopback"},
    {"name", 0, OPTION_TEXT, FIELD(agent.name), "NAME", "with an enrolment token: this agent's own name (the host's)"},
    {0},
};

static const struct option_spec own_options[] = {
    {"label", 0, OPTION_LIST, FIELD(labels), "KEY=VALUE", "a label of every process; may be repeated"},
    {"state", 0, OPTION_TEXT, FIELD(agent.folder), "DIR",
     "for the spool and the schedules ($XDG_STATE_HOME/clrlens/agent)"},
    {"spool-size", 0, OPTION_SIZE, FIELD(agent.spool_bytes), "SIZE",
     "how much may wait to be sent; then the oldest goes (256MiB)"},
    {"parallel", 0, OPTION_INTEGER, FIELD(parallel), "N", "how many processes its schedules record at once (4)",
     .min = 1, .max = 64},
    {0},
};

static const struct option_spec pyroscope_options[] = {
    {"pyroscope", 0, OPTION_TEXT, FIELD(agent.pyroscope.url), "URL", "push each CPU and wall profile there"},
    {"pyroscope-token-file", 0, OPTION_TEXT, FIELD(pyroscope_token_file), "FILE",
     "holds USER:PASSWORD or a bearer token, in place of CLRLENS_PYROSCOPE_TOKEN"},
    {"pyroscope-tenant", 0, OPTION_TEXT, FIELD(agent.pyroscope.tenant), "ID", "sent as X-Scope-OrgID"},
    {"pyroscope-ca", 0, OPTION_TEXT, FIELD(agent.pyroscope.ca_path), "FILE", "trust this certificate or authority"},
    {0},
};

static const struct option_spec schedule_options[] = {
    {"every", 0, OPTION_DURATION, FIELD(every_ns), "DURATION", "record this often: 10m"},
    {"duration", 0, OPTION_DURATION, FIELD(duration_ns), "DURATION",
     "for this long (60s, or all the time if that is less)"},
    {"target", 0, OPTION_TEXT, FIELD(target), "TARGET", "a pid, an app's name or labels (every .NET app)"},
    {"profile", 0, OPTION_TEXT, FIELD(profile), "NAME,...", DEFAULT_PROFILE " (the default), wall, or both"},
    {0},
};

struct service {
    struct loop *loop;
    struct agent *agent;
    struct error *outcome;
};

static void log_line(void *context, enum message_kind kind, const char *text)
{
    (void)context;
    console_line("%s %s%s", format_utc(clock_unix_ns()).text, kind == MESSAGE_WARNING ? "warning: " : "", text);
}

static void on_stop(void *context, const char *reason)
{
    (void)reason;
    log_line(NULL, MESSAGE_NOTE, "stopping; another signal stops at once");
    agent_stop(((struct service *)context)->agent);
}

static void on_abort(void *context)
{
    loop_quit(((struct service *)context)->loop);
}

static void on_done(void *context, struct error *err)
{
    struct service *service = context;
    service->outcome = err;
    loop_quit(service->loop);
}

static struct error *check_options(const struct run_args *args)
{
    const struct agent_options *agent = &args->agent;
    if (!agent->hub.url && !agent->pyroscope.url)
        return error_hint(error_create(ERROR_INPUT, "an agent needs somewhere to send its profiles"),
                          "give --hub URL, or --pyroscope URL with --every 10m");
    if (!agent->hub.url && (args->access.token_file || args->access.ca_path || args->access.pin || agent->name))
        return error_create(ERROR_INPUT, "--token-file, --ca, --pin and --name are for --hub, which is missing");
    if (!agent->pyroscope.url && (args->pyroscope_token_file || agent->pyroscope.tenant || agent->pyroscope.ca_path))
        return error_create(ERROR_INPUT, "--pyroscope is missing");
    if (!agent->pyroscope.url && args->every_ns)
        return error_hint(error_create(ERROR_INPUT, "--every is for --pyroscope, which is missing"),
                          "a hub's agents get their schedules from `clrlens schedule new`");
    if (!args->every_ns && (!agent->hub.url || args->duration_ns || args->target || args->profile))
        return error_hint(error_create(ERROR_INPUT, "the schedule needs --every"), "such as --every 10m");
    if (agent->spool_bytes < 10 * KIB)
        return error_hint(
            error_create(ERROR_INPUT, "--spool-size %s holds no recording", format_size(agent->spool_bytes).text),
            "give it a unit, as in --spool-size 100MB");
    return NULL;
}

static struct error *read_schedule(const struct run_args *args, struct assignment *out)
{
    *out = (struct assignment){.origin.schedule = xstrdup(""),
                               .is_local = true,
                               .every_ns = args->every_ns,
                               .duration_ns =
                                   args->duration_ns ? args->duration_ns : MIN_OF(args->every_ns, USUAL_DURATION_NS),
                               .profile = xstrdup(args->profile ? args->profile : DEFAULT_PROFILE)};
    if (args->target)
        TRY(assignment_target_parse(args->target, &out->target));
    TRY(assignment_check(out));
    for (const struct pyroscope_kind *kind = pyroscope_kinds; kind->view; kind++)
        if (assignment_records(out, kind->view))
            return NULL;
    return error_hint(error_create(ERROR_INPUT, "--profile %s records nothing that goes to Pyroscope", out->profile),
                      "choose " DEFAULT_PROFILE ", wall, or both");
}

static struct error *choose_folder(const char *given, char **out)
{
    *out = given && *given ? xstrdup(given) : folder_of_user("XDG_STATE_HOME", ".local/state", "clrlens/agent");
    return *out ? NULL
                : error_hint(error_create(ERROR_INPUT, "there is no home folder to keep the spool in"),
                             "name a folder with --state");
}

static struct error *serve(struct agent_options options)
{
    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    struct service service = {loop};
    options.done = on_done;
    options.context = &service;
    AUTO(interrupts)
    struct interrupts *interrupts =
        interrupts_create(loop, false, &(struct interrupt_listener){&service, on_stop, on_abort});
    TRY(agent_create(loop, &options, &service.agent));
    messenger_say(&options.messenger, MESSAGE_NOTE, "agent " CLRLENS_VERSION " is running, with its spool in %s",
                  options.folder);
    loop_run(loop);
    agent_destroy(service.agent);
    return service.outcome;
}

static struct error *run(void *arguments, struct invocation *call)
{
    (void)call;
    const struct run_args *args = arguments;
    struct agent_options options = args->agent;
    TRY(check_options(args));
    SCOPED(fields) struct fields labels = {0};
    array_each (label, &args->labels)
        TRY(labels_add_given(&labels, *label));
    SCOPED(assignment) struct assignment schedule = {0};
    if (args->every_ns)
        TRY(read_schedule(args, &schedule));

    AUTO_FREE char *token = NULL, *pyroscope_token = NULL, *folder = NULL;
    if (options.hub.url)
        TRY(access_read_token(&args->access, &token));
    if (options.hub.url && !token)
        return error_hint(error_create(ERROR_INPUT, "the agent needs a token, in CLRLENS_TOKEN or --token-file"),
                          "on the hub's machine, `clrlens agent new NAME` makes one");
    if (options.pyroscope.url)
        TRY(access_read_secret("--pyroscope-token-file", args->pyroscope_token_file, "CLRLENS_PYROSCOPE_TOKEN",
                               &pyroscope_token));
    TRY(choose_folder(options.folder, &folder));

    options.hub = (struct hub_address){options.hub.url, token, args->access.ca_path, args->access.pin};
    options.pyroscope.token = pyroscope_token;
    options.labels = &labels;
    options.schedule = args->every_ns ? &schedule : NULL;
    options.folder = folder;
    options.parallel = (unsigned)args->parallel;
    return serve(options);
}

const struct command agent_run_command = {
    .name = "run",
    .summary = "follow the schedules, and send what they record",
    .groups =
        (const struct option_group[]){
            {"The hub", hub_options},
            {NULL, access_options, FIELD(access)},
            {"The agent", own_options},
            {"Grafana Pyroscope", pyroscope_options},
            {"A schedule for Pyroscope alone", schedule_options},
            {0},
        },
    .details = "It only connects out, through https_proxy if that is set. Run it as the apps' user, or as root.\n"
               "\n"
               "  CLRLENS_TOKEN=... clrlens agent run --hub https://hub.example.com:7070 --label cluster=eu\n"
               "  clrlens agent run --pyroscope http://pyroscope:4040 --every 5m --duration 30s\n",
    .args_size = sizeof(struct run_args),
    .defaults = &(const struct run_args){.agent = {.spool_bytes = 256 * MIB, .messenger = {log_line}}, .parallel = 4},
    .run = run,
};
