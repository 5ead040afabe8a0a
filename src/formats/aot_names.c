// Follows NativeAotNameMangler.cs in dotnet/runtime, and the names that the C# compiler generates.
#include "formats/aot_names.h"

#include <ctype.h>

#include "base/text.h"

#define CORE_LIBRARY "System.Private.CoreLib"

enum { DEPTH_LIMIT = 8 };

// Part of a symbol.
struct span {
    const char *at, *end;
};

static size_t span_size(struct span span)
{
    return (size_t)(span.end - span.at);
}

static bool starts_with(struct span span, const char *prefix)
{
    return span_size(span) >= strlen(prefix) && memcmp(span.at, prefix, strlen(prefix)) == 0;
}

static bool skip(struct span *span, const char *prefix)
{
    bool is_there = starts_with(*span, prefix);
    span->at += is_there ? strlen(prefix) : 0;
    return is_there;
}

// The first `mark` outside angle brackets, or the end.
static const char *find(struct span span, const char *mark)
{
    for (int depth = 0; span.at < span.end && (depth > 0 || !starts_with(span, mark)); span.at++)
        depth += (*span.at == '<') - (*span.at == '>');
    return span.at;
}

static void put_span(struct buffer *out, struct span span)
{
    buffer_put(out, span.at, span_size(span));
}

static bool is_digit_at(const char *at, const char *end)
{
    return at < end && isdigit((unsigned char)*at);
}

static bool starts_with_app(struct span span, const char *app)
{
    for (; *app && span.at < span.end; app++, span.at++)
        if (*span.at != (isalnum((unsigned char)*app) ? *app : '_'))
            return false;
    return !*app && starts_with(span, "_");
}

// An assembly's namespaces mostly begin as its own name does, or else as one of the framework's.
static const char *find_assembly_end(struct span type, const char *app)
{
    static const char *const namespaces[] = {"_System_", "_Microsoft_", "_Internal_", "_Interop"};
    const char *word_end = find(type, "_"), *end = type.end;
    AUTO_FREE char *again = xasprintf("_%.*s_", (int)(word_end - type.at), type.at);
    bool is_framework = starts_with(type, "System_") || starts_with(type, "Microsoft_") || starts_with(type, "S_P_");
    for (size_t i = 0; is_framework && i < COUNT_OF(namespaces); i++)
        end = find((struct span){type.at, end}, namespaces[i]);
    end = find((struct span){type.at, end}, again);
    if (starts_with(type, "S_P_CoreLib_"))
        return type.at + strlen("S_P_CoreLib");
    return end < type.end ? end : *app && starts_with_app(type, app) ? type.at + strlen(app) : word_end;
}

// A number between underscores, or behind the last, counts a generic type's parameters.
static void put_dotted(struct buffer *out, struct span name)
{
    bool is_nested = starts_with(name, "Interop_");
    for (const char *at = name.at; at < name.end; at++) {
        bool is_arity = is_digit_at(at + 1, name.end) && (at + 2 == name.end || at[2] == '_');
        if (*at != '_' || at == name.at || at[-1] == '_')
            buffer_put_char(out, *at);
        else
            buffer_put_char(out, (char)(is_arity ? '`' : is_nested ? '+' : '.'));
        is_nested |= *at == '_' && is_arity;
    }
}

// `<Owner>b__0_1` and `<Owner>g__Name|0_1`, where the owner may be `<Main>$`.
static void put_member(struct buffer *out, struct span name)
{
    const char *lambda = find(name, "_b__"), *local = find(name, "_g__"), *kind = MIN_OF(lambda, local);
    if (starts_with(name, "_ctor") || starts_with(name, "_cctor")) {
        buffer_printf(out, ".%.*s", (int)span_size(name) - 1, name.at + 1);
    } else if (span_size(name) == strlen("_Main__") && starts_with(name, "_Main__")) {
        buffer_puts(out, "<Main>$");
    } else if (kind == name.end || kind == name.at || *name.at != '_') {
        put_span(out, name);
    } else {
        buffer_put_char(out, '<');
        put_member(out, (struct span){name.at + 1, kind});
        buffer_put_char(out, '>');
        const char *numbers = name.end;
        while (numbers > kind + 4 && (numbers[-1] == '_' || isdigit((unsigned char)numbers[-1])))
            numbers--;
        numbers = kind == local ? find((struct span){numbers, name.end}, "_") : name.end;
        put_span(out, (struct span){kind + 1, numbers});
        if (numbers < name.end)
            buffer_printf(out, "|%.*s", (int)(name.end - numbers - 1), numbers + 1);
    }
}

// A method's `<Name>d__4`, or a lambda's `<<Name>b__0_1>d`: where the `_d` stands; or NULL if this is no state machine.
static const char *find_machine_mark(struct span rest)
{
    const char *numbered = find(rest, "_d__");
    bool is_lambda = *rest.at == '_' && (find(rest, "_b__") < numbered || find(rest, "_g__") < numbered);
    if (is_lambda)
        return numbered < rest.end ? numbered : rest.end[-2] == '_' && rest.end[-1] == 'd' ? rest.end - 2 : NULL;
    return numbered < rest.end && is_digit_at(numbered + 4, rest.end) ? numbered : NULL;
}

// `<>c`, `<>c__3` and `<>c__DisplayClass3_0`: where it ends; or NULL if this is none.
static const char *find_closure_end(struct span rest)
{
    if (!skip(&rest, "_c") || (rest.at < rest.end && *rest.at != '_' && *rest.at != '<'))
        return NULL;
    if (starts_with(rest, "__DisplayClass") || (starts_with(rest, "__") && is_digit_at(rest.at + 2, rest.end)))
        rest.at += 2;
    return MIN_OF(find(rest, "__"), find(rest, "<"));
}

// Puts the generated types that `*rest`, which follows a type's own name, begins with; and moves past them.
static void put_generated(struct buffer *out, struct span *rest)
{
    for (struct span next = *rest; skip(&next, "__") && next.at < next.end; next = *rest) {
        const char *closure_end = find_closure_end(next), *mark = closure_end ? NULL : find_machine_mark(next);
        if (closure_end) {
            buffer_printf(out, "+<>%.*s", (int)(closure_end - next.at - 1), next.at + 1);
            rest->at = closure_end;
        } else if (mark) {
            struct span number = {mark + 2 + (is_digit_at(mark + 4, next.end) ? 2 : 0), next.end};
            rest->at = MIN_OF(find(number, "__"), find(number, "<"));
            buffer_puts(out, "+<");
            put_member(out, (struct span){next.at, mark});
            buffer_printf(out, ">%.*s", (int)(rest->at - mark - 1), mark + 1);
        } else {
            return;
        }
    }
}

static void put_type(struct buffer *out, struct span *rest, const char *app, int depth, struct buffer *module);

// Two underscores part them.
static void put_arguments(struct buffer *out, struct span list, const char *app, int depth)
{
    buffer_put_char(out, '[');
    for (bool first = true; list.at < list.end && depth < DEPTH_LIMIT && (first || skip(&list, "__")); first = false) {
        buffer_puts(out, first ? "" : ",");
        put_type(out, &list, app, depth + 1, NULL);
    }
    buffer_put_char(out, ']');
}

// Takes `<...>` from the start of `*rest`, and returns what is inside.
static struct span take_brackets(struct span *rest)
{
    struct span inside = {rest->at + 1, find((struct span){rest->at + 1, rest->end}, ">")};
    rest->at = inside.end + (inside.end < rest->end);
    return inside;
}

// The runtime's own few types have no assembly, and names of their own.
static void put_built_in(struct buffer *out, struct span name)
{
    static const char *const renamed[][2] = {{"Bool", "Boolean"}, {"Int8", "SByte"}, {"UInt8", "Byte"}};
    buffer_puts(out, "System.");
    for (size_t i = 0; i < COUNT_OF(renamed); i++) {
        if (span_size(name) == strlen(renamed[i][0]) && starts_with(name, renamed[i][0])) {
            buffer_puts(out, renamed[i][1]);
            return;
        }
    }
    put_span(out, name);
}

static void put_assembly(struct buffer *out, struct span name, const char *app)
{
    if (span_size(name) == strlen(app) && starts_with_app((struct span){name.at, name.end + 1}, app)) {
        buffer_puts(out, app);
        return;
    }
    buffer_puts(out, skip(&name, "S_P_") ? "System.Private." : "");
    for (; name.at < name.end; name.at++)
        buffer_put_char(out, (char)(*name.at == '_' ? '.' : *name.at));
}

// Puts the type that `*rest` begins with, and moves past it. `module`, which may be NULL, gets its assembly.
static void put_type(struct buffer *out, struct span *rest, const char *app, int depth, struct buffer *module)
{
    if (depth < DEPTH_LIMIT && (starts_with(*rest, "__Array<") || starts_with(*rest, "__MDArray<"))) {
        bool is_vector = starts_with(*rest, "__Array<");
        rest->at = find(*rest, "<");
        struct span element = take_brackets(rest);
        put_type(out, &element, app, depth + 1, module);
        buffer_puts(out, is_vector ? "[]" : "[,]");
        return;
    }
    if (skip(rest, "System___Canon")) {
        buffer_puts(out, "System.__Canon");
        return;
    }
    skip(rest, "Boxed_");
    struct span name = {rest->at, MIN_OF(find(*rest, "__"), find(*rest, "<"))};
    const char *assembly_end = find_assembly_end(name, app);
    if (assembly_end == name.end)
        put_built_in(out, name);
    else
        put_dotted(out, (struct span){assembly_end + 1, name.end});
    if (module && assembly_end == name.end)
        buffer_puts(module, CORE_LIBRARY);
    else if (module)
        put_assembly(module, (struct span){name.at, assembly_end}, app);
    rest->at = name.end;
    put_generated(out, rest);
    if (starts_with(*rest, "<"))
        put_arguments(out, take_brackets(rest), app, depth);
}

static struct method keep(struct buffer *module, struct buffer *type, const char *name, struct arena *arena)
{
    return (struct method){METHOD_MANAGED, arena_strdup(arena, buffer_text(module)),
                           arena_strdup(arena, buffer_text(type)), arena_strdup(arena, name), ""};
}

struct method aot_name_method(const char *symbol, const char *app, struct arena *arena)
{
    SCOPED(buffer) struct buffer module = {0}, type = {0}, name = {0};
    struct span rest = {symbol, symbol + strlen(symbol)};
    skip(&rest, "<Boxed>");
    const char *global = find(rest, "__Module___"); // of `<Module>`, where the compiler puts its own glue
    if (global < rest.end && global == find(rest, "__")) {
        buffer_puts(&module, CORE_LIBRARY);
        buffer_puts(&type, "Internal.CompilerGenerated");
        rest.at = global + strlen("__Module_");
    } else {
        put_type(&type, &rest, app, 0, &module);
    }
    if (*symbol == '_' || !skip(&rest, "__") || rest.at == rest.end) // it is exported under a name of its own
        return (struct method){METHOD_MANAGED, CORE_LIBRARY, "", arena_strdup(arena, symbol), ""};
    put_member(&name, (struct span){rest.at, find((struct span){rest.at + 1, rest.end}, "<")});
    return keep(&module, &type, buffer_text(&name), arena);
}

// The prefix is followed by the length of the rest, as in C++.
struct method aot_name_type(const char *symbol, const char *app, struct arena *arena)
{
    SCOPED(buffer) struct buffer module = {0}, type = {0};
    struct span rest = {symbol, symbol + strlen(symbol)};
    skip(&rest, AOT_TYPE_PREFIX);
    rest.at += strspn(rest.at, "0123456789");
    put_type(&type, &rest, app, 0, &module);
    put_span(&type, rest);
    return keep(&module, &type, "", arena);
}
