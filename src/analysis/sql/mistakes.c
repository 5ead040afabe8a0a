#include "analysis/sql/mistakes.h"

#include <ctype.h>

#include "base/text.h"

enum { CONTEXT_BYTES = 60 };

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

struct error *sql_mistake_at(const char *sql, size_t offset, const char *problem)
{
    size_t line = 1, column = 1, line_start = 0;
    for (size_t i = 0; i < offset; i++) {
        column += !continues_character(sql[i]);
        if (sql[i] == '\n')
            line++, column = 1, line_start = i + 1;
    }
    size_t from = offset - MIN_OF(offset - line_start, CONTEXT_BYTES);
    size_t to = offset + MIN_OF(strcspn(sql + offset, "\r\n"), CONTEXT_BYTES);
    while (from < offset && continues_character(sql[from]))
        from++;
    while (continues_character(sql[to]))
        to++;
    return error_create(ERROR_INPUT, "%s, at line %zu, column %zu: %.*s >>> %.*s", problem, line, column,
                        (int)(offset - from), sql + from, (int)(to - offset), sql + offset);
}

// The last part of the name in "no such KIND: a.b", or NULL.
static const char *missing(const struct sql_store *store, const char *opening)
{
    const char *message = sqlite3_errmsg(store->db), *dot = strrchr(message, '.');
    if (!text_starts_with(message, opening))
        return NULL;
    return dot ? dot + 1 : message + strlen(opening);
}

const char *sql_mistake_missing_table(const struct sql_store *store)
{
    return missing(store, "no such table: ");
}

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static const char *find_word(const char *sql, const char *word)
{
    for (const char *at = sql; *word && (at = strcasestr(at, word)); at++)
        if ((at == sql || !is_word(at[-1])) && !is_word(at[strlen(word)]))
            return at;
    return NULL;
}

// SQLite tells the place since 3.38, and not for every mistake. But its message has the word.
static const char *find_place(const struct sql_store *store, const char *sql)
{
#if SQLITE_VERSION_NUMBER >= 3038000
    int offset = sqlite3_error_offset(store->db);
    if (offset >= 0 && (size_t)offset <= strlen(sql))
        return sql + offset;
#endif
    const char *message = sqlite3_errmsg(store->db), *quote = strchr(message, '"'), *colon = strrchr(message, ':');
    if (text_equal(message, "incomplete input"))
        return sql + strlen(sql);
    if (quote) {
        AUTO_FREE char *quoted = xstrndup(quote + 1, strcspn(quote + 1, "\""));
        return find_word(sql, quoted);
    }
    return colon && colon[1] ? find_word(sql, colon + 2) : NULL;
}

static struct error *hint_at_tables(struct error *err, const char *typed)
{
    SCOPED(buffer) struct buffer names = {0};
    struct suggestion near = {.typed = typed};
    for (const struct sql_table *table = sql_tables; table < sql_tables + SQL_TABLE_COUNT; table++) {
        buffer_printf(&names, "%s%s", names.size ? ", " : "", table->name);
        suggestion_offer(&near, table->name);
    }
    return near.best ? error_hint(err, "did you mean %s?", near.best)
                     : error_hint(err, "the tables are: %s", buffer_text(&names));
}

static struct error *hint_at_columns(struct error *err, const struct sql_store *store, const char *typed)
{
    SCOPED(buffer) struct buffer names = {0};
    struct suggestion near = {.typed = typed};
    for (size_t i = 0; i < SQL_TABLE_COUNT; i++) {
        if (!store->inserts[i])
            continue;
        buffer_printf(&names, "%s%s has", names.size ? "; " : "", sql_tables[i].name);
        for (const struct sql_column *column = sql_tables[i].columns; column->name; column++) {
            buffer_printf(&names, " %s%s", column->name, column[1].name ? "," : "");
            suggestion_offer(&near, column->name);
        }
    }
    if (near.best && !text_same(near.best, typed))
        return error_hint(err, "did you mean %s?", near.best);
    return names.size ? error_hint(err, "%s", buffer_text(&names)) : err;
}

struct error *sql_mistake_explain(const struct sql_store *store, const char *sql)
{
    const char *message = sqlite3_errmsg(store->db), *place = find_place(store, sql);
    const char *table = sql_mistake_missing_table(store), *column = missing(store, "no such column: ");
    struct error *err =
        place ? sql_mistake_at(sql, (size_t)(place - sql), message) : error_create(ERROR_INPUT, "%s", message);
    if (table)
        return hint_at_tables(err, table);
    return column ? hint_at_columns(err, store, column) : err;
}
