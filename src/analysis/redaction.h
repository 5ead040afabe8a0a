// What --redact leaves of text that an app handled.
#pragma once
#include "base/json.h"
#include "model/event.h"

#define REDACTED "[redacted]"

// An event's fields as payload_json gives them. Of its strings, only the runtime's names of code, types and files stay.
void redaction_put_fields(const struct event *event, struct json *json);

// A URL or a path, without credentials, query string or fragment.
void redaction_put_url(struct buffer *out, const char *url);
