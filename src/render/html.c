#include "render/html.h"

#include "base/text.h"
#include "render/bundle.h"
#include "render/render.h"

#define LOADER "viewer/load.js"

// JSON has `<` only within strings. Without one, nothing in it can end the element or begin a comment.
static void put_json_element(struct output *out, const char *id, const char *json)
{
    buffer_printf(&out->buffer, "<script type=\"application/json\" id=\"%s\">", id);
    while (*json) {
        size_t plain = strcspn(json, "<");
        buffer_put(&out->buffer, json, plain);
        json += plain;
        buffer_puts(&out->buffer, *json ? "\\u003c" : "");
        json += *json != '\0';
        output_pace(out);
    }
    buffer_puts(&out->buffer, "</script>\n");
}

static bool is_style(const struct embedded_file *file)
{
    return text_ends_with(file->path, ".css");
}

// The loader makes blobs of the modules, which only a script that is already running can do.
static void put_policy(struct buffer *out, const struct embedded_file *loader)
{
    buffer_printf(out,
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
                  "form-action 'none'; require-trusted-types-for 'script'; script-src 'sha256-%s' blob:; style-src",
                  loader->sha256);
    for (const struct embedded_file *file = viewer_files; file->path; file++)
        if (is_style(file))
            buffer_printf(out, " 'sha256-%s'", file->sha256);
    buffer_puts(out, "\">\n");
}

void render_page(const char *bundle, struct output *out)
{
    const struct embedded_file *loader = viewer_files;
    while (!text_equal(loader->path, LOADER))
        loader++;
    buffer_puts(&out->buffer, "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n");
    put_policy(&out->buffer, loader);
    buffer_puts(&out->buffer, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                              "<title>clrlens</title>\n");

    SCOPED(buffer) struct buffer modules = {0};
    struct json json = {&modules};
    json_open(&json, '{');
    for (const struct embedded_file *file = viewer_files; file->path; file++)
        if (is_style(file))
            buffer_printf(&out->buffer, "<style>%s</style>\n", file->data);
        else if (file != loader)
            bundle_put_text(&json, file->path, file->data);
    json_close(&json, '}');

    buffer_puts(&out->buffer, "</head>\n<body>\n<p class=\"empty\">This page needs its script to run. If this line "
                              "stays, save the file and open it in a browser.</p>\n");
    put_json_element(out, "bundle", bundle);
    put_json_element(out, "modules", buffer_text(&modules));
    buffer_printf(&out->buffer, "<script type=\"module\">%s</script>\n</body>\n</html>\n", loader->data);
}

static void put_panels(struct json *json, const struct report *report)
{
    json_open(json, '{');
    bundle_put_report(json, report, BUNDLE_TITLED_TABLES);
    json_close(json, '}');
    array_each (section, &report->sections)
        put_panels(json, *section);
}

static void render_html(const struct report *report, struct output *out)
{
    SCOPED(buffer) struct buffer bundle = {0};
    struct json json = {&bundle};
    bundle_open(&json, report->title ? report->title : report->view);
    json_key(&json, "panels");
    json_open(&json, '[');
    put_panels(&json, report);
    json_close(&json, ']');
    json_close(&json, '}');
    render_page(buffer_text(&bundle), out);
}

const struct renderer html_renderer = {".html", render_html};
