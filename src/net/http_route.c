// What a request asks for.
#include "net/http_connection.h"

#include <assert.h>
#include <strings.h>

#include "base/text.h"
#include "net/url.h"

enum { MAX_PARAMETERS = 100 };

static bool take_query(char *query, struct fields *out)
{
    for (char *value; (value = strsep(&query, "&"));) {
        char *name = strsep(&value, "=");
        if (!url_decode(name, true) || (value && !url_decode(value, true)) || out->pairs.count == MAX_PARAMETERS)
            return false;
        if (*name)
            fields_add(out, name, "%s", value ? value : "");
    }
    return true;
}

// `path` is still encoded, so that %2F parts nothing.
static bool matches(const char *pattern, const char *path, struct fields *captures)
{
    while (*pattern == '/' && *path == '/') {
        size_t wanted = strcspn(++pattern, "/"), size = strcspn(++path, "/");
        bool captures_part = *pattern == '{', captures_rest = captures_part && pattern[wanted - 2] == '*';
        if (captures_rest)
            size = strlen(path);
        AUTO_FREE char *part = xstrndup(path, size);
        url_decode(part, false);
        if (captures_part && (size || captures_rest)) {
            AUTO_FREE char *name = xstrndup(pattern + 1, wanted - 2 - captures_rest);
            fields_add(captures, name, "%s", part);
        } else if (captures_part || strlen(part) != wanted || strncasecmp(pattern, part, wanted) != 0) {
            return false;
        }
        pattern += wanted;
        path += size;
    }
    return !*pattern && (!*path || text_equal(path, "/"));
}

static struct error *take_target(struct exchange *exchange, struct url *url)
{
    struct http_request *request = &exchange->request;
    const char *target = exchange->head.target, *host = fields_get(&request->headers, "Host");
    if (!host && exchange->head.is_old)
        host = "localhost";
    if (!host || strpbrk(host, "/?#@"))
        return error_create(ERROR_INPUT, "the Host header is missing or wrong");
    AUTO_FREE char *address =
        *target == '/' ? xasprintf("%s://%s%s", request->secure ? "https" : "http", host, target) : xstrdup(target);
    TRY(url_parse(address, url));
    request->origin = exchange->origin = url_origin(url);
    request->path = exchange->path = xstrdup(url->path);
    if (!url_decode(exchange->path, false) || !take_query(url->query, &request->query))
        return error_create(ERROR_INPUT, "the address has %%00 in it, or more than %d parameters", MAX_PARAMETERS);
    return NULL;
}

bool exchange_route(struct exchange *exchange, const struct http_route *routes)
{
    struct http_request *request = &exchange->request;
    SCOPED(url) struct url url = {0};
    AUTO(error) struct error *err = take_target(exchange, &url);
    if (err) {
        http_reply_problem(request, 400, "%s", err->message);
        return false;
    }
    assert(url.path);

    SCOPED(buffer) struct buffer allowed = {0};
    for (const struct http_route *route = routes; route->method; route++) {
        fields_deinit(&request->captures);
        if (!matches(route->path, url.path, &request->captures))
            continue;
        if (text_equal(route->method, request->method)) {
            request->route = route;
            return true;
        }
        buffer_printf(&allowed, "%s%s", allowed.size ? ", " : "", route->method);
    }
    if (allowed.size) {
        fields_add(&request->reply_headers, "Allow", "%s", buffer_text(&allowed));
        http_reply_problem(request, 405, "this route takes %s", buffer_text(&allowed));
    } else {
        http_reply_problem(request, 404, "there is no such route");
    }
    return false;
}

const char *http_request_bearer(const struct http_request *request)
{
    const char *value = fields_get(&request->headers, "Authorization");
    return value && strncasecmp(value, "Bearer ", 7) == 0 ? value + 7 + strspn(value + 7, " ") : NULL;
}

// How closely a range such as `text/*` fits: 0 for not at all.
static int fit_of(const char *range, const char *type)
{
    if (text_same(range, type))
        return 3;
    if (text_equal(range, "*/*"))
        return 1;
    return text_ends_with(range, "/*") && strncasecmp(range, type, strlen(range) - 1) == 0 ? 2 : 0;
}

// The weight of the closest range (RFC 9110, 12.5.1). Of equal weights, a closer fit wins.
static double weight_of(const char *accept, const char *type)
{
    AUTO_FREE char *copy = xstrdup(accept);
    int best_fit = 0;
    double weight = 0;
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        int fit = fit_of(text_trim(strsep(&item, ";")), type);
        if (fit <= best_fit)
            continue;
        best_fit = fit;
        weight = 1;
        for (char *parameter; (parameter = strsep(&item, ";"));)
            if (strncasecmp(text_trim(parameter), "q=", 2) == 0)
                weight = strtod(text_trim(parameter) + 2, NULL);
    }
    return weight > 0 ? weight + best_fit * 1e-6 : 0;
}

int http_request_prefers(const struct http_request *request, const char *const *types)
{
    const char *accept = fields_get(&request->headers, "Accept");
    if (!accept || !*accept)
        return 0;
    int best = -1;
    double best_weight = 0;
    for (int i = 0; types[i]; i++) {
        double weight = weight_of(accept, types[i]);
        if (weight > best_weight) {
            best = i;
            best_weight = weight;
        }
    }
    return best;
}
