#include "fleet/hub/pages.h"

#include "base/text.h"
#include "render/html.h"

extern const struct embedded_file hub_files[];

static const char policy[] = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                             "connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; "
                             "frame-ancestors 'none'; require-trusted-types-for 'script'";

static const struct embedded_file *find_in(const struct embedded_file *files, const char *path)
{
    while (files->path && !text_equal(files->path, path))
        files++;
    return files->path ? files : NULL;
}

static const char *type_of(const char *path)
{
    return text_ends_with(path, ".js")    ? "text/javascript; charset=utf-8"
           : text_ends_with(path, ".css") ? "text/css; charset=utf-8"
           : text_ends_with(path, ".svg") ? "image/svg+xml"
                                          : "text/html; charset=utf-8";
}

void pages_serve(void *context, struct http_request *request)
{
    (void)context;
    const char *asked = fields_get(&request->captures, "file"), *path = asked ? asked : "hub/index.html";
    const struct embedded_file *file = find_in(text_starts_with(path, "hub/") ? hub_files : viewer_files, path);
    if (!file) {
        http_reply_problem(request, 404, "there is no such file");
        return;
    }
    struct fields *headers = &request->reply_headers;
    fields_add(headers, "Content-Security-Policy", "%s", policy);
    fields_add(headers, "Cache-Control", "no-cache"); // a browser asks each time, so it never mixes two releases
    fields_add(headers, "ETag", "\"%s\"", file->sha256);
    const char *known = fields_get(&request->headers, "If-None-Match");
    if (known && strstr(known, file->sha256))
        http_reply(request, 304, NULL, NULL, 0);
    else
        http_reply(request, 200, type_of(path), file->data, file->size);
}
