// Calls the hub's API (docs/hub-api.md), over the network or straight on its data.
//
// For a folder, the hub's own routes run inside this process, on `loop`, with an administrator's rights. So each
// operation is written once, and works whether or not a hub is serving that folder.
#pragma once
#include "base/json_tree.h"
#include "net/http_client.h"

// Texts are copied, and NULL is "not given".
struct hub_address {
    const char *url; // https, or http on loopback
    const char *token;
    const char *ca_path, *pin; // with neither, the pin in the token holds, or else the system's authorities

    const char *data; // without `url`: the folder, made if need be; or NULL for $XDG_DATA_HOME/clrlens
};

// Contacts nobody.
struct hub_client;
struct error *hub_client_open(struct loop *loop, const struct hub_address *address, struct hub_client **out);

// Destroy its calls first.
void hub_client_destroy(struct hub_client *client);
DEFINE_AUTO(hub_client)

// As http_call_start and http_call_wait, but `options->url` is what follows /api/v1, as in "/profiles?limit=5". The
// token and the trust are filled in.
struct http_call *hub_client_start(struct hub_client *client, const struct http_call_options *options);
struct error *hub_client_wait(struct hub_client *client, const struct http_call_options *options,
                              struct http_response *out);

// The JSON of a 2xx response, which is `{}` if it has no body; `out` may be NULL. Any other response becomes an error
// in the hub's words: ERROR_INPUT for what was asked wrongly, and ERROR_UNREACHABLE for a refused token or a failing
// hub.
struct error *hub_response_read(const struct http_response *response, struct json_tree **out);

// hub_client_wait and hub_response_read in one. `json` is the body, or NULL.
struct error *hub_client_ask(struct hub_client *client, const char *method, const char *path, const char *json,
                             struct json_tree **out);
