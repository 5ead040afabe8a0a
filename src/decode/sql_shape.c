#include "decode/sql_shape.h"

#include <ctype.h>

#include "base/text.h"

// Text that does not end where it should runs to the end of the statement, so that no part of a literal gets out.
struct token {
    enum { TOKEN_KEPT, TOKEN_BLANK, TOKEN_LITERAL } kind;
    const char *end;
};

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || (unsigned char)c >= 0x80 || c == '_' || c == '$' || c == '@';
}

static const char *skip_past(const char *at, const char *closer, size_t size)
{
    for (; *at; at++)
        if (strncmp(at, closer, size) == 0)
            return at + size;
    return at;
}

// A doubled quote stands for itself.
static const char *skip_quoted(const char *at, bool backslash_escapes)
{
    char quote = *at++;
    for (; *at; at++) {
        if ((*at == quote && at[1] == quote) || (*at == '\\' && backslash_escapes && at[1]))
            at++;
        else if (*at == quote)
            return at + 1;
    }
    return at;
}

static const char *skip_number(const char *at)
{
    while (is_word(*at) || *at == '.' || ((*at == '+' || *at == '-') && tolower((unsigned char)at[-1]) == 'e'))
        at++;
    return at;
}

// PostgreSQL's $tag$text$tag$, where the tag may be empty. $1 is a parameter.
static const char *skip_dollar_quoted(const char *at)
{
    size_t size = 1;
    while (at[size] != '$' && is_word(at[size]))
        size++;
    return at[size] == '$' && !isdigit((unsigned char)at[1]) ? skip_past(at + size + 1, at, size + 1) : NULL;
}

// One letter before a quote: N'text', x'00ff', PostgreSQL's E'te\'xt' and Oracle's q'[te'xt]'.
static const char *skip_prefixed(const char *at, bool is_mysql)
{
    static const char brackets[] = "[]{}()<>";
    int prefix = tolower((unsigned char)*at);
    if (prefix != 'q' || !at[2])
        return skip_quoted(at + 1, is_mysql || prefix == 'e');
    const char *opening = strchr(brackets, at[2]);
    return skip_past(at + 3, (const char[]){*(opening && opening[1] ? opening + 1 : at + 2), '\''}, 2);
}

// SQL Server's [Customer's name]. An apostrophe that does not follow a word opens a literal, as in ARRAY['a]'].
static const char *skip_bracketed_name(const char *at)
{
    for (at++; is_word(*at) || *at == ' ' || (*at == '\'' && is_word(at[-1]));)
        at++;
    return *at == ']' ? at + 1 : NULL;
}

static struct token next_token(const char *at, bool is_mysql, bool after_word)
{
    const char *end = *at == '$' ? skip_dollar_quoted(at) : NULL;
    if (end)
        return (struct token){TOKEN_LITERAL, end};
    if (*at == '[' && !after_word && isalpha((unsigned char)at[1]) && (end = skip_bracketed_name(at)))
        return (struct token){TOKEN_KEPT, end};
    if (isspace((unsigned char)*at))
        return (struct token){TOKEN_BLANK, at + 1};
    if (text_starts_with(at, "--") || (*at == '#' && is_mysql))
        return (struct token){TOKEN_BLANK, skip_past(at, "\n", 1)};
    if (text_starts_with(at, "/*"))
        return (struct token){TOKEN_BLANK, skip_past(at + 2, "*/", 2)};
    if (*at == '\'' || (*at == '"' && is_mysql))
        return (struct token){TOKEN_LITERAL, skip_quoted(at, is_mysql)};
    if (*at == '"' || *at == '`')
        return (struct token){TOKEN_KEPT, skip_quoted(at, false)};
    if (isdigit((unsigned char)*at))
        return (struct token){TOKEN_LITERAL, skip_number(at)};
    if (isalpha((unsigned char)*at) && at[1] == '\'')
        return (struct token){TOKEN_LITERAL, skip_prefixed(at, is_mysql)};
    for (end = at + 1; is_word(*at) && is_word(*end);)
        end++;
    return (struct token){TOKEN_KEPT, end};
}

static bool ends_with(const struct buffer *out, size_t start, const char *suffix)
{
    size_t size = strlen(suffix);
    return out->size - start >= size && memcmp(out->data + out->size - size, suffix, size) == 0;
}

static void put_literal(struct buffer *out, size_t start, bool after_blank)
{
    if (ends_with(out, start, "?, ...,"))
        out->size--;
    else if (ends_with(out, start, "?,"))
        buffer_puts(out, " ...");
    else
        buffer_puts(out, after_blank ? " ?" : "?");
}

void sql_put_shape(const char *sql, bool is_mysql, struct buffer *out)
{
    size_t start = out->size;
    const char *first = sql;
    for (bool after_blank = false; *sql;) {
        struct token token = next_token(sql, is_mysql, sql != first && is_word(sql[-1]));
        if (token.kind == TOKEN_LITERAL) {
            put_literal(out, start, after_blank);
        } else if (token.kind == TOKEN_KEPT) {
            buffer_fill(out, ' ', after_blank && *sql != ',');
            buffer_put(out, sql, (size_t)(token.end - sql));
        }
        after_blank = token.kind == TOKEN_BLANK && out->size > start;
        sql = token.end;
    }
}
