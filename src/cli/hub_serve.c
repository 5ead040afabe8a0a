#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "fleet/hub/hub.h"

#define AT(member) offsetof(struct hub_options, member)

static const struct option_spec network_options[] = {
    {"listen", 0, OPTION_TEXT, AT(listen), "URL", "where to listen (" HUB_DEFAULT_LISTEN "); other hosts need https"},
    {"cert", 0, OPTION_TEXT, AT(certificate_path), "FILE",
     "a certificate in PEM or PKCS#12, in place of the hub's own"},
    {"key", 0, OPTION_TEXT, AT(key_path), "FILE", "its key, if that is not in the same file"},
    {"behind-proxy", 0, OPTION_FLAG, AT(is_behind_proxy), NULL, "a proxy does the TLS, so plain http is allowed"},
    {"public-url", 0, OPTION_TEXT, AT(public_url), "URL", "the address at which people reach the hub"},
    {"webhook", 0, OPTION_TEXT, AT(webhook), "URL", "post regressions and new findings there (CLRLENS_WEBHOOK)"},
    {0},
};

static const struct option_spec data_options[] = {
    {"data", 0, OPTION_TEXT, AT(data), "DIR", "the hub's folder ($XDG_DATA_HOME/clrlens)"},
    {"store", 0, OPTION_TEXT, AT(store), "WHERE",
     "keep recordings in a folder, s3://BUCKET/PREFIX or azure://CONTAINER/PREFIX"},
    {"keep-for", 0, OPTION_DURATION, AT(keep_ns), "DURATION", "delete recordings after so long (30d)"},
    {"keep-size", 0, OPTION_SIZE, AT(keep_bytes), "SIZE", "delete the oldest beyond this size (20GiB)"},
    {"max-upload", 0, OPTION_SIZE, AT(max_upload_bytes), "SIZE", "refuse a larger file (2GiB)"},
    {"workers", 0, OPTION_INTEGER, AT(workers), "N", "analyses that may run at once (2)", .min = 1, .max = 64},
    {"worker-memory", 0, OPTION_SIZE, AT(worker_memory_bytes), "SIZE", "memory for each (2GiB)"},
    {0},
};

// To the hub, zero is "not given".
enum { UNSET = -1 };

static struct error *settle(int64_t *option, const char *name)
{
    if (!*option)
        return error_create(ERROR_INPUT, "--%s cannot be zero", name);
    *option = *option == UNSET ? 0 : *option;
    return NULL;
}

static void stop(void *context, const char *reason)
{
    (void)reason;
    loop_quit(context);
}

static void stop_again(void *context)
{
    loop_quit(context);
}

static struct error *run(void *arguments, struct invocation *call)
{
    (void)call;
    struct hub_options *options = arguments;
    TRY(settle(&options->keep_ns, "keep-for"));
    TRY(settle(&options->keep_bytes, "keep-size"));
    TRY(settle(&options->max_upload_bytes, "max-upload"));
    TRY(settle(&options->worker_memory_bytes, "worker-memory"));
    const char *webhook = getenv("CLRLENS_WEBHOOK");
    if (!options->webhook && webhook && *webhook)
        options->webhook = webhook;
    options->messenger = (struct messenger){console_deliver};

    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    AUTO(interrupts)
    struct interrupts *interrupts =
        interrupts_create(loop, false, &(struct interrupt_listener){loop, stop, stop_again});
    AUTO(hub) struct hub *hub = NULL;
    TRY(hub_open(loop, options, &hub));
    TRY(hub_serve(hub));
    loop_run(loop);
    return NULL;
}

const struct command hub_serve_command = {
    .name = "serve",
    .summary = "keep, compare and show the profiles of many hosts",
    .groups = (const struct option_group[]){{"Network", network_options}, {"Data", data_options}, {0}},
    .details = "The folder remembers --store, --keep-for and --keep-size. Examples:\n"
               "  clrlens hub serve\n"
               "  clrlens hub serve --listen https://0.0.0.0:7070 --store s3://profiles --keep-for 90d\n",
    .args_size = sizeof(struct hub_options),
    .defaults =
        &(const struct hub_options){
            .keep_ns = UNSET, .keep_bytes = UNSET, .max_upload_bytes = UNSET, .worker_memory_bytes = UNSET},
    .run = run,
};
