#include "fleet/hub/arguments.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"

enum { MOST_LABELS = 32, LONGEST_LABEL = 256 };

struct error *argument_integer(const char *what, const char *text, int64_t min, int64_t max, int64_t *out)
{
    if (!text)
        return NULL;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || *end || errno || number < min || number > max)
        return max == INT64_MAX ? error_create(ERROR_INPUT, "%s must be a whole number of at least %" PRId64, what, min)
                                : error_create(ERROR_INPUT, "%s must be a whole number from %" PRId64 " to %" PRId64,
                                               what, min, max);
    *out = number;
    return NULL;
}

struct error *argument_limit(const struct call *call, int64_t *out)
{
    *out = 100;
    return argument_integer("limit", call_parameter(call, "limit"), 1, 1000, out);
}

struct error *argument_time(const char *what, const char *text, int64_t *out_unix_ms)
{
    if (!text)
        return NULL;
    struct tm parts = {0};
    double seconds = 0;
    char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (rest && *rest == 'T' && (rest = strptime(rest, "T%H:%M", &parts)) && *rest == ':')
        seconds = strtod(rest + 1, &rest);
    if (rest && (!*rest || text_equal(rest, "Z")) && seconds >= 0 && seconds < 61) {
        *out_unix_ms = timegm(&parts) * 1000 + (int64_t)(seconds * 1000 + 0.5);
        return NULL;
    }
    int64_t back_ns;
    AUTO(error) struct error *err = duration_parse(text, &back_ns);
    if (err)
        return error_create(ERROR_INPUT, "%s must be like 2026-03-01T12:30:00Z, 2026-03-01 or 7d", what);
    *out_unix_ms = (clock_unix_ns() - back_ns) / NS_PER_MS;
    return NULL;
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (const char *end = text + strlen(text); text < end; text_next(&text, end))
        count++;
    return count;
}

static const struct json_node *given(const struct call *call, const char *key)
{
    const struct json_node *node = json_member(call->body, key);
    return node && node->type != JSON_NULL ? node : NULL;
}

struct error *argument_text(const struct call *call, const char *key, size_t longest, const char **out)
{
    const struct json_node *node = given(call, key);
    if (!node)
        return NULL;
    const char *text = json_text(node, "");
    if (!*text || count_characters(text) > longest)
        return error_create(ERROR_INPUT, "%s must be a text of 1 to %zu characters", key, longest);
    *out = text;
    return NULL;
}

struct error *argument_number(const struct call *call, const char *key, double min, double max, double *out)
{
    const struct json_node *node = given(call, key);
    if (!node)
        return NULL;
    double number = json_double(node, min - 1);
    if (!(number >= min && number <= max))
        return error_create(ERROR_INPUT, "%s must be a number from %.10g to %.10g", key, min, max);
    *out = number;
    return NULL;
}

struct error *argument_whole(const struct call *call, const char *key, int64_t min, int64_t max, int64_t *out)
{
    const struct json_node *node = given(call, key);
    return argument_integer(key, !node ? NULL : node->type == JSON_NUMBER ? node->text : "", min, max, out);
}

struct error *argument_name(const struct call *call, const char **out)
{
    *out = NULL;
    TRY(argument_text(call, "name", LONGEST_NAME, out));
    if (!*out)
        return error_create(ERROR_INPUT, "name is missing");
    // A browser would take these two for steps in the address that removes the thing.
    if (text_equal(*out, ".") || text_equal(*out, ".."))
        return error_create(ERROR_INPUT, "a name cannot be '%s'", *out);
    return NULL;
}

struct error *argument_labels(const struct json_node *labels, bool is_strict, char **out)
{
    if (labels && labels->type != JSON_OBJECT && labels->type != JSON_NULL)
        return error_create(ERROR_INPUT, "labels must be an object");
    SCOPED(buffer) struct buffer text = {0};
    struct json json = {&text};
    size_t count = 0;
    json_open(&json, '{');
    for (const struct json_node *label = json_first(labels); label; label = label->next) {
        bool fits = label->type == JSON_STRING && *label->key && count_characters(label->key) <= LONGEST_NAME &&
                    count_characters(label->text) <= LONGEST_LABEL && count < MOST_LABELS;
        if (!fits && is_strict)
            return error_create(ERROR_INPUT,
                                "there may be %d labels, each with a name of 1 to %d characters and a text of up to %d",
                                MOST_LABELS, LONGEST_NAME, LONGEST_LABEL);
        if (!fits || json_member(labels, label->key) != label)
            continue;
        json_text_member(&json, label->key, label->text);
        count++;
    }
    json_close(&json, '}');
    *out = buffer_detach(&text);
    return NULL;
}

int64_t argument_id(const struct call *call)
{
    int64_t id = 0;
    error_destroy(argument_integer("id", call_capture(call, "id"), 1, INT64_MAX, &id));
    return id;
}
