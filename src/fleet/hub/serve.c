// From an open hub to one that serves.
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/text.h"
#include "base/units.h"
#include "fleet/hub/state.h"
#include "fleet/hub/upkeep.h"
#include "fleet/hub/webhook.h"
#include "net/url.h"

static struct error *check_addresses(const struct hub_options *options, const struct url *listen)
{
    SCOPED(url) struct url public = {0}, webhook = {0};
    if (options->public_url)
        TRY(error_wrap(url_parse(options->public_url, &public), "--public-url is wrong"));
    if (options->webhook)
        TRY(error_wrap(url_parse(options->webhook, &webhook), "--webhook is wrong"));
    if (options->is_behind_proxy && !options->public_url)
        return error_hint(error_create(ERROR_INPUT, "--behind-proxy needs --public-url"),
                          "give the proxy's address, as in --public-url https://hub.example.com");
    if (options->public_url && !public.secure && !url_is_loopback(&public))
        return error_create(ERROR_INPUT, "--public-url must be https, or tokens would cross the network in the clear");
    if (!listen->secure && !url_is_loopback(listen) && !options->is_behind_proxy)
        return error_hint(error_create(ERROR_INPUT, "plain http is only for loopback, and %s is not", listen->host),
                          "listen on https://, or give --behind-proxy --public-url URL if a proxy does the TLS");
    if (options->key_path && !options->certificate_path)
        return error_create(ERROR_INPUT, "--key needs --cert");
    if (options->certificate_path && !listen->secure)
        return error_hint(error_create(ERROR_INPUT, "--cert is for https"), "give --listen https://HOST:PORT");
    return NULL;
}

static struct error *take_lock(struct hub *hub)
{
    AUTO_FREE char *path = hub_path(hub, HUB_LOCK);
    hub->lock_fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (hub->lock_fd >= 0 && flock(hub->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return NULL;
    return errno == EWOULDBLOCK ? error_hint(error_create(ERROR_UNREACHABLE, "another hub is serving %s", hub->folder),
                                             "stop it, or choose another folder with --data")
                                : error_errno(ERROR_UNREACHABLE, errno, "cannot lock %s", path);
}

static void remember_store(struct hub *hub)
{
    AUTO_FREE char *usual = hub_path(hub, HUB_RECORDINGS), *earlier = db_setting(hub->db, "store");
    if (!hub->options.store || text_equal(earlier ? earlier : usual, hub->store_address))
        return;
    if (DB_INTEGER(hub->db, "SELECT count(*) FROM services"))
        messenger_say(&hub->options.messenger, MESSAGE_WARNING,
                      "the recordings so far were kept in %s: copy them to %s under the same names",
                      earlier ? earlier : usual, hub->store_address);
    // The usual one goes unsaid, so that the folder can be moved.
    db_set(hub->db, "store", value_text(text_equal(usual, hub->store_address) ? NULL : hub->store_address));
}

// For the commands that work on the folder, and for a restart that forgets an option and must not delete for it.
static void remember(struct hub *hub)
{
    const struct hub_options *options = &hub->options;
    remember_store(hub);
    db_set(hub->db, "keep_ns", value_integer(options->keep_ns));
    db_set(hub->db, "keep_bytes", value_integer(options->keep_bytes));
    db_set(hub->db, "has_webhook", value_id(options->webhook != NULL));

    bool is_unpinned = options->certificate_path || options->is_behind_proxy;
    AUTO_FREE char *was_unpinned = db_setting(hub->db, "unpinned");
    if (is_unpinned && !was_unpinned && DB_INTEGER(hub->db, "SELECT count(*) FROM tokens WHERE revoked IS NULL"))
        messenger_say(&options->messenger, MESSAGE_WARNING,
                      "the tokens so far pin the hub's own certificate, which clients will not see: use them with "
                      "--ca, or without the dot and what follows it");
    db_set(hub->db, "unpinned", value_id(is_unpinned));
}

struct error *hub_serve(struct hub *hub)
{
    const struct hub_options *options = &hub->options;
    SCOPED(url) struct url listen = {0};
    TRY(error_wrap(url_parse(options->listen, &listen), "--listen is wrong"));
    TRY(check_addresses(options, &listen));
    TRY(hub_check_store(hub));
    TRY(take_lock(hub));

    db_begin(hub->db, DB_DURABLE);
    if (options->certificate_path)
        TRY(tls_identity_load(options->certificate_path, options->key_path, NULL, &hub->identity));
    else if (listen.secure)
        TRY(hub_own_identity(hub, &hub->identity));
    AUTO_FREE char *url = NULL;
    TRY(http_server_listen(hub->server, options->listen, hub->identity, &url));
    hub->url = xstrdup(options->public_url ? options->public_url : url);
    if (text_ends_with(hub->url, "/"))
        hub->url[strlen(hub->url) - 1] = '\0';
    remember(hub);
    bool has_people = DB_INTEGER(hub->db, "SELECT count(*) FROM tokens WHERE is_person AND revoked IS NULL");
    TRY(db_commit(hub->db));
    hub->upkeep = upkeep_create(hub);
    hub->webhook = options->webhook ? webhook_create(hub) : NULL;

    const struct messenger *messenger = &options->messenger;
    messenger_say(messenger, MESSAGE_NOTE, "keeping recordings in %s, for %.4g days and up to %s", hub->store_address,
                  (double)options->keep_ns / 86400e9, format_size(options->keep_bytes).text);
    if (hub->identity)
        messenger_say(messenger, MESSAGE_NOTE, "certificate SHA-256 %s", tls_identity_pin(hub->identity));
    if (!has_people)
        messenger_say(messenger, MESSAGE_NOTE, "to sign in, make a token: clrlens hub token new --role admin%s%s",
                      options->data ? " --data " : "", options->data ? hub->folder : "");
    messenger_say(messenger, MESSAGE_NOTE, "listening on %s", url);
    return NULL;
}
