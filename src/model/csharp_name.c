#include "model/csharp_name.h"

#include "base/text.h"

enum { MAX_NESTING = 8 };

// Part of a longer string.
struct span {
    const char *at, *end;
};

static struct span span_of(const char *text)
{
    return (struct span){text, text + strlen(text)};
}

static bool span_is(struct span span, const char *text)
{
    return (size_t)(span.end - span.at) == strlen(text) && memcmp(span.at, text, strlen(text)) == 0;
}

static bool span_starts_with(struct span span, const char *prefix)
{
    return span_is((struct span){span.at, span.at + MIN_OF((size_t)(span.end - span.at), strlen(prefix))}, prefix);
}

static void put_span(struct buffer *out, struct span span)
{
    buffer_put(out, span.at, (size_t)(span.end - span.at));
}

// The first of `marks` that is not inside brackets, or the end.
static const char *find_outside_brackets(struct span span, const char *marks)
{
    for (int depth = 0; span.at < span.end; span.at++) {
        if (depth <= 0 && strchr(marks, *span.at))
            break;
        depth += (*span.at == '<' || *span.at == '[') - (*span.at == '>' || *span.at == ']');
    }
    return span.at;
}

// Takes the text before the next of `marks`, and the mark.
static struct span take_until(struct span *rest, const char *marks)
{
    struct span part = {rest->at, find_outside_brackets(*rest, marks)};
    rest->at = part.end + (part.end < rest->end);
    return part;
}

static const char *after_last(struct span span, char mark)
{
    const char *found = memrchr(span.at, mark, (size_t)(span.end - span.at));
    return found ? found + 1 : span.at;
}

size_t csharp_namespace_length(const char *type)
{
    const char *name = after_last((struct span){type, type + strcspn(type, "+<[`")}, '.');
    return name > type ? (size_t)(name - 1 - type) : 0;
}

// A generated name is `<Owner>K__Detail`, where the owner may be generated too, and K tells the kind.
static void put_member(struct buffer *out, struct span member, int depth)
{
    const char *close = member.at < member.end && *member.at == '<' && depth < MAX_NESTING
                            ? find_outside_brackets((struct span){member.at + 1, member.end}, ">")
                            : member.end;
    if (close == member.end) {
        put_span(out, member);
        return;
    }
    put_member(out, (struct span){member.at + 1, close}, depth + 1);
    struct span detail = {close + 1, member.end};
    if (span_starts_with(detail, "b__")) {
        buffer_puts(out, ".lambda");
        put_span(out, (struct span){after_last(detail, '_'), detail.end});
    } else if (span_starts_with(detail, "g__")) {
        detail.at += 3;
        buffer_put_char(out, '.');
        put_span(out, take_until(&detail, "|"));
    }
}

static bool is_state_machine(struct span type)
{
    const char *kind = after_last(type, '>');
    return span_starts_with(type, "<") && !span_starts_with(type, "<>") && kind < type.end && *kind == 'd';
}

static void put_argument(struct buffer *out, struct span argument, int depth);

// Puts `type` and the types around it, and gives each its share of the arguments that the runtime lists at the very
// end. Leaves out closures and state machines, and sets `*machine` to the last of the latter.
static void put_type(struct buffer *out, struct span type, int depth, struct span *machine)
{
    bool is_generic = memchr(type.at, '`', (size_t)(find_outside_brackets(type, "[") - type.at));
    struct span suffix = {find_outside_brackets(type, "["), type.end}, arguments = {type.end, type.end};
    type.end = suffix.at;
    if (is_generic && suffix.at < suffix.end) {
        suffix.at++;
        arguments = take_until(&suffix, "]");
    }
    for (bool first = true; type.at < type.end; first = false) {
        struct span arity = take_until(&type, "+"), part = take_until(&arity, "`");
        if (!first && is_state_machine(part))
            *machine = part;
        if (!first && (is_state_machine(part) || span_starts_with(part, "<>c")))
            continue;
        buffer_puts(out, first ? "" : "+");
        put_span(out, part);
        long count = arity.at < arity.end ? strtol(arity.at, NULL, 10) : 0;
        for (long i = 0; i < count && i < 32; i++) {
            buffer_puts(out, i ? "," : "<");
            put_argument(out, take_until(&arguments, ","), depth + 1);
        }
        buffer_puts(out, count > 0 ? ">" : "");
    }
    put_span(out, suffix);
}

// A type argument or a parameter: as short as C# allows.
static void put_argument(struct buffer *out, struct span argument, int depth)
{
    static const char *const keywords[][2] = {
        {"__Canon", "T"},     {"String", "string"},        {"Object", "object"},  {"Boolean", "bool"},
        {"Char", "char"},     {"wchar", "char"},           {"Byte", "byte"},      {"unsigned int8", "byte"},
        {"Int16", "short"},   {"int16", "short"},          {"Int32", "int"},      {"int32", "int"},
        {"UInt32", "uint"},   {"unsigned int32", "uint"},  {"Int64", "long"},     {"int64", "long"},
        {"UInt64", "ulong"},  {"unsigned int64", "ulong"}, {"Single", "float"},   {"float32", "float"},
        {"Double", "double"}, {"float64", "double"},       {"Decimal", "decimal"}};
    const char *name_end = find_outside_brackets(argument, "+`[&*");
    argument.at = after_last((struct span){argument.at, name_end}, '.');
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (span_is((struct span){argument.at, name_end}, keywords[i][0])) {
            buffer_puts(out, keywords[i][1]);
            put_span(out, (struct span){name_end, argument.end});
            return;
        }
    }
    struct span machine = {0};
    if (depth < MAX_NESTING)
        put_type(out, argument, depth, &machine);
    if (machine.at) {
        buffer_put_char(out, '+');
        put_member(out, machine, 0);
    }
}

bool csharp_name(struct method method, struct buffer *type, struct buffer *name)
{
    struct span machine = {0};
    put_type(type, span_of(method.type), 0, &machine);
    bool is_body = machine.at && text_equal(method.name, "MoveNext");
    if (machine.at)
        put_member(name, machine, 0);
    if (!is_body) {
        buffer_puts(name, machine.at ? "." : "");
        put_member(name, span_of(method.name), 0);
    }
    return is_body;
}

void csharp_put_parameters(struct method method, struct buffer *out)
{
    struct span list = span_of(method_parameters(method));
    if (list.end - list.at < 2)
        return;
    list = (struct span){list.at + 1, list.end - 1};
    buffer_put_char(out, '(');
    for (bool first = true; list.at < list.end; first = false) {
        struct span parameter = take_until(&list, ",");
        parameter.at += span_starts_with(parameter, "value class ") ? 12
                        : span_starts_with(parameter, "class ")     ? 6
                                                                    : 0;
        // A signature spells arguments `List`1<T>`, and they rarely tell overloads apart.
        struct span name = take_until(&parameter, "`");
        buffer_puts(out, first ? "" : ", ");
        put_argument(out, name, 0);
    }
    buffer_put_char(out, ')');
}
