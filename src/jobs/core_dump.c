#include "jobs/core_dump.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/dump/stage.h"
#include "target/dotnet.h"

#define TICK_NS (50 * NS_PER_MS)
#define PIECE_BYTES ((size_t)(256 * KIB))

struct core_dump {
    struct runtime *runtime;
    struct core_dump_options options;
    struct core_dump_listener listener;
    struct watch *tick, *step;
    struct output *output;
    struct dump_stage stage;

    unsigned version; // of the command
    int64_t asked_ns;
    uint64_t expected_bytes, copied_bytes;
    struct core_dump_outcome outcome;
    bool is_stopping;
};

static void end(struct core_dump *dump, struct error *err)
{
    channel_cancel(dump->runtime->channel, dump);
    watch_enable(dump->tick, false);
    watch_enable(dump->step, false);
    dump->listener.done(dump->listener.context, err, dump->outcome);
}

static struct error *stopped(void)
{
    return error_create(ERROR_PARTIAL, "the dump was stopped, and is not kept");
}

// Adds the next piece of `fd` to `output`, and to `*offset`.
static struct error *copy_piece(int fd, uint64_t *offset, struct output *output, bool *out_is_over)
{
    ssize_t size = pread(fd, buffer_reserve(&output->buffer, PIECE_BYTES), PIECE_BYTES, (off_t)*offset);
    if (size < 0)
        return error_errno(ERROR_PARTIAL, errno, "cannot read what the runtime wrote");
    output->buffer.size += (size_t)size;
    *offset += (uint64_t)size;
    output_flush(output);
    *out_is_over = !size || output->failed;
    return NULL;
}

static struct error *fetch_crash_report(const struct core_dump *dump)
{
    AUTO_CLOSE int fd = dump_stage_open_crash_report(&dump->stage);
    if (fd < 0)
        return error_errno(ERROR_PARTIAL, errno, "the dump is whole, but the runtime wrote no crash report");
    AUTO_FREE char *path = xasprintf("%s" DUMP_CRASH_REPORT_SUFFIX, dump->options.path);
    AUTO(output) struct output *output = NULL;
    TRY(output_open(path, &output));
    uint64_t offset = 0;
    for (bool is_over = false; !is_over;)
        TRY(copy_piece(fd, &offset, output, &is_over));
    return output_commit(output);
}

static void on_step(void *context)
{
    struct core_dump *dump = context;
    bool is_over = dump->stage.is_output;
    struct error *err = dump->is_stopping ? stopped()
                        : is_over         ? NULL
                                          : copy_piece(dump->stage.fd, &dump->copied_bytes, dump->output, &is_over);
    if (!err && !is_over) {
        watch_schedule(dump->step, 0);
        return;
    }
    err = err ? err : output_commit(dump->output);
    end(dump, err || !dump->options.reports_crash ? err : fetch_crash_report(dump));
}

static void on_tick(void *context)
{
    struct core_dump *dump = context;
    if (dump->outcome.bytes) {
        dump->listener.progress(dump->listener.context, false, dump->copied_bytes, dump->outcome.bytes);
        return;
    }
    uint64_t written = dump_stage_claim(&dump->stage);
    if (written && dump->is_stopping)
        end(dump, error_hint(stopped(), "the process stays paused until its runtime has finished writing"));
    else
        dump->listener.progress(dump->listener.context, true, written, dump->expected_bytes);
}

// The runtime's own words for a refusal are about sessions, and createdump's are more to the point.
static struct error *explain(const struct core_dump *dump, struct error *err, struct cursor payload)
{
    if (!cursor_left(&payload))
        return error_wrap(err, "no dump was written");
    error_destroy(err);
    AUTO_FREE char *words = ipc_parse_dump_failure(payload);
    for (char *end = words; (end = strchr(end, '\n'));)
        *end = ' ';
    const char *reason = text_trim(words);
    if (strstr(reason, "Only full dumps are supported by single file apps"))
        return error_hint(error_create(ERROR_UNSUPPORTED, "a single-file app can write only a Full dump"),
                          "use --type Full; or look inside it without a dump: clrlens report -p PID threads");
    if (!*reason && dotnet_is_aot(&dump->runtime->process))
        return error_hint(
            error_create(ERROR_UNSUPPORTED, "an app that was compiled with Native AOT ships no createdump"),
            "`clrlens gcdump collect` takes its heap, and `clrlens stack report` its threads; gdb's gcore "
            "writes a core for a native debugger");
    if (dump_disk_measure(dump->stage.folder, "").free_bytes < (uint64_t)MIB || strstr(reason, strerror(ENOSPC)))
        return file_write_error(ENOSPC, dump->stage.is_output ? dump->options.path : dump->stage.path);
    err = error_create(ERROR_UNREACHABLE, "the runtime could not write %s%s%s", dump->stage.path, *reason ? ": " : "",
                       reason);
    return error_hint(err,
                      "its createdump must lie beside libcoreclr.so, be allowed to use ptrace, and find room there. "
                      "--diag has it say more on the process's console, and --temp-dir chooses another folder");
}

static reply_callback on_reply;

static struct error *ask(struct core_dump *dump)
{
    const struct core_dump_options *options = &dump->options;
    if (options->reports_crash && dump->version < 2)
        return error_hint(error_create(ERROR_UNSUPPORTED, "--crashreport needs .NET 6 or later"), "leave it out");
    SCOPED(buffer) struct buffer message = {0};
    struct ipc_dump request = {dump->stage.path, options->type, options->logs, options->reports_crash};
    TRY(ipc_generate_dump(&message, &request, dump->version));
    dump->asked_ns = clock_monotonic_ns();
    channel_call(dump->runtime->channel, &message, 0, on_reply, dump);
    return NULL;
}

static struct error *take_reply(struct core_dump *dump, struct error *err, const struct reply *reply)
{
    if (err && err->kind == ERROR_UNSUPPORTED && dump->version > 1) {
        error_destroy(err);
        dump->version--;
        return ask(dump);
    }
    dump->outcome.pause_ns = clock_monotonic_ns() - dump->asked_ns;
    if (err)
        return explain(dump, err, reply->payload);
    dump->outcome.bytes = dump_stage_claim(&dump->stage);
    if (!dump->outcome.bytes)
        return error_hint(error_create(ERROR_PARTIAL,
                                       "the runtime wrote the dump to its own %s, which cannot be read from here",
                                       dump->stage.path),
                          "fetch it from there; or give --temp-dir a folder that both share under the same path");
    watch_schedule(dump->step, 0);
    return NULL;
}

static void on_reply(void *context, struct error *err, struct reply *reply)
{
    err = take_reply(context, err, reply);
    if (err)
        end(context, err);
}

static struct error *weigh(const struct core_dump *dump, const struct dump_cost *cost)
{
    const char *temporary = output_plain_temporary(dump->output);
    AUTO_CLOSE int fd = temporary && !dump->stage.is_output ? open(temporary, O_PATH | O_CLOEXEC) : -1;
    if (fd < 0)
        return dump_cost_check(cost, dump->options.type, &dump->stage.disk, NULL);
    AUTO_FREE char *name = xasprintf("the disk of %s", dump->options.path);
    struct dump_disk disk = dump_disk_measure(fd, name);
    return dump_cost_check(cost, dump->options.type, &dump->stage.disk, &disk);
}

// The output comes first, so that one that cannot be written costs the process no pause.
static struct error *begin(struct core_dump *dump)
{
    const struct core_dump_options *options = &dump->options;
    const struct process *process = &dump->runtime->process;
    TRY(output_open(options->path, &dump->output));
    if (output_terminal_width(dump->output))
        return error_hint(error_create(ERROR_INPUT, "a dump is not for a terminal"), "redirect it, or name a file");
    struct dump_cost cost = dump_cost_estimate(process);
    struct dump_stage_wish wish = {process, output_plain_temporary(dump->output), options->temp_dir, &cost,
                                   options->type};
    TRY(dump_stage_init(&dump->stage, &wish));
    if (!options->force)
        TRY(weigh(dump, &cost));
    dump->expected_bytes = cost.bytes[options->type];
    if (dump->expected_bytes)
        messenger_say(&dump->listener.messenger, MESSAGE_NOTE,
                      "expect about %s; the process is paused until that is written",
                      format_size((int64_t)dump->expected_bytes).text);
    else
        messenger_say(&dump->listener.messenger, MESSAGE_NOTE,
                      "the process's memory cannot be seen from here, so the dump's cost is not known");
    return ask(dump);
}

struct error *core_dump_create(struct loop *loop, struct runtime *runtime, const struct core_dump_options *options,
                               const struct core_dump_listener *listener, struct core_dump **out)
{
    AUTO(core_dump) struct core_dump *dump = NEW(struct core_dump);
    *dump = (struct core_dump){
        .runtime = runtime,
        .options = *options,
        .listener = *listener,
        .tick = watch_period(loop, TICK_NS, on_tick, dump),
        .step = watch_timer(loop, on_step, dump),
        .stage = DUMP_STAGE_NONE,
        .version = IPC_DUMP_NEWEST,
    };
    TRY(begin(dump));
    *out = STEAL(dump);
    return NULL;
}

void core_dump_destroy(struct core_dump *dump)
{
    if (!dump)
        return;
    channel_cancel(dump->runtime->channel, dump);
    watch_destroy(dump->tick);
    watch_destroy(dump->step);
    dump_stage_deinit(&dump->stage);
    output_destroy(dump->output);
    free(dump);
}

void core_dump_stop(struct core_dump *dump)
{
    dump->is_stopping = true;
}
