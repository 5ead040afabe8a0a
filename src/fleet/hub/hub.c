#include "fleet/hub/state.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/hub/api.h"
#include "fleet/hub/intake.h"
#include "fleet/hub/task.h"
#include "fleet/hub/upkeep.h"
#include "fleet/hub/webhook.h"
#include "net/crypto.h"
#include "net/folder.h"
#include "net/url.h"

char *hub_path(const struct hub *hub, const char *name)
{
    return xasprintf("%s/%s", hub->folder, name);
}

bool hub_complain(const struct hub *hub, struct error *err)
{
    if (!err)
        return false;
    AUTO_FREE char *text = error_describe(err);
    messenger_say(&hub->options.messenger, MESSAGE_WARNING, "%s", text);
    error_destroy(err);
    return true;
}

char *hub_random_text(size_t digits)
{
    struct digest random;
    crypto_random(&random, sizeof random);
    return xstrndup(crypto_hex(random).text, digits);
}

struct error *hub_own_identity(struct hub *hub, struct tls_identity **out)
{
    AUTO_FREE char *path = hub_path(hub, HUB_CERTIFICATE);
    if (access(path, F_OK) == 0)
        return tls_identity_load(path, NULL, NULL, out);
    SCOPED(url) struct url url = {0};
    error_destroy(url_parse(hub->options.public_url ? hub->options.public_url : hub->options.listen, &url));
    TRY(tls_identity_make(url.host, out));
    return tls_identity_save(*out, path);
}

static struct error *make_folders(struct hub *hub)
{
    const char *given = hub->options.data;
    AUTO_FREE char *folder = given ? xstrdup(given) : folder_of_user("XDG_DATA_HOME", ".local/share", "clrlens");
    if (!folder)
        return error_hint(error_create(ERROR_INPUT, "neither XDG_DATA_HOME nor HOME is set"), "give --data DIR");
    AUTO_FREE char *index = xasprintf("%s/" HUB_INDEX, folder);
    if (hub->options.must_exist && access(index, F_OK) != 0)
        return error_hint(error_errno(ERROR_INPUT, errno, "cannot find a hub's data in %s", folder),
                          "give its folder with --data; `clrlens hub serve` makes a new hub");
    int errnum = folder_make(folder, 0700);
    if (errnum || !(hub->folder = realpath(folder, NULL)))
        return error_hint(error_errno(ERROR_UNREACHABLE, errnum ? errnum : errno, "cannot use the folder %s", folder),
                          "choose another with --data");
    TRY(db_open(index, &hub->db));
    static const char *const inner[] = {UPLOAD_FOLDER, TASK_FOLDER};
    for (size_t i = 0; i < COUNT_OF(inner); i++) {
        AUTO_FREE char *path = hub_path(hub, inner[i]);
        if ((errnum = folder_make(path, 0700)))
            return error_errno(ERROR_UNREACHABLE, errnum, "cannot make the folder %s", path);
    }
    return NULL;
}

static struct error *open_store(struct hub *hub)
{
    const char *given = hub->options.store;
    AUTO_FREE char *address = given ? xstrdup(given) : db_setting(hub->db, "store");
    if (address && strstr(address, "://")) {
        hub->store_address = STEAL(address);
        return store_open(hub->store_address, &hub->store);
    }
    AUTO_FREE char *path = address ? STEAL(address) : hub_path(hub, HUB_RECORDINGS);
    int errnum = folder_make(path, 0700);
    if (errnum || !(hub->store_address = realpath(path, NULL)))
        return error_errno(ERROR_UNREACHABLE, errnum ? errnum : errno, "cannot use the folder %s", path);
    hub->store_folder = hub->store_address;
    AUTO_FREE char *staging = hub_path(hub, TASK_FOLDER);
    return store_open_folder(&(struct folder_settings){hub->store_folder, staging}, &hub->store);
}

static void settle(int64_t *option, struct db *db, const char *key, int64_t usual)
{
    if (!*option && key)
        *option = DB_INTEGER(db, "SELECT value FROM settings WHERE key = ?", value_text(key));
    if (!*option)
        *option = usual;
}

struct error *hub_open(struct loop *loop, const struct hub_options *options, struct hub **out)
{
    AUTO(hub) struct hub *hub = NEW(struct hub);
    *hub = (struct hub){.loop = loop, .options = *options, .lock_fd = -1};
    TRY(make_folders(hub));
    struct hub_options *own = &hub->options;
    own->listen = own->listen ? own->listen : HUB_DEFAULT_LISTEN;
    settle(&own->max_upload_bytes, hub->db, NULL, 2 * GIB);
    settle(&own->workers, hub->db, NULL, 2);
    settle(&own->worker_memory_bytes, hub->db, NULL, 2 * GIB);
    settle(&own->keep_ns, hub->db, "keep_ns", NS_PER_SECOND * 86400 * 30);
    settle(&own->keep_bytes, hub->db, "keep_bytes", 20 * GIB);
    hub->store_failure = open_store(hub);
    TRY(db_commit(hub->db));
    hub->tasks = task_queue_create(hub);
    hub->server = api_create_server(hub);
    *out = STEAL(hub);
    return NULL;
}

void hub_destroy(struct hub *hub)
{
    if (!hub)
        return;
    http_server_destroy(hub->server); // which ends the tasks of its requests
    intake_abandon_all(hub);
    task_queue_destroy(hub->tasks);
    webhook_destroy(hub->webhook);
    upkeep_destroy(hub->upkeep);
    tls_identity_destroy(hub->identity);
    store_destroy(hub->store);
    error_destroy(hub->store_failure);
    db_destroy(hub->db);
    file_close(&hub->lock_fd);
    free(hub->store_address);
    free(hub->url);
    free(hub->folder);
    free(hub);
}

struct error *hub_check_store(const struct hub *hub)
{
    if (!hub->store_failure)
        return NULL;
    AUTO_FREE char *cause = error_describe(hub->store_failure);
    struct error *err = error_create(hub->store_failure->kind, "cannot use the store: %s", cause);
    return hub->store_failure->hint ? error_hint(err, "%s", hub->store_failure->hint) : err;
}

struct http_server *hub_server(const struct hub *hub)
{
    return hub->server;
}
