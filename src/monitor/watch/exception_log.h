// The latest exceptions that a process has thrown, from the runtime's own events. Their frames are named on request.
#pragma once
#include "monitor/processes/subject.h"
#include "monitor/settings/settings.h"

struct exception_log;
struct exception_log *exception_log_create(struct subject *subject, struct messenger messenger);
void exception_log_destroy(struct exception_log *log);

// Borrows `InProcessFeatures:Exceptions`, which may be NULL, until the next call.
void exception_log_configure(struct exception_log *log, const struct setting *settings);

// Appends them, oldest first, for thrown_take.
void exception_log_put(const struct exception_log *log, struct buffer *out);

// It points into the bytes that it was taken from.
struct thrown {
    uint64_t id, thread;
    int64_t unix_ns;
    const char *type, *message;
    struct cursor frames; // 64-bit addresses, leaf first
};
bool thrown_take(struct cursor *c, struct thrown *out);

// Where it was thrown. Without one, a filter that asks about the place is taken to let the exception through.
struct throw_site {
    const char *module, *type, *method;
};

// Whether `filters`, with its lists Include and Exclude, lets it through. `filters` and `site` may be NULL.
bool exception_passes(const struct setting *filters, const char *type, const struct throw_site *site);
