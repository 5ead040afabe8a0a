// Inside the hub: what its parts share.
#pragma once
#include "fleet/hub/db.h"
#include "fleet/hub/hub.h"
#include "net/store.h"

#define HUB_INDEX "index.sqlite"
#define HUB_CERTIFICATE "certificate.pem"
#define HUB_RECORDINGS "recordings"
#define HUB_LOCK "serve.lock"

// For SQL: whether the agent `a` has checked in lately.
#define AGENT_IS_ONLINE "(a.revoked IS NULL AND a.last_seen > now() - 60000)"

// Since the start.
struct hub_counts {
    int64_t checkins, denied, received_bytes, stored, refused, regressions, notices_sent, notices_failed;
};

struct hub {
    struct loop *loop;
    struct hub_options options; // with the defaults filled in
    char *folder;               // absolute
    struct db *db;
    struct store *store; // see hub_check_store
    struct error *store_failure;
    char *store_address;
    const char *store_folder; // if the store is one
    struct http_server *server;
    struct task_queue *tasks;
    struct intake *intakes; // a list
    struct hub_counts counts;
    int64_t agents_expected; // seen or made within a day, so that a fleet which returns at once is slowed at once

    // While it serves.
    char *url; // as people reach it
    int lock_fd;
    struct tls_identity *identity;
    struct upkeep *upkeep;
    struct webhook *webhook;
};

// Within the hub's folder. The caller frees it.
char *hub_path(const struct hub *hub, const char *name);

// The certificate that the hub makes itself, once. Call it within a transaction, whose lock keeps out a second maker.
struct error *hub_own_identity(struct hub *hub, struct tls_identity **out);

// Whether there is a store. A command that touches no recording works without its credentials.
struct error *hub_check_store(const struct hub *hub);

// Takes over `err`, which may be NULL, and tells the messenger. Returns whether there was one.
bool hub_complain(const struct hub *hub, struct error *err);

// `digits` random hexadecimal digits, up to 64. The caller frees them.
char *hub_random_text(size_t digits);
