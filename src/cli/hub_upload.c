#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_session.h"
#include "fleet/agent/labels.h"
#include "fleet/upload.h"

enum { RETRIES = 4 };

struct upload_args {
    struct hub_args hub;
    struct show_args show;
    struct text_list labels;
};

#define FIELD(name) offsetof(struct upload_args, name)

static const struct option_spec options[] = {
    {"label", 0, OPTION_LIST, FIELD(labels), "KEY=VALUE", "such as service=orders or version=1.4; may be repeated"},
    {0},
};

struct sending {
    struct hub_session session;
    struct fields labels;
    struct table *stored;
    enum show_format format;
    struct error *outcome;
};

static void sending_deinit(struct sending *sending)
{
    hub_session_deinit(&sending->session);
    fields_deinit(&sending->labels);
}

// An upload must be able to go back, which a pipe cannot.
static struct error *copy_stream(int from, const char *path, int *out_fd)
{
    TRY(file_create_unlinked(out_fd));
    char bytes[64 * KIB];
    for (ssize_t size; (size = read(from, bytes, sizeof bytes));) {
        if (size < 0)
            return error_errno(ERROR_INPUT, errno, "cannot read %s", path);
        int errnum = file_write_all(*out_fd, bytes, (size_t)size);
        if (errnum)
            return file_write_error(errnum, "a temporary file");
    }
    return NULL;
}

static struct error *open_file(const char *path, int *out_fd)
{
    AUTO_CLOSE int fd = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_errno(ERROR_INPUT, errno, "cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return copy_stream(fd, path, out_fd);
    *out_fd = file_steal(&fd);
    return NULL;
}

static void on_progress(void *context, int64_t sent, int64_t size)
{
    (void)context;
    if (sent < size)
        console_progress("Sent %s of %s", format_size(sent).text, format_size(size).text);
    else
        console_progress("The hub is examining it");
}

static void on_done(void *context, struct error *err, const struct json_node *profile)
{
    struct sending *sending = context;
    sending->outcome = err;
    if (!err)
        hub_add_row(sending->stored, profile, sending->format);
    console_progress_end();
    loop_quit(sending->session.loop);
}

static struct error *send_file(struct sending *sending, const char *path)
{
    AUTO_CLOSE int fd = -1;
    TRY(open_file(path, &fd));
    struct upload_options settings = {fd,
                                      text_equal(path, "-") ? "standard input" : text_basename(path),
                                      &sending->labels,
                                      .retries = RETRIES,
                                      on_progress,
                                      on_done,
                                      sending};
    AUTO(upload) struct upload *upload = NULL;
    TRY(upload_start(sending->session.client, &settings, &upload));
    loop_run(sending->session.loop);
    return error_wrap(STEAL(sending->outcome), "cannot upload %s", settings.name);
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct upload_args *args = arguments;
    AUTO(report) struct report *report = report_create("profiles", NULL);
    SCOPED(sending) struct sending sending = {.stored = hub_add_profile_table(report), args->show.format};
    array_each (label, &args->labels)
        TRY(labels_add_given(&sending.labels, *label));
    TRY(hub_session_init(&sending.session, &args->hub));
    AUTO(error) struct error *err = NULL;
    for (size_t i = 0; i < call->operands.count && !err; i++)
        err = send_file(&sending, call->operands.items[i]);
    if (!sending.stored->row_count)
        return STEAL(err);
    TRY(show_report(report, &args->show));
    if (err)
        err->kind = ERROR_PARTIAL;
    return STEAL(err);
}

const struct command hub_upload_command = {
    .name = "upload",
    .summary = "store recordings in the hub, and have them examined",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .groups =
        (const struct option_group[]){
            {"Options", options}, HUB_GROUPS(FIELD(hub)), {"Output", show_options, FIELD(show)}, {0}},
    .details = "An upload that was cut short goes on when it is repeated, and the same file is stored once.\n",
    .args_size = sizeof(struct upload_args),
    .defaults = &(const struct upload_args){.show.is_listing = true},
    .run = run,
};
