#include "net/outbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "net/crypto.h"
#include "net/folder.h"
#include "net/parcel_file.h"

#define LONGEST_REST_NS (60 * NS_PER_SECOND)
enum { ID_LENGTH = 24 };

// A parcel, and what its owner does not see of it. A destination's rest is kept with each of its parcels.
struct entry {
    struct parcel parcel;
    unsigned attempts;
    int64_t rest_ns, rests_until_ns;
};

struct outbox {
    struct outbox_options options;
    char *folder;
    int lock;
    struct watch *turn;
    ARRAY(struct entry *) entries; // oldest first
};

static char *make_id(void)
{
    uint32_t chance;
    crypto_random(&chance, sizeof chance);
    return xasprintf("%016" PRIx64 "%08" PRIx32, clock_unix_ns(), chance);
}

static void entry_destroy(struct entry *entry)
{
    free(entry->parcel.id);
    free(entry->parcel.destination);
    fields_deinit(&entry->parcel.notes);
    file_close(&entry->parcel.fd);
    free(entry);
}

static bool is_being_sent(const struct entry *entry)
{
    return entry->parcel.fd >= 0;
}

static bool go_together(const struct entry *a, const struct entry *b)
{
    return text_equal(a->parcel.destination, b->parcel.destination);
}

void outbox_withdraw(struct outbox *outbox, struct parcel *parcel)
{
    size_t kept = 0;
    array_each (entry, &outbox->entries)
        if (&(*entry)->parcel != parcel)
            outbox->entries.items[kept++] = *entry;
    outbox->entries.count = kept;
    parcel_erase(outbox->folder, parcel->id);
    entry_destroy((struct entry *)parcel);
}

static void drop(struct outbox *outbox, struct entry *entry, const char *why)
{
    messenger_say(&outbox->options.messenger, MESSAGE_WARNING, "dropped %s that waited for '%s' in %s: %s",
                  format_size(entry->parcel.size).text, entry->parcel.destination, outbox->folder, why);
    if (outbox->options.dropped)
        outbox->options.dropped(outbox->options.context, &entry->parcel);
    outbox_withdraw(outbox, &entry->parcel);
}

// One that can never fit goes before it pushes out the others.
static struct entry *next_to_drop(const struct outbox *outbox)
{
    struct entry *oldest = NULL;
    int64_t bytes = 0;
    for (size_t i = 0; i < outbox->entries.count; i++) {
        struct entry *entry = outbox->entries.items[i];
        if (is_being_sent(entry) || (i + 1 == outbox->entries.count && !entry->attempts))
            continue;
        if (entry->parcel.size > outbox->options.max_bytes)
            return entry;
        bytes += entry->parcel.size;
        oldest = oldest ? oldest : entry;
    }
    return bytes > outbox->options.max_bytes || outbox->entries.count > outbox->options.max_parcels ? oldest : NULL;
}

static bool is_next_of_its_destination(const struct outbox *outbox, const struct entry *entry)
{
    bool is_older = true;
    array_each (other, &outbox->entries) {
        is_older &= *other != entry;
        if (go_together(*other, entry) && (is_being_sent(*other) || (*other)->attempts < entry->attempts + is_older))
            return false;
    }
    return true;
}

// Returns the parcel that is due, or else NULL and sets the timer.
static struct entry *next_to_send(const struct outbox *outbox)
{
    int64_t now_ns = clock_monotonic_ns(), soonest_ns = INT64_MAX;
    array_each (entry, &outbox->entries) {
        if ((*entry)->rests_until_ns > now_ns)
            soonest_ns = MIN_OF(soonest_ns, (*entry)->rests_until_ns);
        else if (is_next_of_its_destination(outbox, *entry))
            return *entry;
    }
    if (soonest_ns != INT64_MAX)
        watch_schedule(outbox->turn, soonest_ns - now_ns);
    return NULL;
}

static void send_entry(struct outbox *outbox, struct entry *entry)
{
    AUTO_FREE char *path = parcel_path(outbox->folder, entry->parcel.id, "data");
    entry->parcel.fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (entry->parcel.fd >= 0)
        outbox->options.send(outbox->options.context, &entry->parcel);
    else if (errno == ENOENT || errno == ELOOP)
        drop(outbox, entry, "its file is gone");
    else
        outbox_sent(outbox, &entry->parcel, PARCEL_TRY_LATER);
}

static void take_turn(void *context)
{
    struct outbox *outbox = context;
    for (struct entry *entry; (entry = next_to_send(outbox));)
        send_entry(outbox, entry);
    for (struct entry *entry; (entry = next_to_drop(outbox));)
        drop(outbox, entry, "the spool is full");
}

static void set_rest(struct outbox *outbox, const struct entry *like, int64_t rest_ns)
{
    // So that a fleet does not come back all at once.
    int64_t until_ns = clock_monotonic_ns() + rest_ns - crypto_random_up_to(rest_ns / 4);
    array_each (entry, &outbox->entries) {
        if (!like || go_together(*entry, like)) {
            (*entry)->rest_ns = rest_ns;
            (*entry)->rests_until_ns = until_ns;
        }
    }
    watch_schedule(outbox->turn, 0);
}

void outbox_sent(struct outbox *outbox, struct parcel *parcel, enum parcel_fate fate)
{
    struct entry *entry = (struct entry *)parcel;
    file_close(&parcel->fd);
    entry->attempts++;
    set_rest(outbox, entry,
             fate == PARCEL_DONE ? 0 : MIN_OF(MAX_OF(2 * entry->rest_ns, NS_PER_SECOND), LONGEST_REST_NS));
    if (fate == PARCEL_DONE)
        outbox_withdraw(outbox, parcel);
}

void outbox_retry_now(struct outbox *outbox)
{
    set_rest(outbox, NULL, 0);
}

bool outbox_is_busy(const struct outbox *outbox)
{
    int64_t now_ns = clock_monotonic_ns();
    array_each (entry, &outbox->entries)
        if (is_being_sent(*entry) || (*entry)->rests_until_ns <= now_ns)
            return true;
    return false;
}

void outbox_set_bound(struct outbox *outbox, int64_t max_bytes)
{
    outbox->options.max_bytes = max_bytes;
    watch_schedule(outbox->turn, 0);
}

char *outbox_draft_path(const struct outbox *outbox)
{
    AUTO_FREE char *id = make_id();
    return parcel_path(outbox->folder, id, "draft");
}

struct error *outbox_add(struct outbox *outbox, const char *path, const char *destination, const struct fields *notes,
                         struct parcel **out)
{
    struct entry *entry = NEW(struct entry);
    entry->parcel = (struct parcel){make_id(), xstrdup(destination), .fd = -1};
    fields_add_all(&entry->parcel.notes, notes);
    struct error *err = parcel_save(outbox->folder, path, &entry->parcel);
    if (err) {
        entry_destroy(entry);
        return err;
    }
    *array_push(&outbox->entries) = entry;
    set_rest(outbox, entry, 0);
    if (out)
        *out = &entry->parcel;
    return NULL;
}

static void recover(struct outbox *outbox, const char *name)
{
    struct entry *entry = NEW(struct entry);
    entry->parcel = (struct parcel){xstrndup(name, ID_LENGTH), .fd = -1};
    AUTO(error) struct error *err = parcel_load(outbox->folder, &entry->parcel);
    if (!err) {
        *array_push(&outbox->entries) = entry;
        return;
    }
    bool is_kept = err->kind == ERROR_UNSUPPORTED;
    messenger_say(&outbox->options.messenger, MESSAGE_WARNING, "%s %s/%s: %s", is_kept ? "skipped" : "dropped",
                  outbox->folder, name, err->message);
    if (!is_kept)
        parcel_erase(outbox->folder, entry->parcel.id);
    entry_destroy(entry);
}

// Only names of our own making are touched, in case the folder holds other things.
static void take_leftover(struct outbox *outbox, const char *name)
{
    const char *extension = strspn(name, "0123456789abcdef") == ID_LENGTH ? name + ID_LENGTH : "";
    AUTO_FREE char *description = xasprintf("%.*s.json", ID_LENGTH, name);
    if (text_equal(extension, ".json"))
        recover(outbox, name);
    else if (text_starts_with(name, ".clrlens-") || text_equal(extension, ".draft") ||
             (text_equal(extension, ".data") && faccessat(outbox->lock, description, F_OK, 0) != 0))
        unlinkat(outbox->lock, name, 0);
}

static struct error *claim_folder(struct outbox *outbox)
{
    const char *folder = outbox->folder;
    int errnum = folder_make(folder, 0700);
    if (errnum)
        return error_errno(ERROR_UNREACHABLE, errnum, "cannot make the folder %s", folder);
    struct stat status;
    outbox->lock = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (outbox->lock < 0 || fstat(outbox->lock, &status) != 0)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot open the folder %s", folder);
    // Whoever can write to it can have us send any file of theirs.
    if (status.st_uid != geteuid() || (status.st_mode & S_IWOTH))
        return error_hint(error_create(ERROR_UNREACHABLE, "the folder %s is not this user's alone", folder),
                          "name a new folder within it");
    if (flock(outbox->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        struct error *err = error_create(ERROR_UNREACHABLE, "another process has its spool in %s", folder);
        err->errnum = EWOULDBLOCK;
        return err;
    }
    return NULL;
}

struct error *outbox_open(struct loop *loop, const struct outbox_options *options, struct outbox **out)
{
    AUTO(outbox) struct outbox *outbox = NEW(struct outbox);
    *outbox = (struct outbox){*options, xstrdup(options->folder), -1, watch_timer(loop, take_turn, outbox)};
    TRY(claim_folder(outbox));
    AUTO_FREE struct dirent **names = NULL;
    for (int i = 0, count = scandir(outbox->folder, &names, NULL, alphasort); i < count; i++) {
        take_leftover(outbox, names[i]->d_name);
        free(names[i]);
    }
    watch_schedule(outbox->turn, 0);
    *out = STEAL(outbox);
    return NULL;
}

void outbox_destroy(struct outbox *outbox)
{
    if (!outbox)
        return;
    array_each (entry, &outbox->entries)
        entry_destroy(*entry);
    array_deinit(&outbox->entries);
    watch_destroy(outbox->turn);
    file_close(&outbox->lock);
    free(outbox->folder);
    free(outbox);
}
