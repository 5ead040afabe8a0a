#include "base/output.h"
#include "base/units.h"
#include "cli/commands.h"
#include "monitor/api_key.h"

enum key_format { KEY_JSON, KEY_TEXT, KEY_CMD, KEY_SHELL, KEY_POWERSHELL, KEY_MACHINE_JSON };
static const char *const format_names[] = {"Json", "Text", "Cmd", "Shell", "PowerShell", "MachineJson", NULL};

struct generatekey_args {
    enum key_format format;
    int64_t lifetime_ns;
};

static const struct option_spec options[] = {
    {"output", 'o', OPTION_CHOICE, offsetof(struct generatekey_args, format), NULL, "how to print the settings (Json)",
     .choices = format_names},
    {"expiration", 'e', OPTION_DURATION, offsetof(struct generatekey_args, lifetime_ns), "DURATION",
     "how long the token is good (7 days)"},
    {0},
};

// Nothing in a key needs quoting.
static void put_settings(struct buffer *out, const struct api_key *key, enum key_format format)
{
    static const char *const assignments[] = {
        [KEY_CMD] = "set Authentication__MonitorApiKey__%s=%s\n",
        [KEY_SHELL] = "export Authentication__MonitorApiKey__%s=\"%s\"\n",
        [KEY_POWERSHELL] = "$env:Authentication__MonitorApiKey__%s=\"%s\"\n",
    };
    if (format == KEY_TEXT) {
        buffer_printf(out, "Subject: %s\nPublic Key: %s\n", key->subject, key->public_key);
    } else if (format == KEY_JSON || format == KEY_MACHINE_JSON) {
        buffer_printf(out,
                      "{\n"
                      "  \"Authentication\": {\n"
                      "    \"MonitorApiKey\": {\n"
                      "      \"Subject\": \"%s\",\n"
                      "      \"PublicKey\": \"%s\"\n"
                      "    }\n"
                      "  }",
                      key->subject, key->public_key);
        if (format == KEY_MACHINE_JSON)
            buffer_printf(out, ",\n  \"AuthorizationHeader\": \"Bearer %s\"", key->token);
        buffer_puts(out, "\n}\n");
    } else {
        buffer_printf(out, assignments[format], "Subject", key->subject);
        buffer_printf(out, assignments[format], "PublicKey", key->public_key);
    }
}

static struct error *run(void *arguments, struct invocation *call)
{
    (void)call;
    const struct generatekey_args *args = arguments;
    if (args->lifetime_ns < NS_PER_SECOND || args->lifetime_ns > INT64_MAX - 2 * clock_unix_ns())
        return error_create(ERROR_INPUT, "--expiration must be at least a second, and end within 150 years");
    SCOPED(api_key) struct api_key key = {0};
    TRY(api_key_generate(args->lifetime_ns, &key));

    AUTO(output) struct output *output = NULL;
    TRY(output_open(NULL, &output));
    if (args->format != KEY_MACHINE_JSON)
        buffer_printf(&output->buffer,
                      "Clients send this header, which is good until %s and is shown only now:\n\n"
                      "Authorization: Bearer %s\n\nSettings in %s format:\n",
                      format_utc(clock_unix_ns() + args->lifetime_ns).text, key.token, format_names[args->format]);
    put_settings(&output->buffer, &key, args->format);
    return output_commit(output);
}

const struct command monitor_generatekey_command = {
    .name = "generatekey",
    .summary = "make an API key: a token for clients, and the settings that accept it",
    .groups = (const struct option_group[]){{"Options", options}, {0}},
    .args_size = sizeof(struct generatekey_args),
    .defaults = &(const struct generatekey_args){.lifetime_ns = API_KEY_LIFETIME_NS},
    .run = run,
};
