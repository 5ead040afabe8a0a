// JSON as .NET's configuration reads it.
#include "base/json_tree.h"
#include "base/map.h"
#include "base/text.h"
#include "monitor/settings/settings.h"

static void decode(const uint8_t *bytes, size_t size, struct buffer *out)
{
    bool is_little = size >= 2 && bytes[0] == 0xff && bytes[1] == 0xfe;
    bool is_big = size >= 2 && bytes[0] == 0xfe && bytes[1] == 0xff;
    if (!is_little && !is_big) {
        size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        if (size)
            buffer_put(out, bytes + mark, size - mark);
        return;
    }
    SCOPED(buffer) struct buffer units = {0};
    for (size_t i = 2; i + 1 < size; i += 2)
        buffer_put_u16(&units, (uint16_t)(bytes[i + is_big] | bytes[i + is_little] << 8));
    text_put_utf16(out, (struct utf16){(const uint8_t *)units.data, units.size / 2});
}

// `given` holds the settings to which this text has given a value.
static struct error *add_node(struct settings *settings, struct setting *setting, const struct json_node *node,
                              const char *source, struct map *given)
{
    if (!setting)
        return error_create(ERROR_INPUT, "%s has more than 20,000 settings, or nests them too deep", source);
    if (node->text) {
        setting->value = node->type == JSON_NULL ? "" : arena_strdup(&settings->arena, node->text);
        setting->source = source;
        return (*map_at(given, (uintptr_t)setting))++ ? setting_error(setting, "the key comes twice") : NULL;
    }
    size_t index = 0;
    for (const struct json_node *child = node->first; child; child = child->next) {
        AUTO_FREE char *key = child->key ? xstrdup(child->key) : xasprintf("%zu", index++);
        TRY(add_node(settings, settings_at(settings, setting, key, source), child, source, given));
    }
    return NULL;
}

struct error *settings_add_json(struct settings *settings, const void *data, size_t size, const char *source)
{
    if (size > SETTINGS_MAX_BYTES)
        return error_create(ERROR_INPUT, "%s is larger than 1 MiB", source);
    SCOPED(buffer) struct buffer text = {0};
    decode(data, size, &text);
    const char *start = buffer_text(&text);
    AUTO(json_tree) struct json_tree *tree = NULL;
    TRY(error_wrap(json_tree_parse(start, text.size, JSON_WITH_COMMENTS, &tree), "cannot read %s", source));
    if (tree->root.type != JSON_OBJECT)
        return error_create(ERROR_INPUT, "%s has to be one JSON object, which opens with {", source);
    SCOPED(map) struct map given = {0};
    return add_node(settings, settings->root, &tree->root, arena_strdup(&settings->arena, source), &given);
}
