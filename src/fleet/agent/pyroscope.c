#include "fleet/agent/pyroscope.h"

#include <ctype.h>

#include "base/json_tree.h"
#include "base/text.h"
#include "net/crypto.h"
#include "net/http_problem.h"
#include "net/url.h"

// Field numbers from push.proto and types.proto.
enum { REQUEST_SERIES = 1 };
enum { SERIES_LABEL = 1, SERIES_SAMPLE };
enum { LABEL_NAME = 1, LABEL_VALUE };
enum { SAMPLE_PROFILE = 1, SAMPLE_ID };

enum { WIRE_SIZED = 2, LARGEST_COMPLAINT = 16 * 1024 };

// The other views label their samples, by type or lock, and Pyroscope would make a series of each.
const struct pyroscope_kind pyroscope_kinds[] = {{"cpu", "process_cpu"}, {"wall", "wall"}, {0}};

struct pyroscope {
    char *url;
    struct fields headers;
    struct tls_trust *trust;
};

static void put_field(struct buffer *out, unsigned field, const void *data, size_t size)
{
    buffer_put_varint(out, field << 3 | WIRE_SIZED);
    buffer_put_varint(out, size);
    buffer_put(out, data, size);
}

// A name is [a-zA-Z_][a-zA-Z0-9_]*, and those that begin with two underscores are Pyroscope's own.
static char *name_label(const char *key)
{
    if (text_equal(key, "service"))
        return xstrdup("service_name");
    char *name = xasprintf("%s%s", isalpha((unsigned char)*key) ? "" : "label_", key);
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    return name;
}

static void put_labels(struct buffer *series, const struct pyroscope_kind *kind, const struct fields *labels)
{
    SCOPED(fields) struct fields all = {0};
    fields_add(&all, "__name__", "%s", kind->name);
    array_each (pair, &labels->pairs) {
        AUTO_FREE char *name = name_label(pair->name);
        if (!fields_get(&all, name))
            fields_add(&all, name, "%s", pair->value);
    }
    array_each (pair, &all.pairs) {
        SCOPED(buffer) struct buffer label = {0};
        put_field(&label, LABEL_NAME, pair->name, strlen(pair->name));
        put_field(&label, LABEL_VALUE, pair->value, strlen(pair->value));
        put_field(series, SERIES_LABEL, label.data, label.size);
    }
}

void pyroscope_put_request(struct buffer *out, const struct pyroscope_kind *kind, const struct fields *labels,
                           const struct buffer *pprof)
{
    SCOPED(buffer) struct buffer series = {0}, sample = {0};
    struct uuid_text id = crypto_random_uuid();
    put_labels(&series, kind, labels);
    put_field(&sample, SAMPLE_PROFILE, pprof->data, pprof->size);
    put_field(&sample, SAMPLE_ID, id.text, strlen(id.text));
    put_field(&series, SERIES_SAMPLE, sample.data, sample.size);
    put_field(out, REQUEST_SERIES, series.data, series.size);
}

static void add_authorization(struct fields *headers, const char *token)
{
    SCOPED(buffer) struct buffer encoded = {0};
    base64_put(&encoded, token, strlen(token), BASE64_PLAIN);
    if (strchr(token, ':'))
        fields_add(headers, "Authorization", "Basic %s", buffer_text(&encoded));
    else
        fields_add(headers, "Authorization", "Bearer %s", token);
}

struct error *pyroscope_open(const struct pyroscope_address *address, struct pyroscope **out)
{
    SCOPED(url) struct url url = {0};
    TRY(error_wrap(url_parse(address->url, &url), "cannot use Pyroscope's address"));
    if (url.user || url.query)
        return error_hint(error_create(ERROR_INPUT, "Pyroscope's address has a user or a query"),
                          "put USER:PASSWORD into CLRLENS_PYROSCOPE_TOKEN, where other users cannot see it");
    if (address->token && !url.secure && !url_is_loopback(&url))
        return error_hint(error_create(ERROR_INPUT, "Pyroscope's token would go to %s without TLS", url.host),
                          "use an https address");
    struct tls_trust *trust = NULL;
    if (url.secure)
        TRY(tls_trust_create(address->ca_path, NULL, &trust));
    else if (address->ca_path)
        return error_create(ERROR_INPUT, "a certificate for Pyroscope is given, but its address is not https");

    AUTO_FREE char *base = url_base(&url);
    struct pyroscope *pyroscope = NEW(struct pyroscope);
    pyroscope->url = xasprintf("%s/push.v1.PusherService/Push", base);
    pyroscope->trust = trust;
    fields_add(&pyroscope->headers, "Content-Type", "application/proto");
    fields_add(&pyroscope->headers, "Connect-Protocol-Version", "1");
    if (address->tenant)
        fields_add(&pyroscope->headers, "X-Scope-OrgID", "%s", address->tenant);
    if (address->token)
        add_authorization(&pyroscope->headers, address->token);
    *out = pyroscope;
    return NULL;
}

void pyroscope_destroy(struct pyroscope *pyroscope)
{
    if (!pyroscope)
        return;
    free(pyroscope->url);
    fields_deinit(&pyroscope->headers);
    tls_trust_destroy(pyroscope->trust);
    free(pyroscope);
}

struct http_call *pyroscope_push(const struct pyroscope *pyroscope, struct loop *loop, struct http_call_options options)
{
    options.method = "POST";
    options.url = pyroscope->url;
    options.headers = &pyroscope->headers;
    options.trust = pyroscope->trust;
    return http_call_start(loop, &options);
}

struct error *pyroscope_check(const struct http_response *response)
{
    if (response->status == 200)
        return NULL;
    struct error *err = http_response_error(response);
    if (response->status == 400 || response->status == 413)
        err->kind = ERROR_INPUT;
    AUTO(json_tree) struct json_tree *complaint = NULL; // Connect's: {"code", "message"}
    if (response->body.size <= LARGEST_COMPLAINT)
        error_destroy(json_tree_parse(response->body.data, response->body.size, JSON_PLAIN, &complaint));
    const char *message = json_text(json_member(complaint ? &complaint->root : NULL, "message"), NULL);
    if (message)
        err->cause = error_create(err->kind, "%s", message);
    return err;
}
