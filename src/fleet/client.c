#include "fleet/client.h"

#include "base/text.h"
#include "base/units.h"
#include "fleet/hub/hub.h"
#include "net/http_problem.h"
#include "net/url.h"

struct hub_client {
    struct loop *loop;
    char *base; // up to and with /api/v1
    char *token, *data;
    struct tls_trust *trust;
    struct hub *hub; // for a folder
};

static struct error *aim(struct hub_client *client, const struct hub_address *address)
{
    SCOPED(url) struct url url = {0};
    TRY(error_wrap(url_parse(address->url, &url), "the hub's address is wrong"));
    if (!url.secure && !url_is_loopback(&url))
        return error_hint(
            error_create(ERROR_INPUT, "plain http would show the token to the network, so it is only for loopback"),
            "use https://");
    if (!address->token)
        return error_hint(error_create(ERROR_INPUT, "the hub needs a token"),
                          "set CLRLENS_TOKEN, or give --token-file");
    AUTO_FREE char *base = url_base(&url);
    client->base = xasprintf("%s/api/v1", base);
    client->token = xstrdup(address->token);
    const char *dot = strchr(address->token, '.');
    const char *pin = address->pin || address->ca_path || !dot ? address->pin : dot + 1;
    return url.secure ? tls_trust_create(address->ca_path, pin, &client->trust) : NULL;
}

struct error *hub_client_open(struct loop *loop, const struct hub_address *address, struct hub_client **out)
{
    AUTO(hub_client) struct hub_client *client = NEW(struct hub_client);
    client->loop = loop;
    if (address->url) {
        TRY(aim(client, address));
    } else {
        client->base = xstrdup("http://localhost/api/v1");
        client->data = address->data ? xstrdup(address->data) : NULL;
        TRY(hub_open(loop, &(struct hub_options){client->data}, &client->hub));
    }
    *out = STEAL(client);
    return NULL;
}

void hub_client_destroy(struct hub_client *client)
{
    if (!client)
        return;
    hub_destroy(client->hub);
    tls_trust_destroy(client->trust);
    free(client->base);
    free(client->token);
    free(client->data);
    free(client);
}

static struct http_call_options fill_in(const struct hub_client *client, const struct http_call_options *given,
                                        const char *url)
{
    struct http_call_options options = *given;
    options.url = url;
    options.bearer = client->token;
    options.trust = client->trust;
    options.server = client->hub ? hub_server(client->hub) : NULL;
    return options;
}

struct http_call *hub_client_start(struct hub_client *client, const struct http_call_options *options)
{
    AUTO_FREE char *url = xasprintf("%s%s", client->base, options->url);
    struct http_call_options whole = fill_in(client, options, url);
    return http_call_start(client->loop, &whole);
}

struct error *hub_client_wait(struct hub_client *client, const struct http_call_options *options,
                              struct http_response *out)
{
    AUTO_FREE char *url = xasprintf("%s%s", client->base, options->url);
    struct http_call_options whole = fill_in(client, options, url);
    return http_call_wait(client->loop, &whole, out);
}

struct error *hub_response_read(const struct http_response *response, struct json_tree **out)
{
    const struct buffer *body = &response->body;
    int status = response->status;
    AUTO(json_tree) struct json_tree *tree = NULL;
    AUTO(error)
    struct error *err = json_tree_parse(body->size ? body->data : "{}", body->size ? body->size : 2, JSON_PLAIN, &tree);
    if (status < 300 && err)
        return error_hint(error_create(ERROR_UNREACHABLE, "the answer is not a hub's"), "check the address");
    if (status < 300) {
        if (out)
            *out = STEAL(tree);
        return NULL;
    }
    const char *detail = json_text(json_member(tree ? &tree->root : NULL, "detail"), NULL);
    if (!detail)
        return http_response_error(response);
    bool is_ours = status >= 400 && status < 500 && status != 401 && status != 403 && status != 408 && status != 429;
    return error_create(is_ours ? ERROR_INPUT : ERROR_UNREACHABLE, "%s", detail);
}

struct error *hub_client_ask(struct hub_client *client, const char *method, const char *path, const char *json,
                             struct json_tree **out)
{
    SCOPED(fields) struct fields headers = {0};
    if (json)
        fields_add(&headers, "Content-Type", "application/json");
    SCOPED(http_response) struct http_response response = {0};
    TRY(hub_client_wait(client,
                        &(struct http_call_options){method, path, &headers, .body = json,
                                                    .size = json ? strlen(json) : 0, .max_body = 64 * MIB},
                        &response));
    return hub_response_read(&response, out);
}
