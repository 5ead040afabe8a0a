// Pushes profiles to Grafana Pyroscope.
//
// The call is its public push.v1.PusherService/Push (api/push/v1/push.proto), in the Connect protocol over HTTP/1.1.
// The older /ingest cannot carry every label, and answers 422 alike to a bad profile and to a server that is down.
#pragma once
#include "net/http_client.h"

// A view of a recording that is pushed, and what Pyroscope calls it.
struct pyroscope_kind {
    const char *view, *name;
};
extern const struct pyroscope_kind pyroscope_kinds[]; // ends in {0}

// The body of a push.
void pyroscope_put_request(struct buffer *out, const struct pyroscope_kind *kind, const struct fields *labels,
                           const struct buffer *pprof);

// Each but `url` may be NULL.
struct pyroscope_address {
    const char *url;   // https, or http without a secret unless on loopback
    const char *token; // USER:PASSWORD, or a bearer token
    const char *tenant;
    const char *ca_path;
};

// Contacts nobody.
struct pyroscope;
struct error *pyroscope_open(const struct pyroscope_address *address, struct pyroscope **out);
void pyroscope_destroy(struct pyroscope *pyroscope);

// Sends the body that `options` give, and fills in the rest.
struct http_call *pyroscope_push(const struct pyroscope *pyroscope, struct loop *loop,
                                 struct http_call_options options);

// NULL if the profile was taken. ERROR_INPUT if it never will be.
struct error *pyroscope_check(const struct http_response *response);
