// `$(Process.Name)`, `$(Actions.Dump.EgressPath)` and their like, in the settings of an action.
//
// A process chooses its own name, command line and variables. So that these steer no path and no command, they keep
// only letters, digits and `._-` wherever they become part of a word. What is put in is never searched for tokens.
#pragma once
#include "monitor/processes/subject.h"
#include "monitor/rules/plan.h"

// Every token of `action` has to mean something, given the actions that `rule` has so far.
struct error *tokens_check(const struct rule_plan *rule, const struct action_plan *action);

// Whether `action` needs the result of `earlier`.
bool tokens_refer_to(const struct action_plan *action, const struct action_plan *earlier);

struct token_values {
    const struct rule_plan *rule;
    const struct subject_identity *process;
    char *const *results; // by action; NULL for none
    int64_t unix_ns;
};

enum token_use {
    TOKENS_IN_NAME,
    TOKENS_IN_ARGUMENT, // a command line or a variable that is a whole argument stays as it is, but for a leading -
    TOKENS_IN_DATA,     // everything stays as it is
};

// The result lives in `arena`.
char *tokens_expand(const struct token_values *values, const char *text, enum token_use use, struct arena *arena);

// Takes the next word of a command's arguments, by the rules of .NET's ProcessStartInfo. False at their end.
bool arguments_next(const char **at, struct buffer *word);
