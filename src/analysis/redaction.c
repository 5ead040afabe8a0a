#include "analysis/redaction.h"

#include "base/text.h"
#include "model/payload.h"

static bool is_any(const struct event_field *field)
{
    (void)field;
    return true;
}

static bool is_runtimes_secret(const struct event_field *field)
{
    return strstr(field->name, "Message") || text_equal(field->name, "CommandLine") ||
           text_equal(field->name, "Payload") || text_equal(field->name, "Evidence");
}

void redaction_put_fields(const struct event *event, struct json *json)
{
    payload_json_redacted(event, event->type->known ? is_runtimes_secret : is_any, json);
}

void redaction_put_url(struct buffer *out, const char *url)
{
    const char *end = url + strcspn(url, "?#"), *slash = url + strcspn(url, "/?#");
    if (text_starts_with(slash, "//") && slash > url) {
        const char *host = slash + 2, *at = memrchr(host, '@', strcspn(host, "/?#"));
        buffer_put(out, url, (size_t)(host - url));
        url = at ? at + 1 : host;
    }
    buffer_put(out, url, (size_t)(end - url));
}
