// Sends a file to the hub in parts, and goes on from wherever an earlier try left off.
//
// The hub knows an upload by the file's SHA-256. So the sender keeps no state, and a file that is sent twice is stored
// once.
#pragma once
#include "fleet/client.h"

// Only `fd` is borrowed beyond upload_start.
struct upload_options {
    int fd; // a regular file
    const char *name;
    const struct fields *labels;
    const char *schedule; // or NULL
    int64_t order;        // or 0
    unsigned retries;     // of each step, as in http_call_options

    void (*progress)(void *context, int64_t sent, int64_t size); // may be NULL

    // Called once, from the loop, with an error or with the profile that is now durable. Takes over `err`, whose kind
    // is ERROR_INPUT if the hub will never take this file. It may destroy the upload.
    void (*done)(void *context, struct error *err, const struct json_node *profile);
    void *context;
};

// Reads the whole file once before it returns.
struct upload;
struct error *upload_start(struct hub_client *client, const struct upload_options *options, struct upload **out);

// Cancels the upload if it is still under way. Every upload must be destroyed.
void upload_destroy(struct upload *upload);
DEFINE_AUTO(upload)
