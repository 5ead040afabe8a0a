#include "base/error.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"

#define FORMAT_INTO(text, format)               \
    do {                                        \
        va_list arguments;                      \
        va_start(arguments, format);            \
        (text) = xvasprintf(format, arguments); \
        va_end(arguments);                      \
    } while (0)

struct error *error_create(enum error_kind kind, const char *format, ...)
{
    struct error *err = NEW(struct error);
    err->kind = kind;
    FORMAT_INTO(err->message, format);
    return err;
}

struct error *error_errno(enum error_kind kind, int errnum, const char *format, ...)
{
    AUTO_FREE char *what = NULL;
    FORMAT_INTO(what, format);
    const char *why = strerror(errnum);
    struct error *err = error_create(kind, "%s: %c%s", what, tolower((unsigned char)why[0]), why + 1);
    err->errnum = errnum;
    return err;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
    if (!cause)
        return NULL;
    struct error *err = NEW(struct error);
    *err = (struct error){.kind = cause->kind, .errnum = cause->errnum, .cause = cause};
    FORMAT_INTO(err->message, format);
    return err;
}

struct error *error_hint(struct error *err, const char *format, ...)
{
    free(err->hint);
    FORMAT_INTO(err->hint, format);
    return err;
}

char *error_describe(const struct error *err)
{
    struct buffer line = {0};
    for (; err; err = err->cause)
        buffer_printf(&line, "%s%s", line.size ? ": " : "", err->message);
    return buffer_detach(&line);
}

char *error_explain(const struct error *err)
{
    AUTO_FREE char *causes = error_describe(err);
    while (err && !err->hint)
        err = err->cause;
    return err ? xasprintf("%s; %s", causes, err->hint) : STEAL(causes);
}

void error_keep_first(struct error **first, struct error *err)
{
    if (*first)
        error_destroy(err);
    else
        *first = err;
}

void error_destroy(struct error *err)
{
    while (err) {
        struct error *cause = err->cause;
        free(err->message);
        free(err->hint);
        free(err);
        err = cause;
    }
}
