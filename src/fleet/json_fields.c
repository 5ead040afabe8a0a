#include "fleet/json_fields.h"

#include <math.h>

void json_put_text(struct json *json, const char *key, const char *text)
{
    if (text)
        json_text_member(json, key, text);
}

void json_put_seconds(struct json *json, const char *key, int64_t ns)
{
    json_number_member(json, key, (double)ns / 1e9);
}

void json_put_fields(struct json *json, const char *key, const struct fields *fields)
{
    json_key(json, key);
    json_open(json, '{');
    array_each (pair, &fields->pairs)
        json_put_text(json, pair->name, pair->value);
    json_close(json, '}');
}

void json_put_children(struct json *json, const struct json_node *node)
{
    for (const struct json_node *child = node->first; child; child = child->next) {
        if (child->key)
            json_key(json, child->key);
        json_put_node(json, child);
    }
}

void json_put_node(struct json *json, const struct json_node *node)
{
    if (node->type == JSON_STRING) {
        json_string(json, node->text);
    } else if (node->text) {
        json_raw(json, node->text);
    } else {
        json_open(json, node->type == JSON_ARRAY ? '[' : '{');
        json_put_children(json, node);
        json_close(json, node->type == JSON_ARRAY ? ']' : '}');
    }
}

int64_t json_whole(const struct json_node *node, int64_t otherwise)
{
    double number = json_double(node, NAN);
    return fabs(number) <= 0x1p53 && number == floor(number) ? (int64_t)number : otherwise;
}

void json_take_fields(const struct json_node *object, struct fields *out)
{
    for (const struct json_node *member = json_first(object); member && member->key; member = member->next)
        if (member->type == JSON_STRING)
            fields_add(out, member->key, "%s", member->text);
}
