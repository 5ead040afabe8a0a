#include "base/file.h"
#include "base/input.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/hub_session.h"
#include "cli/remote.h"
#include "net/url.h"

enum { RETRIES = 4 };

struct get_args {
    struct hub_args hub;
    const char *output;
};

static const struct option_spec options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(struct get_args, output), "FILE", "where to write it; - is standard output"},
    {0},
};

static struct error *on_piece(void *context, const struct http_response *response, const void *data, size_t size)
{
    (void)response;
    struct output *out = context;
    buffer_put(&out->buffer, data, size);
    output_pace(out);
    return out->failed ? output_commit(out) : NULL;
}

static struct error *fetch(const struct hub_args *hub, const char *id, struct output *out)
{
    SCOPED(hub_session) struct hub_session session = {0};
    TRY(hub_session_init(&session, hub));
    SCOPED(buffer) struct buffer path = {0};
    buffer_puts(&path, "/profiles/");
    url_put_encoded(&path, id);
    buffer_puts(&path, "/file");
    struct http_call_options request = {
        .url = buffer_text(&path), .retries = RETRIES, .receive = on_piece, .context = out};
    SCOPED(http_response) struct http_response response = {0};
    TRY(hub_client_wait(session.client, &request, &response));
    TRY(hub_response_read(&response, NULL));
    return output_commit(out);
}

// Agents upload gzip, which Microsoft's readers do not take for a .nettrace.
static struct error *unpack(const char *path)
{
    AUTO(input) struct input *input = NULL;
    TRY(input_open(path, &input));
    if (!input_is_gzip(input))
        return NULL;
    AUTO(output) struct output *out = NULL;
    TRY(output_open(path, &out));
    for (struct cursor piece = input_read(input); cursor_left(&piece); piece = input_read(input))
        TRY(on_piece(out, NULL, piece.at, cursor_left(&piece)));
    if (input_fault(input))
        return error_create(ERROR_PARTIAL, "%s is left as gzip: %s", path, input_fault(input));
    return output_commit(out);
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct get_args *args = arguments;
    if (!args->output)
        return error_hint(error_create(ERROR_INPUT, "`%s` needs --output", call->name),
                          "name a file: -o trace.nettrace");
    AUTO(output) struct output *out = NULL;
    TRY(output_open_verbatim(args->output, &out));
    if (output_terminal_width(out))
        return error_hint(error_create(ERROR_INPUT, "a recording is binary, and a terminal cannot show it"),
                          "redirect the output, or name a file");
    TRY(fetch(&args->hub, call->operands.items[0], out));
    if (text_has_extension(args->output, ".nettrace") && !file_is_stream(args->output))
        TRY(unpack(args->output));
    remote_suggest_report(args->output);
    return NULL;
}

const struct command hub_get_command = {
    .name = "get",
    .summary = "fetch a stored recording",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){{"Options", options}, HUB_GROUPS(offsetof(struct get_args, hub)), {0}},
    .details =
        "The file is as it was uploaded, which from an agent is gzip. That is unpacked if FILE ends in .nettrace.\n",
    .args_size = sizeof(struct get_args),
    .run = run,
};
