// The hub: its data, and the routes of docs/hub-api.md over it.
//
// Any number of processes may have one folder open. One of them may serve it, and only that one does the upkeep:
// retention, rounds of sampled schedules, and the webhook.
#pragma once
#include "base/messenger.h"
#include "net/http_server.h"

#define HUB_DEFAULT_LISTEN "http://127.0.0.1:7070"

// Texts are borrowed for the hub's life. NULL or 0 takes the default in brackets.
struct hub_options {
    const char *data; // [$XDG_DATA_HOME/clrlens]
    bool must_exist;  // otherwise it is made
    struct messenger messenger;

    const char *listen;
    const char *certificate_path, *key_path; // [the hub's own]
    bool is_behind_proxy;
    const char *public_url;
    const char *webhook;

    int64_t max_upload_bytes;    // [2 GiB]
    int64_t workers;             // [2]
    int64_t worker_memory_bytes; // [2 GiB]

    // hub_serve remembers these three, and the default is what was last given.
    const char *store;  // [`recordings` in the folder]
    int64_t keep_ns;    // [30 days]
    int64_t keep_bytes; // [20 GiB]
};

struct hub;
struct error *hub_open(struct loop *loop, const struct hub_options *options, struct hub **out);
void hub_destroy(struct hub *hub);
DEFINE_AUTO(hub)

// Until hub_serve, it has no address, and takes every caller within this process for an administrator.
struct http_server *hub_server(const struct hub *hub);

// Listens, and begins the upkeep. It tells the messenger where, last of all.
struct error *hub_serve(struct hub *hub);

// Copies the index, and unless `only_index` the certificate and the recordings, into `folder`, which a hub can then
// serve. An earlier backup there is brought up to date. It runs the loop.
struct error *hub_back_up(struct hub *hub, const char *folder, bool only_index);
