#include "monitor/settings/show.h"

#include "base/text.h"

static bool is_list(const struct setting *section)
{
    size_t index = 0;
    setting_each (child, section) {
        AUTO_FREE char *wanted = xasprintf("%zu", index++);
        if (!text_equal(child->key, wanted))
            return false;
    }
    return index && section->parent;
}

static void put_string(const char *text, struct buffer *out)
{
    json_string(&(struct json){out}, text);
}

// Where one source gives a value and another a section, the value counts, as for DiagnosticPort.
static void put_setting(const struct setting *setting, struct settings_style style, size_t depth, struct buffer *out)
{
    bool is_leaf = setting->value && (*setting->value || !setting->children), as_list = is_list(setting);
    if (is_leaf) {
        put_string(setting->is_public || style.with_secrets || !*setting->value ? setting->value : ":REDACTED:", out);
    } else {
        buffer_puts(out, as_list ? "[\n" : "{\n");
        setting_each (child, setting) {
            buffer_fill(out, ' ', 2 * (depth + 1));
            if (!as_list) {
                put_string(child->key, out);
                buffer_puts(out, ": ");
            }
            put_setting(child, style, depth + 1, out);
        }
        buffer_fill(out, ' ', 2 * depth);
        buffer_put_char(out, as_list ? ']' : '}');
    }
    if (setting->next)
        buffer_put_char(out, ',');
    if (is_leaf && style.with_sources) {
        buffer_puts(out, " // ");
        text_put_printable(out, setting->source);
    }
    buffer_put_char(out, '\n');
}

void settings_show(const struct settings *settings, struct settings_style style, struct buffer *out)
{
    put_setting(settings->root, style, 0, out);
}
