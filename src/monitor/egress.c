#include "monitor/egress.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "monitor/egress_plan.h"
#include "net/outbox.h"

#define METADATA_NOTE "metadata:"
#define CLOSING "the monitor is shutting down"
enum { MAX_PARCELS = 1000, LONGEST_NAME = 200, SPOOLS_PER_NAME = 16 };

struct egress {
    struct loop *loop;
    struct messenger messenger;
    struct egress_plan *plan;
    struct outbox *outbox; // once there is a provider
    char *spool_folder;    // as the plan then had it
    struct delivery *deliveries;
    bool is_closing;
};

// An artifact on its way. It lasts while it is in the spool, and for as long as it is observed.
struct delivery {
    struct egress *egress;
    struct delivery *next;
    struct parcel *parcel; // NULL once it has arrived or is lost
    struct transfer *transfer;
    struct delivery_observer observer;
    char *complaint; // the last that was logged
};

struct egress *egress_create(struct loop *loop, struct messenger messenger)
{
    struct egress *egress = NEW(struct egress);
    *egress = (struct egress){loop, messenger};
    return egress;
}

static void forget(struct delivery *delivery)
{
    struct delivery **link = &delivery->egress->deliveries;
    while (*link != delivery)
        link = &(*link)->next;
    *link = delivery->next;
    transfer_destroy(delivery->transfer);
    free(delivery->complaint);
    free(delivery);
}

void egress_destroy(struct egress *egress)
{
    if (!egress)
        return;
    for (struct delivery *next, *delivery = egress->deliveries; delivery; delivery = next) {
        next = delivery->next;
        forget(delivery);
    }
    outbox_destroy(egress->outbox);
    egress_plan_destroy(egress->plan);
    free(egress->spool_folder);
    free(egress);
}

static struct delivery *delivery_of(struct egress *egress, struct parcel *parcel)
{
    for (struct delivery *delivery = egress->deliveries; delivery; delivery = delivery->next)
        if (delivery->parcel == parcel)
            return delivery;
    struct delivery *delivery = NEW(struct delivery);
    *delivery = (struct delivery){egress, egress->deliveries, parcel};
    egress->deliveries = delivery;
    return delivery;
}

static const char *name_of(const struct parcel *parcel)
{
    const char *name = fields_get(&parcel->notes, "name");
    return name ? name : parcel->id;
}

static void conclude(struct delivery *delivery, struct error *err, const char *location)
{
    delivery->parcel = NULL;
    if (delivery->observer.done) {
        delivery->observer.done(delivery->observer.context, err, location);
    } else {
        error_destroy(err);
        forget(delivery);
    }
}

static void postpone(struct delivery *delivery, struct error *cause)
{
    struct egress *egress = delivery->egress;
    AUTO(error)
    struct error *err =
        error_wrap(cause, "cannot send %s to '%s'", name_of(delivery->parcel), delivery->parcel->destination);
    AUTO_FREE char *complaint = error_describe(err);
    if (!delivery->complaint || !text_equal(complaint, delivery->complaint))
        messenger_say(&egress->messenger, MESSAGE_WARNING, "%s; it waits in the spool", complaint);
    free(delivery->complaint);
    delivery->complaint = STEAL(complaint);
    outbox_sent(egress->outbox, delivery->parcel, PARCEL_TRY_LATER);
    if (delivery->observer.delayed)
        delivery->observer.delayed(delivery->observer.context, err);
}

static void end_transfer(void *context, struct error *err, const char *location)
{
    struct delivery *delivery = context;
    struct egress *egress = delivery->egress;
    AUTO_FREE char *place = location ? xstrdup(location) : NULL;
    transfer_destroy(STEAL(delivery->transfer));
    if (err) {
        postpone(delivery, err);
        return;
    }
    messenger_say(&egress->messenger, MESSAGE_NOTE, "sent %s to '%s'", name_of(delivery->parcel),
                  delivery->parcel->destination);
    outbox_sent(egress->outbox, delivery->parcel, PARCEL_DONE);
    conclude(delivery, NULL, place);
}

static void send_parcel(void *context, struct parcel *parcel)
{
    struct egress *egress = context;
    struct delivery *delivery = delivery_of(egress, parcel);
    const struct egress_provider *provider = egress_plan_find(egress->plan, parcel->destination);
    if (egress->is_closing || !provider) {
        postpone(delivery, error_create(ERROR_INPUT, provider ? CLOSING : "the settings no longer have that provider"));
        return;
    }
    SCOPED(fields) struct fields metadata = {0};
    array_each (note, &parcel->notes.pairs)
        if (text_starts_with(note->name, METADATA_NOTE))
            fields_add(&metadata, note->name + strlen(METADATA_NOTE), "%s", note->value);
    struct store_object object = {name_of(parcel), fields_get(&parcel->notes, "type"), &metadata};
    delivery->transfer = store_put(provider->store, egress->loop, &object, parcel->fd, end_transfer, delivery);
}

static void lose_parcel(void *context, const struct parcel *parcel)
{
    struct delivery *delivery = delivery_of(context, (struct parcel *)parcel);
    struct error *err =
        error_create(ERROR_PARTIAL, "%s was dropped from the spool before it could be sent", name_of(parcel));
    if (delivery->complaint)
        err->cause = error_create(ERROR_UNREACHABLE, "%s", delivery->complaint);
    conclude(delivery, error_hint(err, "raise Egress:Spool:MaxSizeMegabytes"), NULL);
}

static struct error *open_spool(struct egress *egress)
{
    const struct egress_plan *plan = egress->plan;
    if (!plan || !plan->spool_folder)
        return error_create(ERROR_INPUT, "the settings have no egress provider");
    for (int number = 1;; number++) {
        AUTO_FREE char *folder = xasprintf(number == 1 ? "%s" : "%s-%d", plan->spool_folder, number);
        struct outbox_options options = {folder,      plan->spool_bytes, MAX_PARCELS, egress->messenger,
                                         send_parcel, lose_parcel,       egress};
        struct error *err = outbox_open(egress->loop, &options, &egress->outbox);
        if (!err) {
            egress->spool_folder = xstrdup(plan->spool_folder);
            return NULL;
        }
        if (err->errnum != EWOULDBLOCK || plan->is_spool_chosen || number == SPOOLS_PER_NAME)
            return error_hint(error_wrap(err, "there is no spool for egress"),
                              "set Egress:Spool:DirectoryPath to a new folder that can be written");
        error_destroy(err);
    }
}

void egress_apply(struct egress *egress, struct egress_plan *plan)
{
    egress_plan_destroy(egress->plan);
    egress->plan = plan;
    if (egress->outbox) {
        if (plan->spool_folder && !text_equal(plan->spool_folder, egress->spool_folder))
            messenger_say(&egress->messenger, MESSAGE_WARNING, "the spool stays in %s until the monitor is restarted",
                          egress->spool_folder);
        outbox_set_bound(egress->outbox, plan->spool_bytes);
        outbox_retry_now(egress->outbox);
    } else if (plan->spool_folder) {
        AUTO(error) struct error *err = open_spool(egress);
        AUTO_FREE char *text = error_explain(err);
        if (err)
            messenger_say(&egress->messenger, MESSAGE_WARNING, "%s", text);
    }
}

bool egress_wind_down(struct egress *egress)
{
    bool is_busy = false;
    egress->is_closing = true;
    for (const struct delivery *delivery = egress->deliveries; delivery; delivery = delivery->next) {
        if (delivery->transfer)
            transfer_give_up(delivery->transfer, error_create(ERROR_PARTIAL, CLOSING));
        is_busy |= delivery->transfer != NULL;
    }
    return is_busy;
}

bool egress_has(const struct egress *egress, const char *provider)
{
    return egress_plan_has(egress->plan, provider);
}

struct error *egress_draft_path(struct egress *egress, char **out)
{
    if (!egress->outbox)
        TRY(open_spool(egress));
    *out = outbox_draft_path(egress->outbox);
    return NULL;
}

// The end is kept, because the extension is there.
static char *safe_name(const char *name)
{
    size_t size = strlen(name);
    char *safe = xstrdup(size ? name + (size - MIN_OF(size, LONGEST_NAME)) : "artifact");
    for (char *at = safe; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == safe || !strchr("-.", *at)))
            *at = '_';
    return safe;
}

static void add_metadata(struct fields *notes, const char *key, const char *value)
{
    AUTO_FREE char *name = xasprintf(METADATA_NOTE "%s", key);
    if (value)
        fields_add(notes, name, "%.2000s", value);
}

struct error *egress_send(struct egress *egress, const char *provider, const struct artifact *artifact,
                          struct delivery_observer observer, struct delivery **out)
{
    SCOPED(fields) struct fields notes = {0};
    AUTO_FREE char *name = safe_name(artifact->name);
    fields_add(&notes, "name", "%s", name);
    if (artifact->content_type)
        fields_add(&notes, "type", "%s", artifact->content_type);
    if (artifact->metadata)
        array_each (pair, &artifact->metadata->pairs)
            add_metadata(&notes, pair->name, pair->value);
    const struct egress_provider *known = egress_plan_find(egress->plan, provider); // a reload may have removed it
    if (known && artifact->environment)
        array_each (pair, &known->variables.pairs)
            add_metadata(&notes, pair->name, fields_get(artifact->environment, pair->value));

    struct parcel *parcel;
    TRY(outbox_add(egress->outbox, artifact->path, known ? known->name : provider, &notes, &parcel));
    *out = delivery_of(egress, parcel);
    (*out)->observer = observer;
    return NULL;
}

void delivery_destroy(struct delivery *delivery)
{
    if (!delivery)
        return;
    delivery->observer = (struct delivery_observer){0};
    if (!delivery->parcel)
        forget(delivery);
}

void delivery_cancel(struct delivery *delivery)
{
    if (!delivery)
        return;
    if (delivery->transfer)
        outbox_sent(delivery->egress->outbox, delivery->parcel, PARCEL_DONE);
    else if (delivery->parcel)
        outbox_withdraw(delivery->egress->outbox, delivery->parcel);
    forget(delivery);
}
