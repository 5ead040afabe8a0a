#include "net/parcel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/json_tree.h"
#include "base/units.h"
#include "net/folder.h"

enum { VERSION = 1 };

// Waiting for more than this to reach the disk would hold up the loop.
#define LARGEST_SYNCED (64 * MIB)

char *parcel_path(const char *folder, const char *id, const char *extension)
{
    return xasprintf("%s/%s.%s", folder, id, extension);
}

static void describe(const struct parcel *parcel, struct buffer *out)
{
    struct json json = {out};
    json_open(&json, '{');
    json_integer_member(&json, "version", VERSION);
    json_text_member(&json, "destination", parcel->destination);
    json_integer_member(&json, "size", parcel->size);
    json_key(&json, "notes");
    json_open(&json, '{');
    array_each (note, &parcel->notes.pairs) {
        json_text_member(&json, note->name, note->value);
    }
    json_close(&json, '}');
    json_close(&json, '}');
}

// Returns 0 or an errno.
static int save(const char *folder, const char *draft_path, struct parcel *parcel)
{
    AUTO_FREE char *data_path = parcel_path(folder, parcel->id, "data"),
                   *path = parcel_path(folder, parcel->id, "json");
    AUTO_CLOSE int data = open(draft_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (data < 0 || fstat(data, &status) != 0)
        return errno;
    parcel->size = status.st_size;
    if (parcel->size <= LARGEST_SYNCED && fsync(data) != 0)
        return errno;

    SCOPED(buffer) struct buffer text = {0};
    describe(parcel, &text);
    AUTO_CLOSE int fd =
        rename(draft_path, data_path) == 0 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    int errnum = fd < 0 ? errno : file_write_all(fd, text.data, text.size);
    if (errnum || parcel->size > LARGEST_SYNCED)
        return errnum;
    return fsync(fd) != 0 ? errno : folder_sync_around(path);
}

struct error *parcel_save(const char *folder, const char *draft_path, struct parcel *parcel)
{
    int errnum = save(folder, draft_path, parcel);
    if (!errnum)
        return NULL;
    unlink(draft_path);
    parcel_erase(folder, parcel->id);
    return file_write_error(errnum, folder);
}

struct error *parcel_load(const char *folder, struct parcel *parcel)
{
    AUTO_FREE char *data_path = parcel_path(folder, parcel->id, "data"),
                   *path = parcel_path(folder, parcel->id, "json");
    SCOPED(buffer) struct buffer text = {0};
    int errnum = file_read_whole(path, MIB, &text);
    if (errnum)
        return error_errno(ERROR_UNSUPPORTED, errnum, "cannot read it");
    AUTO(json_tree) struct json_tree *tree = NULL;
    TRY(json_tree_parse(text.data, text.size, JSON_PLAIN, &tree));
    if (json_double(json_member(&tree->root, "version"), 0) > VERSION)
        return error_create(ERROR_UNSUPPORTED, "a later release wrote it");

    const char *destination = json_text(json_member(&tree->root, "destination"), NULL);
    struct stat status;
    if (!destination || lstat(data_path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (double)status.st_size != json_double(json_member(&tree->root, "size"), -1))
        return error_create(ERROR_INPUT, "it is not whole");
    parcel->destination = xstrdup(destination);
    parcel->size = status.st_size;
    for (const struct json_node *note = json_first(json_member(&tree->root, "notes")); note && note->key;
         note = note->next)
        fields_add(&parcel->notes, note->key, "%s", json_text(note, ""));
    return NULL;
}

void parcel_erase(const char *folder, const char *id)
{
    AUTO_FREE char *data_path = parcel_path(folder, id, "data"), *path = parcel_path(folder, id, "json");
    unlink(path);
    unlink(data_path);
}
