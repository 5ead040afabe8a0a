#include "fleet/agent/labels.h"

#include <sys/utsname.h>

#include "base/text.h"
#include "net/url.h"

enum { LONGEST_KEY = 63, LONGEST_VALUE = 200 }; // in bytes

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-/"

// For each label, the first that is set wins. The attributes are those of OpenTelemetry's semantic conventions.
static const struct source {
    const char *label, *variable, *attribute;
} sources[] = {
    {"service", "OTEL_SERVICE_NAME"},
    {"service", .attribute = "service.name"},
    {"version", .attribute = "service.version"},
    {"pod", .attribute = "k8s.pod.name"},
    {"pod", "HOSTNAME"},
    {"namespace", .attribute = "k8s.namespace.name"},
    {"namespace", .attribute = "service.namespace"},
    {"node", .attribute = "k8s.node.name"},
    {"environment", .attribute = "deployment.environment.name"},
    {"environment", .attribute = "deployment.environment"},
};

// A process can put anything into its variables. What is added is UTF-8, and short.
static void offer(struct fields *labels, const char *key, const char *value)
{
    if (!value || !*value || fields_get(labels, key))
        return;
    SCOPED(buffer) struct buffer text = {0};
    size_t fitting = 0;
    for (const char *end = value + strlen(value); value < end && text.size < LONGEST_VALUE;) {
        uint32_t character = text_next(&value, end);
        text_put_character(&text, character < ' ' || character == 0x7f ? ' ' : character);
        fitting = text.size <= LONGEST_VALUE ? text.size : fitting;
    }
    fields_add(labels, key, "%.*s", (int)fitting, text.data);
}

struct error *labels_add_given(struct fields *labels, const char *text)
{
    size_t key_size = strspn(text, KEY_CHARACTERS);
    const char *value = text + key_size + 1;
    if (!key_size || key_size > LONGEST_KEY || text[key_size] != '=' || !*value)
        return error_hint(error_create(ERROR_INPUT, "'%s' is not a label", text),
                          "write KEY=VALUE, with up to %d letters, digits and _.-/ as the key", LONGEST_KEY);
    AUTO_FREE char *key = xstrndup(text, key_size);
    if (strlen(value) > LONGEST_VALUE)
        return error_create(ERROR_INPUT, "the label '%s' is longer than %d bytes", key, LONGEST_VALUE);
    if (fields_get(labels, key))
        return error_create(ERROR_INPUT, "the label '%s' is given twice", key);
    if (labels->pairs.count == MAX_GIVEN_LABELS)
        return error_create(ERROR_INPUT, "there are more than %d labels", MAX_GIVEN_LABELS);
    offer(labels, key, value);
    return NULL;
}

static void offer_node(struct fields *labels)
{
    struct utsname machine;
    if (uname(&machine) == 0)
        offer(labels, "node", machine.nodename);
}

void labels_of_agent(const struct fields *given, struct fields *out)
{
    fields_add_all(out, given);
    offer_node(out);
}

// key=value,key=value, with percent-encoded values. The last of a key counts, as it does for OpenTelemetry.
static char *find_attribute(const char *list, const char *key)
{
    AUTO_FREE char *copy = xstrdup(list ? list : "");
    const char *found = NULL;
    for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
        const char *name = text_trim(strsep(&value, "="));
        if (value && text_equal(name, key) && url_decode(value, false))
            found = text_trim(value);
    }
    return found ? xstrdup(found) : NULL;
}

void labels_of_process(const struct fields *given, const struct process *process, struct fields *out)
{
    fields_add_all(out, given);
    AUTO_FREE char *attributes = process_getenv(process, "OTEL_RESOURCE_ATTRIBUTES");
    for (const struct source *source = sources; source < sources + COUNT_OF(sources); source++) {
        AUTO_FREE char *value = source->variable ? process_getenv(process, source->variable)
                                                 : find_attribute(attributes, source->attribute);
        offer(out, source->label, value);
    }
    offer(out, "service", process->name);
    offer(out, "app", process->name);
    offer_node(out);
}

bool labels_include(const struct fields *labels, const struct fields *wanted)
{
    array_each (pair, &wanted->pairs) {
        const char *value = fields_get(labels, pair->name);
        if (!value || !text_equal(value, pair->value))
            return false;
    }
    return true;
}

void labels_put(struct buffer *out, const struct fields *labels)
{
    array_each (pair, &labels->pairs)
        buffer_printf(out, "%s%s=%s", pair == labels->pairs.items ? "" : ",", pair->name, pair->value);
}
