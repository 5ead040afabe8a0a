// Where artifacts are kept: a folder, an S3 bucket or an Azure Blob container.
//
// Objects move between a store and a file, so their size costs no memory. Large ones go in parts, and each request is
// retried. An object appears whole or not at all. No cloud metadata service is ever asked for credentials.
#pragma once
#include "base/loop.h"
#include "net/fields.h"

// In all three, NULL or "" is a setting that was not given, and the texts are copied.
struct folder_settings {
    const char *path;         // made if need be
    const char *staging_path; // where a file grows before it is moved to `path`
};

struct s3_settings {
    const char *bucket;                     // made if need be
    const char *prefix;                     // a folder within it
    const char *endpoint;                   // else AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, Amazon's for the region
    const char *region;                     // else AWS_REGION, AWS_DEFAULT_REGION, us-east-1
    const char *access_key_id, *secret_key; // else the named profile, AWS_ACCESS_KEY_ID and so on, the default profile
    const char *profile, *profile_path;     // in a shared credentials file
    bool path_style;
    bool uses_kms;
    const char *kms_key;
    int64_t presign_ns; // if not 0, an object's location is an address that anyone can fetch for so long
    int64_t part_bytes; // 0 for 8 MiB; at least 5 MiB
};

struct azure_settings {
    const char *account_uri; // else from AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT
    const char *container;   // made if need be
    const char *prefix;
    const char *account_key, *signature; // else that connection string, AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN
    const char *encryption_scope;
    int64_t part_bytes; // 0 for 8 MiB
};

// These check the settings, and contact nobody.
struct store;
struct error *store_open_folder(const struct folder_settings *settings, struct store **out);
struct error *store_open_s3(const struct s3_settings *settings, struct store **out);
struct error *store_open_azure(const struct azure_settings *settings, struct store **out);

// A folder's path, `s3://BUCKET[/PREFIX]` or `azure://CONTAINER[/PREFIX]`, with all else from the environment.
struct error *store_open(const char *address, struct store **out);

// Transfers that are under way go on.
void store_destroy(struct store *store);
DEFINE_AUTO(store)

struct store_object {
    const char *name;              // parts with `/` between them, none empty or starting with a dot
    const char *content_type;      // or NULL
    const struct fields *metadata; // or NULL; a folder keeps none
};

// Called once, from the loop. Takes over `err`, whose errnum is ENOENT for an object that is not there. `location` says
// where a put object is; its query, if it has one, is a secret. It may destroy the transfer.
typedef void transfer_done(void *context, struct error *err, const char *location);

// `fd` is a regular file, read or written from its start; the transfer uses a duplicate of it. A put is durable when it
// is done. Deleting what is not there succeeds.
struct transfer;
struct transfer *store_put(struct store *store, struct loop *loop, const struct store_object *object, int fd,
                           transfer_done *done, void *context);
struct transfer *store_get(struct store *store, struct loop *loop, const char *name, int fd, transfer_done *done,
                           void *context);
struct transfer *store_delete(struct store *store, struct loop *loop, const char *name, transfer_done *done,
                              void *context);

// Has a transfer that is under way fail with `reason`, which it takes over. `done` is called once the store has been
// asked to discard what it got, so an owner whose loop is about to end can wait for that.
void transfer_give_up(struct transfer *transfer, struct error *reason);

// Cancels the transfer if it is still under way. Every transfer must be destroyed.
void transfer_destroy(struct transfer *transfer);
