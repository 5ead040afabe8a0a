// An artifact's way from a monitor into a file.
#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/sink.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "cli/remote.h"

struct saving {
    struct remote *remote;
    const struct remote_artifact *artifact;
    struct output *output;
    int64_t bytes;
    struct http_call_options stop;
    struct http_call *stopping;
};

static struct error *take_piece(void *context, const struct http_response *response, const void *data, size_t size)
{
    struct saving *saving = context;
    if (!size) {
        saving->stop = monitor_client_prepare_stop(saving->remote->client, response);
        return NULL;
    }
    if (!saving->bytes && saving->artifact->is_recording && !file_is_stream(saving->artifact->path)) {
        TRY(sink_set_aside(saving->artifact->path, &(struct messenger){console_deliver}));
        TRY(output_publish(saving->output));
    }
    buffer_put(&saving->output->buffer, data, size);
    output_flush(saving->output);
    saving->bytes += (int64_t)size;
    return saving->output->failed ? output_commit(saving->output) : NULL;
}

static void show_progress(void *context)
{
    const struct saving *saving = context;
    const char *activity = saving->artifact->activity;
    console_progress("%s: %s", activity ? activity : "Receiving", format_size(saving->bytes).text);
}

static void give_up(void *context)
{
    loop_quit(((struct saving *)context)->remote->loop);
}

// A 400 is for a recording that has just ended by itself.
static void check_stop(void *context, struct error *err, struct http_response *response)
{
    if (err || (response->status >= 300 && response->status != 400))
        give_up(context);
    error_destroy(err);
}

static void stop(void *context, const char *reason)
{
    (void)reason;
    struct saving *saving = context;
    saving->remote->was_stopped = true;
    if (!saving->artifact->is_recording || !saving->stop.url) {
        give_up(saving);
        return;
    }
    console_line("Stopping. Ctrl+C or another signal stops at once, and keeps what has arrived.");
    saving->stop.done = check_stop;
    saving->stop.context = saving;
    saving->stopping = http_call_start(saving->remote->loop, &saving->stop);
}

static struct error *download(struct saving *saving)
{
    struct remote *remote = saving->remote;
    const struct remote_artifact *artifact = saving->artifact;
    SCOPED(fields) struct fields headers = {0};
    struct http_call_options options =
        monitor_client_prepare(remote->client, artifact->route, remote->process, artifact->query);
    if (artifact->json) {
        fields_add(&headers, "Content-Type", "application/json");
        options.method = "POST";
        options.body = artifact->json;
        options.size = strlen(artifact->json);
    }
    options.headers = &headers;
    options.silence_ns = -1; // a large dump is written before any of it is sent
    options.total_ns = artifact->limit_ns;
    options.receive = take_piece;
    options.context = saving;

    AUTO(interrupts)
    struct interrupts *interrupts =
        interrupts_create(remote->loop, artifact->is_recording && interrupts_have_keyboard(),
                          &(struct interrupt_listener){saving, stop, give_up});
    struct watch *progress = watch_period(remote->loop, NS_PER_SECOND / 2, show_progress, saving);
    SCOPED(http_response) struct http_response response;
    struct error *err = http_call_wait(remote->loop, &options, &response);
    watch_destroy(progress);
    http_call_destroy(saving->stopping);
    console_progress_end();
    if (!err)
        TRY(monitor_client_check(remote->client, &response));
    return err || saving->bytes ? err : error_create(ERROR_UNREACHABLE, "the monitor sent nothing");
}

struct error *remote_save(struct remote *remote, const struct remote_artifact *artifact)
{
    AUTO(output) struct output *output = NULL;
    TRY(output_open(artifact->path, &output));
    if (output_terminal_width(output))
        return error_hint(error_create(ERROR_INPUT, "a %s is binary, and the output is a terminal", artifact->noun),
                          "redirect the output, or name a file");
    struct saving saving = {remote, artifact, output};
    AUTO(error) struct error *err = download(&saving);
    if (err && !(artifact->is_recording && saving.bytes))
        return error_wrap(STEAL(err), "cannot get the %s", artifact->noun);
    TRY(output_commit(output));

    const char *place = text_equal(artifact->path, "-") ? "standard output" : artifact->path;
    if (err) {
        err->kind = ERROR_PARTIAL;
        remote->kept_part = true;
        return error_wrap(STEAL(err), "only the first %s of the %s are in %s", format_size(saving.bytes).text,
                          artifact->noun, place);
    }
    if (!artifact->activity)
        console_line("The %s is complete: %s, in %s", artifact->noun, format_size(saving.bytes).text, place);
    return NULL;
}
