// The upload spool: files that wait in a folder, across restarts, until their owner has sent them.
//
// Each file goes to a destination, which is only a name here. A destination's files are sent one at a time: the least
// tried first, then the oldest. After a failure it rests for 1 s, then twice as long each time up to a minute or until
// a new file comes, and holds up no other. When the files that wait outgrow the bound, the oldest are dropped with a
// warning. The newest is always tried once, even if it alone is larger than the bound.
#pragma once
#include "base/loop.h"
#include "base/messenger.h"
#include "net/fields.h"

struct parcel {
    char *id;
    char *destination;
    struct fields notes; // the owner's; they are stored, so no secrets
    int64_t size;
    int fd; // open while it is being sent
};

struct outbox_options {
    const char *folder; // made with mode 0700 if need be; it must be this user's, and no other process's outbox
    int64_t max_bytes;
    unsigned max_parcels;
    struct messenger messenger;

    // Starts sending, and calls outbox_sent, now or later.
    void (*send)(void *context, struct parcel *parcel);

    // A parcel was dropped to keep the bound. May be NULL.
    void (*dropped)(void *context, const struct parcel *parcel);
    void *context;
};

// What an earlier run left is sent once the loop runs. If another process has the folder, errnum is EWOULDBLOCK.
struct outbox;
struct error *outbox_open(struct loop *loop, const struct outbox_options *options, struct outbox **out);

// The owner first cancels what it is sending. Those parcels stay for the next run.
void outbox_destroy(struct outbox *outbox);
DEFINE_AUTO(outbox)

// A fresh name within the folder, where a file can grow before outbox_add. The caller frees it. The next outbox_open
// removes a file that was never added.
char *outbox_draft_path(const struct outbox *outbox);

// Moves the file at `path`, from outbox_draft_path, into the queue, or removes it. One of up to 64 MiB is on
// the disk by then, and a larger one on its way. `out` may be NULL; the parcel lasts until it is sent, dropped or
// withdrawn.
struct error *outbox_add(struct outbox *outbox, const char *path, const char *destination, const struct fields *notes,
                         struct parcel **out);

enum parcel_fate { PARCEL_DONE, PARCEL_TRY_LATER };

// Ends a `send`. PARCEL_DONE removes the parcel: it arrived, or never can.
void outbox_sent(struct outbox *outbox, struct parcel *parcel, enum parcel_fate fate);

// Removes a parcel that is not being sent.
void outbox_withdraw(struct outbox *outbox, struct parcel *parcel);

// Ends every rest, as when settings have changed or the other side is known to be back.
void outbox_retry_now(struct outbox *outbox);

// Whether a parcel is being sent, or is about to be.
bool outbox_is_busy(const struct outbox *outbox);

void outbox_set_bound(struct outbox *outbox, int64_t max_bytes);
