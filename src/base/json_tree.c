#include "base/json_tree.h"

#include "base/json_reader.h"
#include "base/text.h"

enum { MAX_DEPTH = 64 };

static bool is_number(const char *word)
{
    char *end;
    (void)strtod(word, &end);
    return end != word && !*end && !word[strspn(word, "0123456789+-.eE")];
}

static void take_word(struct json_reader *reader, struct arena *arena, struct json_node *node)
{
    node->text = arena_strdup(arena, json_take_word(reader));
    if (text_equal(node->text, "true") || text_equal(node->text, "false"))
        node->type = JSON_BOOL;
    else if (is_number(node->text))
        node->type = JSON_NUMBER;
    else if (!text_equal(node->text, "null"))
        json_reject(reader, "a value");
}

static void take_value(struct json_reader *reader, struct arena *arena, int depth, struct json_node *node)
{
    char first = json_peek(reader);
    if (depth > MAX_DEPTH) {
        json_reject(reader, "less nesting");
    } else if (first == '{' || first == '[') {
        node->type = first == '{' ? JSON_OBJECT : JSON_ARRAY;
        const struct json_node **link = &node->first;
        for (json_enter(reader, first); json_more(reader, first == '{' ? '}' : ']');) {
            struct json_node *child = ARENA_NEW(arena, struct json_node, 1);
            if (first == '{')
                child->key = arena_strdup(arena, json_take_key(reader));
            take_value(reader, arena, depth + 1, child);
            *link = child;
            link = &child->next;
        }
    } else if (first == '"') {
        node->type = JSON_STRING;
        node->text = arena_strdup(arena, json_take_string(reader));
    } else {
        take_word(reader, arena, node);
    }
}

struct error *json_tree_parse(const char *text, size_t size, enum json_dialect dialect, struct json_tree **out)
{
    SCOPED(json_reader)
    struct json_reader reader = {
        .bytes = cursor_over(text, size), .offset = size, .allows_comments = dialect == JSON_WITH_COMMENTS};
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        cursor_skip(&reader.bytes, 3);

    AUTO(json_tree) struct json_tree *tree = NEW(struct json_tree);
    take_value(&reader, &tree->arena, 0, &tree->root);
    if (json_peek(&reader) || cursor_left(&reader.bytes))
        json_reject(&reader, "nothing more");
    TRY(json_reader_error(&reader));
    *out = STEAL(tree);
    return NULL;
}

void json_tree_destroy(struct json_tree *tree)
{
    if (tree)
        arena_deinit(&tree->arena);
    free(tree);
}

static const struct json_node *find(const struct json_node *object, const char *key,
                                    bool (*matches)(const char *a, const char *b))
{
    const struct json_node *found = NULL;
    for (const struct json_node *member = json_first(object); member && member->key; member = member->next)
        if (matches(member->key, key))
            found = member;
    return found;
}

const struct json_node *json_member(const struct json_node *object, const char *key)
{
    return find(object, key, text_equal);
}

const struct json_node *json_member_any_case(const struct json_node *object, const char *key)
{
    return find(object, key, text_same);
}

const struct json_node *json_first(const struct json_node *node)
{
    return node ? node->first : NULL;
}

const char *json_text(const struct json_node *node, const char *otherwise)
{
    return node && node->type == JSON_STRING ? node->text : otherwise;
}

double json_double(const struct json_node *node, double otherwise)
{
    return node && node->type == JSON_NUMBER ? strtod(node->text, NULL) : otherwise;
}

bool json_is_true(const struct json_node *node)
{
    return node && node->type == JSON_BOOL && node->text[0] == 't';
}
