// Inside net/store.h: what the kinds of store share. A transfer is a chain of steps, each of which arranges for the
// next or else calls transfer_succeed.
#pragma once
#include "base/arena.h"
#include "net/http_problem.h"
#include "net/store.h"

typedef struct error *transfer_step(struct transfer *transfer);
typedef struct error *transfer_reply(struct transfer *transfer, const struct http_response *response);

// A request to S3 or Azure, before it is signed.
struct store_request {
    const char *method;
    bool is_for_container; // or the bucket, and not the object
    struct fields query, headers;
    const char *text;      // the body; or if NULL,
    uint64_t offset, size; // this much of the transfer's file
};

struct store_kind {
    transfer_step *put, *get, *remove;

    // Adds the headers that prove who asks, and gives the address.
    struct error *(*sign)(const struct transfer *transfer, struct store_request *request, struct buffer *url);

    // Gives up what a put has left in the store. Returns false if there is nothing, or else calls transfer_end later.
    bool (*clean_up)(struct transfer *transfer);
};

// Each kind's own struct begins with this.
struct store {
    const struct store_kind *kind;
    unsigned references;
    struct arena arena;
    const char *prefix; // "", or ending in a slash
    uint64_t part_bytes;
};

struct transfer {
    struct store *store;
    struct loop *loop;
    transfer_done *done; // NULL once its owner has let go
    void *context;
    char *name; // with the store's prefix
    char *content_type;
    struct fields metadata;
    int fd;
    uint64_t size, offset; // of the file, and how far the transfer has come

    struct watch *turn;
    transfer_step *step;
    struct http_call *call;
    transfer_reply *reply;
    bool has_made_container, is_cleaning_up, has_ended;
    struct error *failure;
    char *location;

    unsigned parts;
    struct buffer part_list; // the body of the request that joins them
    char *upload_id;         // S3's
    uint32_t block_mark;     // Azure's
    int stored_fd;           // a folder's side
    char *temporary;
};

static inline bool is_given(const char *text)
{
    return text && *text;
}

// `setting`, or else the environment's `variable`, or NULL.
const char *setting_or_variable(const char *setting, const char *variable);

// `size` is that of the kind's struct.
void *store_create(size_t size, const struct store_kind *kind, const char *prefix, int64_t part_bytes);

// A copy that lives as long as the store, or NULL for what was not given.
const char *store_keep(struct store *store, const char *text);

// Runs `step` on the loop's next turn.
void transfer_continue(struct transfer *transfer, transfer_step *step);

// Signs and sends `request`, and empties it.
struct error *transfer_send(struct transfer *transfer, struct store_request *request, transfer_reply *reply);

// NULL for a 2xx.
struct error *transfer_check(const struct http_response *response);

// Takes over `location`, which may be NULL.
struct error *transfer_succeed(struct transfer *transfer, char *location);
void transfer_end(struct transfer *transfer);

// The size of the next part, when there may be `max_parts` in all.
uint64_t transfer_part_size(const struct transfer *transfer, unsigned max_parts);

// The same in S3 and Azure.
transfer_step transfer_get_object, transfer_delete_object;
