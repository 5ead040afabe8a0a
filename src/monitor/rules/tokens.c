#include "monitor/rules/tokens.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"

enum token_kind { TOKEN_PID, TOKEN_UID, TOKEN_NAME, TOKEN_COMMAND, TOKEN_HOST, TOKEN_TIME, TOKEN_RESULT, TOKEN_WRONG };

static const char *const spellings[] = {
    [TOKEN_PID] = "$(Process.ProcessId)", [TOKEN_UID] = "$(Process.RuntimeId)",
    [TOKEN_NAME] = "$(Process.Name)",     [TOKEN_COMMAND] = "$(Process.CommandLine)",
    [TOKEN_HOST] = "$(Monitor.HostName)", [TOKEN_TIME] = "$(Monitor.UnixTime)",
};

static const char *const results[] = {
    [ACTION_COLLECT] = "EgressPath",
    [ACTION_EXECUTE] = "ExitCode",
    [ACTION_SET_VARIABLE] = NULL,
    [ACTION_GET_VARIABLE] = "Value",
};

// The settings in which tokens count.
static const char *const keys[] = {"ArtifactName", "Path", "Arguments", "Name", "Value"};

struct token {
    enum token_kind kind;
    const char *start;
    size_t size;
    size_t action;
    bool is_untrusted;
};

// NULL for an action that has no name or no result.
static char *spell_result(const struct action_plan *action)
{
    return action->name && results[action->kind] ? xasprintf("$(Actions.%s.%s)", action->name, results[action->kind])
                                                 : NULL;
}

static struct token identify(const struct rule_plan *rule, const char *at)
{
    for (enum token_kind kind = 0; kind < TOKEN_RESULT; kind++)
        if (text_starts_with(at, spellings[kind]))
            return (struct token){kind, at, strlen(spellings[kind]), 0, kind == TOKEN_NAME || kind == TOKEN_COMMAND};
    for (size_t i = 0; i < rule->actions.count; i++) {
        const struct action_plan *action = &rule->actions.items[i];
        AUTO_FREE char *spelling = spell_result(action);
        if (spelling && text_starts_with(at, spelling))
            return (struct token){TOKEN_RESULT, at, strlen(spelling), i, action->kind == ACTION_GET_VARIABLE};
    }
    return (struct token){TOKEN_WRONG, at, strcspn(at, ") ")};
}

// Any other $( is a shell's.
static bool find_token(const struct rule_plan *rule, const char *text, struct token *out)
{
    for (const char *at = text; (at = strstr(at, "$(")); at++) {
        if (text_starts_with(at, "$(Process.") || text_starts_with(at, "$(Monitor.") ||
            text_starts_with(at, "$(Actions.")) {
            *out = identify(rule, at);
            return true;
        }
    }
    return false;
}

struct error *tokens_check(const struct rule_plan *rule, const struct action_plan *action)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct setting *setting = setting_find(action->settings, keys[i]);
        struct token token;
        for (const char *at = setting_text(setting, "", ""); find_token(rule, at, &token);
             at = token.start + token.size) {
            if (token.kind == TOKEN_WRONG)
                return error_hint(
                    setting_error(setting, "%.*s) stands for nothing", (int)token.size, token.start),
                    "there are Process.ProcessId, .RuntimeId, .Name and .CommandLine, Monitor.HostName "
                    "and .UnixTime, and of an earlier action Actions.NAME.EgressPath, .ExitCode or .Value");
            if (token.is_untrusted && text_equal(keys[i], "Path"))
                return error_hint(
                    setting_error(setting, "%.*s would let a process choose the program", (int)token.size, token.start),
                    "pass it in Arguments");
        }
    }
    return NULL;
}

bool tokens_refer_to(const struct action_plan *action, const struct action_plan *earlier)
{
    AUTO_FREE char *spelling = spell_result(earlier);
    for (size_t i = 0; spelling && i < COUNT_OF(keys); i++)
        if (strstr(setting_text(action->settings, keys[i], ""), spelling))
            return true;
    return false;
}

static const char *value_of(const struct token_values *values, const struct token *token, struct arena *arena)
{
    char host[256] = "";
    switch (token->kind) {
    case TOKEN_PID:
        return arena_printf(arena, "%d", values->process->pid);
    case TOKEN_UID:
        return values->process->uid;
    case TOKEN_NAME:
        return values->process->name;
    case TOKEN_COMMAND:
        return values->process->command;
    case TOKEN_HOST:
        gethostname(host, sizeof host - 1);
        return arena_strdup(arena, host);
    case TOKEN_TIME:
        return arena_printf(arena, "%" PRId64, values->unix_ns / NS_PER_SECOND);
    default:
        return token->kind == TOKEN_RESULT && values->results[token->action] ? values->results[token->action] : "";
    }
}

static void put_tamed(const char *value, bool is_whole, struct buffer *out)
{
    for (const char *at = value; *at; at++) {
        bool is_plain = isalnum((unsigned char)*at) || *at == '-' || (*at == '.' && at > value && at[-1] != '.');
        buffer_put(out, (is_plain || is_whole) && (at > value || *at != '-') ? at : "_", 1);
    }
}

char *tokens_expand(const struct token_values *values, const char *text, enum token_use use, struct arena *arena)
{
    SCOPED(buffer) struct buffer out = {0};
    const char *at = text;
    for (struct token token; find_token(values->rule, at, &token); at = token.start + token.size) {
        const char *value = value_of(values, &token, arena);
        bool is_whole = use == TOKENS_IN_ARGUMENT && token.kind != TOKEN_NAME && token.size == strlen(text);
        buffer_put(&out, at, (size_t)(token.start - at));
        if (token.is_untrusted && use != TOKENS_IN_DATA)
            put_tamed(value, is_whole, &out);
        else
            buffer_puts(&out, value);
    }
    buffer_puts(&out, at);
    return arena_strdup(arena, buffer_text(&out));
}

// Backslashes count only before a quote: each pair is one, and an odd one makes the quote a plain character. Inside
// quotes, so do two quotes.
bool arguments_next(const char **at, struct buffer *word)
{
    const char *c = *at + strspn(*at, " \t");
    bool has_word = *c, in_quotes = false;
    for (word->size = 0; *c && (in_quotes || (*c != ' ' && *c != '\t')); c++) {
        size_t slashes = strspn(c, "\\");
        if (c[slashes] != '"') {
            buffer_put_char(word, *c);
            continue;
        }
        buffer_fill(word, '\\', slashes / 2);
        c += slashes;
        if (slashes % 2 || (in_quotes && c[1] == '"')) {
            buffer_put_char(word, '"');
            c += slashes % 2 == 0;
        } else {
            in_quotes = !in_quotes;
        }
    }
    *at = c;
    return has_word;
}
