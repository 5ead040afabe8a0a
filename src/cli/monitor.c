// `monitor collect` and `monitor config show`, which share their options, and the worker that the first starts.
#include <poll.h>
#include <unistd.h>

#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "cli/target_options.h"
#include "monitor/config.h"
#include "monitor/service.h"
#include "monitor/settings/show.h"
#include "monitor/work/work.h"

struct monitor_args {
    struct text_list urls, metric_urls;
    struct settings_sources sources;
    bool no_auth, temporary_key, no_http_egress, ends_with_stdin;
    enum { DETAIL_REDACTED, DETAIL_FULL } level;
    bool shows_sources;
};

#define FIELD(name) offsetof(struct monitor_args, name)

static const struct option_spec service_options[] = {
    {"urls", 'u', OPTION_LIST, FIELD(urls), "URL", "where the API listens (https://localhost:52323)"},
    {"metricUrls", 0, OPTION_LIST, FIELD(metric_urls), "URL",
     "where /metrics alone is served (http://localhost:52325)"},
    {"metrics", 'm', OPTION_FLAG, FIELD(sources.metrics), NULL, "serve /metrics; --metrics false does not"},
    {"diagnostic-port", 0, OPTION_TEXT, FIELD(sources.diagnostic_port), "PATH",
     "listen at this socket for processes, and look for no others"},
    {"no-auth", 0, OPTION_FLAG, FIELD(no_auth), NULL, "let anyone who can connect read the processes' memory"},
    {"temp-apikey", 0, OPTION_FLAG, FIELD(temporary_key), NULL, "make a key for this run alone, and print its token"},
    {"no-http-egress", 0, OPTION_FLAG, FIELD(no_http_egress), NULL, "allow no downloads, only egress providers"},
    {"configuration-file-path", 0, OPTION_TEXT, FIELD(sources.file), "FILE", "settings that come before all others"},
    {0},
};

static const struct option_spec collect_options[] = {
    {"exit-on-stdin-disconnect", 0, OPTION_FLAG, FIELD(ends_with_stdin), NULL, "end when standard input does"},
    {0},
};

static const struct option_spec showing_options[] = {
    {"level", 0, OPTION_CHOICE, FIELD(level), NULL, "full shows secrets and unknown settings too (redacted)",
     .choices = (const char *const[]){"redacted", "full", NULL}},
    {"show-sources", 0, OPTION_FLAG, FIELD(shows_sources), NULL, "say where each value comes from"},
    {0},
};

static const struct monitor_args defaults = {.sources.metrics = true};

static const char *join(struct text_list urls, struct buffer *out)
{
    array_each (url, &urls)
        buffer_printf(out, "%s%s", out->size ? ";" : "", *url);
    return urls.count ? buffer_text(out) : NULL;
}

struct collection {
    struct loop *loop;
    struct service *service;
    struct watch *input;
};

static void on_stop(void *context, const char *reason)
{
    (void)reason;
    service_stop(((struct collection *)context)->service);
}

static void on_abort(void *context)
{
    loop_quit(((struct collection *)context)->loop);
}

// It is polled, since standard input may be a file or /dev/null.
static void look_at_input(void *context)
{
    char bytes[4096];
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0 && read(STDIN_FILENO, bytes, sizeof bytes) <= 0)
        on_stop(context, "input");
}

static struct error *collect(void *arguments, struct invocation *call)
{
    (void)call;
    const struct monitor_args *args = arguments;
    SCOPED(buffer) struct buffer urls = {0}, metric_urls = {0};
    struct service_options options = {
        args->sources,
        args->no_auth         ? AUTH_NONE
        : args->temporary_key ? AUTH_TEMPORARY_KEY
                              : AUTH_CONFIGURED,
        !args->no_http_egress,
    };
    options.sources.urls = join(args->urls, &urls);
    options.sources.metric_urls = join(args->metric_urls, &metric_urls);
    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    struct collection collection = {loop};
    struct interrupt_listener listener = {&collection, on_stop, on_abort};
    AUTO(interrupts) struct interrupts *interrupts = interrupts_create(loop, false, &listener);
    TRY(service_create(loop, &options, &collection.service));
    if (args->ends_with_stdin)
        collection.input = watch_period(loop, NS_PER_SECOND / 4, look_at_input, &collection);
    loop_run(loop);
    watch_destroy(collection.input);
    service_destroy(collection.service);
    return NULL;
}

// Wrong settings are shown too, before the error.
static struct error *show(void *arguments, struct invocation *call)
{
    (void)call;
    const struct monitor_args *args = arguments;
    SCOPED(buffer) struct buffer urls = {0}, metric_urls = {0};
    struct settings_sources sources = args->sources;
    sources.urls = join(args->urls, &urls);
    sources.metric_urls = join(args->metric_urls, &metric_urls);
    struct messenger messenger = {console_deliver};
    AUTO(output) struct output *output = NULL;
    TRY(output_open("-", &output));
    struct settings *settings = NULL;
    TRY(sources_load(&sources, config_settings, &messenger, &settings));
    struct config *config = NULL;
    AUTO(error) struct error *fault = config_create(settings, &messenger, &config);
    settings_show(settings, (struct settings_style){args->level == DETAIL_FULL, args->shows_sources}, &output->buffer);
    config_release(config);
    TRY(output_commit(output));
    return STEAL(fault);
}

static struct error *work(void *arguments, struct invocation *call)
{
    struct target_spec spec;
    TRY(target_args_resolve(arguments, call, &spec));
    return work_run(call->operands.items[0], &spec, (struct messenger){console_deliver});
}

const struct command monitor_collect_command = {
    .name = "collect",
    .summary = "serve the HTTP API and /metrics, and run the collection rules",
    .groups = (const struct option_group[]){{"Options", service_options}, {NULL, collect_options}, {0}},
    .details = "Settings come from where dotnet-monitor takes them, and win over these options: among others,\n"
               "/etc/dotnet-monitor/settings.json and variables such as DOTNETMONITOR_Storage__DumpTempFolder.\n"
               "\n"
               "  clrlens monitor collect --temp-apikey\n"
               "  clrlens monitor collect --diagnostic-port /diag/port.sock --urls https://+:52323\n",
    .args_size = sizeof(struct monitor_args),
    .defaults = &defaults,
    .run = collect,
};

static const struct command config_show_command = {
    .name = "show",
    .summary = "print the settings that `collect` would use, and check them",
    .groups = (const struct option_group[]){{"Options", showing_options}, {"As for collect", service_options}, {0}},
    .args_size = sizeof(struct monitor_args),
    .defaults = &defaults,
    .run = show,
};

const struct command monitor_config_command = {
    .name = "config",
    .summary = "show and check the settings",
    .subcommands = (const struct command *const[]){&config_show_command, NULL},
};

const struct command monitor_work_command = {
    .name = "work",
    .operands = "KIND",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){{"Process", target_options}, {0}},
    .args_size = sizeof(struct target_args),
    .defaults = &(const struct target_args)TARGET_ARGS_DEFAULTS,
    .run = work,
};
