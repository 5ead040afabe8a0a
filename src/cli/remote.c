#include "cli/remote.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/options.h"
#include "net/url.h"

const struct option_spec remote_options[] = {
    {"monitor", 0, OPTION_TEXT, offsetof(struct remote_args, url), "URL",
     "the API of `clrlens monitor` or of dotnet-monitor"},
    {0},
};

bool remote_is_wanted(const struct remote_args *args)
{
    return args->url || args->access.token_file || args->access.ca_path || args->access.pin;
}

struct error *remote_check_options(const struct command *command, const void *args, const char *const *usable,
                                   const struct target_spec *spec)
{
    const char *other = options_first_other(command, args, usable);
    if (other)
        return error_hint(error_create(ERROR_INPUT, "--%s does not go with --monitor", other),
                          "the monitor's API has no such choice: leave it out, or run clrlens beside the process");
    if (spec->launch.command)
        return error_create(ERROR_INPUT, "a monitor cannot launch a command");
    if (spec->pid && spec->name)
        return error_create(ERROR_INPUT, "the process is named twice: by -p and by -n");
    return NULL;
}

static struct error *open_client(struct remote *remote, const struct remote_args *args, int64_t timeout_ns)
{
    if (!args->url)
        return error_create(ERROR_INPUT, "--token-file, --ca and --pin are for --monitor, which is missing");
    AUTO_FREE char *token = NULL;
    TRY(access_read_token(&args->access, &token));
    SCOPED(url) struct url url = {0};
    error_destroy(url_parse(args->url, &url));
    if (token && url.host && !url.secure && !url_is_loopback(&url))
        console_warning("the token goes to %s without TLS", url.host);
    TRY(loop_create(&remote->loop));
    struct monitor_access access = {args->url, token, args->access.ca_path, args->access.pin, timeout_ns};
    return monitor_client_open(remote->loop, &access, &remote->client);
}

struct error *remote_init(struct remote *remote, const struct remote_args *args)
{
    return open_client(remote, args, 15 * NS_PER_SECOND);
}

struct error *remote_attach(struct remote *remote, const struct remote_args *args, const struct target_spec *spec)
{
    TRY(open_client(remote, args, spec->timeout_ns));
    return monitor_client_choose(remote->client, spec->pid, spec->name, &remote->process);
}

void remote_deinit(struct remote *remote)
{
    monitor_client_destroy(remote->client);
    loop_destroy(remote->loop);
}

char *remote_describe(const struct remote *remote, const struct remote_args *args)
{
    const char *given[][2] = {{"--monitor", remote->client->url},
                              {"--token-file", args->access.token_file},
                              {"--ca", args->access.ca_path},
                              {"--pin", args->access.pin}};
    struct buffer words = {0};
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        if (given[i][1]) {
            buffer_printf(&words, "%s ", given[i][0]);
            text_put_shell_word(&words, given[i][1]);
            buffer_put_char(&words, ' ');
        }
    }
    buffer_printf(&words, "-p %d", (int)remote->process->pid);
    return buffer_detach(&words);
}

void remote_suggest_report(const char *path)
{
    SCOPED(buffer) struct buffer word = {0};
    text_put_shell_word(&word, path);
    if (!file_is_stream(path))
        console_line("Next: clrlens report %s", buffer_text(&word));
}
