// Where artifacts go: the `Egress` settings as stores, with a spool before them for when a store is away.
#pragma once
#include "base/loop.h"
#include "base/messenger.h"
#include "monitor/settings/settings.h"
#include "net/fields.h"

// The members of `Egress`. What is read below has passed settings_check with them.
extern const struct setting_spec egress_settings[];

struct egress;
struct egress *egress_create(struct loop *loop, struct messenger messenger);

// Destroy every delivery first. What has not arrived stays in the spool for the next run.
void egress_destroy(struct egress *egress);
DEFINE_AUTO(egress)

// Begins no more uploads, and gives up those under way. Returns whether a store is still being told so.
bool egress_wind_down(struct egress *egress);

// Settings change in two steps, so that a reload can check all of its parts before it applies any. `root` is not kept.
struct egress_plan;
struct error *egress_plan_read(struct setting *root, struct egress_plan **out);
void egress_plan_destroy(struct egress_plan *plan);
DEFINE_AUTO(egress_plan)
bool egress_plan_has(const struct egress_plan *plan, const char *provider);
void egress_apply(struct egress *egress, struct egress_plan *plan); // takes it over

bool egress_has(const struct egress *egress, const char *provider);

// A name where the artifact can be written before egress_send. The caller frees it, and removes the file if it is not
// sent.
struct error *egress_draft_path(struct egress *egress, char **out);

struct artifact {
    const char *path; // from egress_draft_path; egress_send takes over the file
    const char *name; // any text: it is made one safe file name
    const char *content_type;
    const struct fields *metadata;    // or NULL
    const struct fields *environment; // the target's variables, for a provider's `metadata` setting; or NULL
};

// Both calls come from the loop, and may destroy the delivery.
struct delivery_observer {
    // An attempt failed, and the artifact waits in the spool for the next. `cause` is borrowed. May be NULL.
    void (*delayed)(void *context, const struct error *cause);

    // It has arrived at `location`, or with `err`, which is taken over, it never will. The location may be a
    // pre-signed address, so it is not for the log.
    void (*done)(void *context, struct error *err, const char *location);
    void *context;
};

struct delivery;
struct error *egress_send(struct egress *egress, const char *provider, const struct artifact *artifact,
                          struct delivery_observer observer, struct delivery **out);

// Every delivery ends with one of these. The first only stops observing, and the artifact is still sent; the second
// discards it, unless it has arrived.
void delivery_destroy(struct delivery *delivery);
void delivery_cancel(struct delivery *delivery);
