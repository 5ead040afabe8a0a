#include "fleet/agent/courier.h"

#include <inttypes.h>

#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/upload.h"
#include "net/outbox.h"

// The destinations and the notes of parcels are stored, and later releases must read them.
#define HUB "hub"
#define PYROSCOPE "pyroscope"
#define LABEL_NOTE "label:"

enum { MAX_PARCELS = 1000 }; // each costs about a KiB of memory

// The way to one destination.
struct route {
    struct courier *courier;
    const char *title;
    struct parcel *parcel; // that is being sent
    bool is_failing;
};

struct courier {
    struct courier_options options;
    struct loop *loop;
    struct outbox *outbox;
    struct route to_hub, to_pyroscope;
    struct hub_client *client;
    struct upload *upload;
    struct http_call *push;
};

static void note_origin(struct fields *notes, const struct assignment *assignment)
{
    if (assignment->is_local)
        fields_add(notes, "local", "true");
    if (assignment->origin.schedule)
        fields_add(notes, "schedule", "%s", assignment->origin.schedule);
    if (assignment->origin.order)
        fields_add(notes, "order", "%" PRId64, assignment->origin.order);
}

static struct assignment assignment_of(const struct parcel *parcel)
{
    const char *schedule = fields_get(&parcel->notes, "schedule"), *order = fields_get(&parcel->notes, "order");
    return (struct assignment){.origin = {schedule ? xstrdup(schedule) : NULL, order ? strtoll(order, NULL, 10) : 0},
                               .is_local = fields_get(&parcel->notes, "local")};
}

static void report_loss(const struct courier *courier, const struct parcel *parcel, struct error *err)
{
    SCOPED(assignment) struct assignment assignment = assignment_of(parcel);
    courier->options.lost(courier->options.context, &assignment, err);
}

static void on_dropped(void *context, const struct parcel *parcel)
{
    report_loss(context, parcel, error_create(ERROR_PARTIAL, "a recording was dropped from the agent's spool"));
}

// Takes over `err`. Without one, `receipt` says what became of the parcel.
static void conclude(struct route *route, struct error *err, const char *receipt)
{
    const struct courier *courier = route->courier;
    struct parcel *parcel = STEAL(route->parcel);
    bool may_pass = err && err->kind != ERROR_INPUT;
    if (!err) {
        SCOPED(assignment) struct assignment assignment = assignment_of(parcel);
        AUTO_FREE char *title = assignment_title(&assignment);
        messenger_say(&courier->options.messenger, MESSAGE_NOTE, "%s: %s (%s)", title, receipt,
                      format_size(parcel->size).text);
    } else if (!may_pass) {
        report_loss(courier, parcel, error_wrap(STEAL(err), "%s refused a recording", route->title));
    } else if (!route->is_failing) {
        AUTO_FREE char *cause = error_describe(err);
        messenger_say(&courier->options.messenger, MESSAGE_WARNING, "recordings for %s wait in the spool: %s",
                      route->title, cause);
    }
    error_destroy(err);
    route->is_failing = may_pass;
    outbox_sent(courier->outbox, parcel, may_pass ? PARCEL_TRY_LATER : PARCEL_DONE);
}

static void on_uploaded(void *context, struct error *err, const struct json_node *profile)
{
    struct courier *courier = context;
    AUTO_FREE char *receipt = xasprintf("stored as profile %" PRId64, json_whole(json_member(profile, "id"), 0));
    upload_destroy(STEAL(courier->upload));
    conclude(&courier->to_hub, err, receipt);
}

static void start_upload(struct courier *courier, struct parcel *parcel)
{
    SCOPED(assignment) struct assignment assignment = assignment_of(parcel);
    SCOPED(fields) struct fields labels = {0};
    array_each (note, &parcel->notes.pairs)
        if (text_starts_with(note->name, LABEL_NOTE))
            fields_add(&labels, note->name + strlen(LABEL_NOTE), "%s", note->value);
    struct upload_options options = {
        parcel->fd,          "trace.nettrace.gz", &labels, assignment.origin.schedule, assignment.origin.order,
        .done = on_uploaded, .context = courier};
    courier->to_hub.parcel = parcel;
    struct error *err = upload_start(courier->client, &options, &courier->upload);
    if (err)
        conclude(&courier->to_hub, err, NULL);
}

static void on_pushed(void *context, struct error *err, struct http_response *response)
{
    struct courier *courier = context;
    if (err)
        err->kind = ERROR_UNREACHABLE;
    else
        err = pyroscope_check(response);
    http_call_destroy(STEAL(courier->push));
    conclude(&courier->to_pyroscope, err, "pushed to Pyroscope");
}

static void start_push(struct courier *courier, struct parcel *parcel)
{
    struct http_call_options options = {
        .size = (uint64_t)parcel->size, .file = {true, parcel->fd}, .done = on_pushed, .context = courier};
    courier->to_pyroscope.parcel = parcel;
    courier->push = pyroscope_push(courier->options.pyroscope, courier->loop, options);
}

static void send_parcel(void *context, struct parcel *parcel)
{
    struct courier *courier = context;
    if (courier->client && text_equal(parcel->destination, HUB))
        start_upload(courier, parcel);
    else if (courier->options.pyroscope && text_equal(parcel->destination, PYROSCOPE))
        start_push(courier, parcel);
    else
        outbox_sent(courier->outbox, parcel, PARCEL_TRY_LATER);
}

struct error *courier_open(struct loop *loop, const struct courier_options *options, struct courier **out)
{
    AUTO_FREE struct courier *courier = NEW(struct courier);
    *courier = (struct courier){*options, loop, .to_hub = {courier, "the hub"}, .to_pyroscope = {courier, "Pyroscope"}};
    struct outbox_options spool = {options->folder, options->max_bytes, MAX_PARCELS, options->messenger,
                                   send_parcel,     on_dropped,         courier};
    TRY(outbox_open(loop, &spool, &courier->outbox));
    *out = STEAL(courier);
    return NULL;
}

void courier_destroy(struct courier *courier)
{
    if (!courier)
        return;
    upload_destroy(courier->upload);
    http_call_destroy(courier->push);
    outbox_destroy(courier->outbox);
    free(courier);
}

void courier_set_hub(struct courier *courier, struct hub_client *client)
{
    if (courier->upload && client != courier->client) {
        upload_destroy(STEAL(courier->upload));
        outbox_sent(courier->outbox, STEAL(courier->to_hub.parcel), PARCEL_TRY_LATER);
    }
    courier->client = client;
    if (client)
        outbox_retry_now(courier->outbox);
}

bool courier_has_pyroscope(const struct courier *courier)
{
    return courier->options.pyroscope;
}

bool courier_is_busy(const struct courier *courier)
{
    return outbox_is_busy(courier->outbox);
}

char *courier_draft_path(const struct courier *courier)
{
    return outbox_draft_path(courier->outbox);
}

struct error *courier_add_trace(struct courier *courier, const struct assignment *assignment,
                                const struct fields *labels, const char *draft_path)
{
    SCOPED(fields) struct fields notes = {0};
    note_origin(&notes, assignment);
    array_each (label, &labels->pairs) {
        AUTO_FREE char *name = xasprintf(LABEL_NOTE "%s", label->name);
        fields_add(&notes, name, "%s", label->value);
    }
    return outbox_add(courier->outbox, draft_path, HUB, &notes, NULL);
}

struct error *courier_add_pprof(struct courier *courier, const struct assignment *assignment,
                                const struct fields *labels, const struct pyroscope_kind *kind,
                                const struct buffer *pprof)
{
    AUTO_FREE char *path = courier_draft_path(courier);
    AUTO(output) struct output *output = NULL;
    TRY(output_open(path, &output));
    pyroscope_put_request(&output->buffer, kind, labels, pprof);
    TRY(output_commit(output));
    SCOPED(fields) struct fields notes = {0};
    note_origin(&notes, assignment);
    return outbox_add(courier->outbox, path, PYROSCOPE, &notes, NULL);
}
