#include "sos/command.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/text.h"

const struct sos_command *const sos_commands[] = {
    &sos_dumpheap,
    &sos_gcroot,
    &sos_objsize,
    &sos_dumpobj,
    &sos_dumparray,
    &sos_dumpvc,
    &sos_eeheap,
    &sos_gchandles,
    &sos_finalizequeue,
    &sos_threads,
    &sos_clrthreads,
    &sos_clrstack,
    &sos_parallelstacks,
    &sos_dumpstackobjects,
    &sos_syncblk,
    &sos_printexception,
    &sos_dumpasync,
    &sos_threadpool,
    &sos_modules,
    &sos_clrmodules,
    &sos_help,
    &sos_exit,
    NULL,
};

static bool is_among(const char *word, const char *names)
{
    word += strspn(word, "-");
    sos_each_name (name, size, names) {
        size_t dashes = strspn(name, "-");
        if (strlen(word) == size - dashes && strncasecmp(word, name + dashes, size - dashes) == 0)
            return true;
    }
    return false;
}

static void offer_names(struct suggestion *suggestion, const char *names, struct arena *arena)
{
    sos_each_name (name, size, names)
        suggestion_offer(suggestion, arena_copy(arena, name, size));
}

struct error *sos_find_command(const char *word, const struct sos_command **out)
{
    // The best known of SOS's others.
    static const char lacking[] =
        "analyzeoom assemblies clru crashinfo d db dc dd dp dq du dw dumpalc dumpassembly "
        "dumpclass dumpconcurrentdictionary dumpconcurrentqueue dumpdelegate dumpdomain "
        "dumpexceptions dumpgen dumphttp dumpil dumplocks dumpmd dumpmodule dumpmt dumpobjgcrefs "
        "dumprequests dumpruntimetypes dumpstack eestack eeversion gcheapstat gcinfo gcwhere "
        "ip2md listnearobj loadsymbols logclose logopen maddress name2ee pathto readmemory "
        "registers runtimes setclrpath setsymbolserver sizestats sosstatus taskstate "
        "threadpoolqueue threadstate timerinfo traverseheap verifyheap verifyobj";
    SCOPED(arena) struct arena arena = {0};
    struct suggestion suggestion = {.typed = word + (*word == '!')};
    for (const struct sos_command *const *command = sos_commands; *command; command++) {
        if (is_among(suggestion.typed, (*command)->names)) {
            *out = *command;
            return NULL;
        }
        offer_names(&suggestion, (*command)->names, &arena);
    }
    if (is_among(suggestion.typed, lacking))
        return error_hint(error_create(ERROR_UNSUPPORTED, "SOS's %s is not supported", word),
                          "help lists the commands that are; dotnet-dump opens the same file");
    struct error *err = error_create(ERROR_INPUT, "there is no command '%s'", word);
    return suggestion.best ? error_hint(err, "did you mean %s?", suggestion.best) : error_hint(err, "help lists them");
}

struct error *sos_split(char *line, struct sos_words *out)
{
    static const char blanks[] = " \t\r\n";
    for (char *at = line; *(at += strspn(at, blanks)) && *at != '#';) {
        char *word = at, *end = at, quote = 0;
        for (; *at && (quote || !strchr(blanks, *at)); at++) {
            if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote ? 0 : *at);
            else
                *end++ = *at;
        }
        if (quote)
            return error_create(ERROR_INPUT, "a quote is not closed");
        at += *at != 0;
        *end = 0;
        *array_push(out) = word;
    }
    return NULL;
}

// A debugger on Windows puts ` into the middle of an address.
static bool parse_number(const char *text, enum sos_kind kind, uint64_t *out)
{
    char digits[40], *end = digits;
    for (const char *at = text; *at; at++) {
        if (end == digits + sizeof digits - 1)
            return false;
        if (*at != (kind == SOS_ADDRESS ? '`' : ','))
            *end++ = *at;
    }
    *end = 0;
    errno = 0;
    *out = strtoull(digits, &end, kind == SOS_ADDRESS || strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    return isxdigit((unsigned char)*digits) && !*end && !errno;
}

static struct error *set(const struct sos_option *option, const char *as_typed, const char *value, void *args)
{
    void *field = (char *)args + option->offset;
    uint64_t number;
    if (option->kind == SOS_TEXT)
        *(const char **)field = value;
    else if (parse_number(value, option->kind, &number))
        *(struct sos_number *)field = (struct sos_number){number, true};
    else
        return error_create(ERROR_INPUT, "%s needs %s, and not '%s'", as_typed,
                            option->kind == SOS_ADDRESS ? "an address in hex" : "a number", value);
    return NULL;
}

static struct error *with_help(struct error *err, const struct sos_command *command)
{
    return error_hint(err, "see: help %.*s", (int)strcspn(command->names, " "), command->names);
}

static const struct sos_option *find_option(const struct sos_command *command, const char *word)
{
    for (const struct sos_option *option = command->options; option && option->names; option++)
        if (*option->names == '-' && is_among(word, option->names))
            return option;
    return NULL;
}

static struct error *unknown_option(const struct sos_command *command, const char *word)
{
    SCOPED(arena) struct arena arena = {0};
    struct suggestion suggestion = {.typed = word};
    for (const struct sos_option *option = command->options; option && option->names; option++)
        if (*option->names == '-')
            offer_names(&suggestion, option->names, &arena);
    struct error *err = error_create(ERROR_INPUT, "there is no option %s", word);
    return suggestion.best ? error_hint(err, "did you mean %s?", suggestion.best) : with_help(err, command);
}

// From `option` on, or NULL.
static const struct sos_option *next_operand(const struct sos_option *option)
{
    while (option && option->names && *option->names == '-')
        option++;
    return option && option->names ? option : NULL;
}

struct error *sos_parse(const struct sos_command *command, char *const *words, size_t count, void *args)
{
    const struct sos_option *operand = next_operand(command->options);
    for (size_t i = 0; i < count; i++) {
        const char *word = words[i];
        if (*word != '-') {
            if (!operand)
                return with_help(error_create(ERROR_INPUT, "'%s' is one word too many", word), command);
            TRY(set(operand, operand->names, word, args));
            operand = next_operand(operand + 1);
            continue;
        }
        const struct sos_option *option = find_option(command, word);
        if (!option)
            return unknown_option(command, word);
        if (option->kind == SOS_REFUSED)
            return error_hint(error_create(ERROR_UNSUPPORTED, "SOS's %s is not supported", word), "%s", option->help);
        if (option->kind == SOS_FLAG)
            *(bool *)((char *)args + option->offset) = true;
        else if (option->kind != SOS_IGNORED && i + 1 == count)
            return with_help(error_create(ERROR_INPUT, "%s needs a value", word), command);
        else if (option->kind != SOS_IGNORED)
            TRY(set(option, word, words[++i], args));
    }
    if (operand && *operand->names != '[')
        return with_help(error_create(ERROR_INPUT, "%s is missing", operand->names), command);
    return NULL;
}
