// From stacks to the method at fault: the innermost of the user's own, and not the framework's frame below it.
#pragma once
#include "analysis/chart/chart.h"

// Names of methods, each of which stands for all that begin so. Ends in NULL.
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

enum reach {
    REACH_ANYWHERE,
    REACH_BELOW_SITE, // among the frames that the user's innermost method has led to
    REACH_CALLEE,     // the one that it called itself
    REACH_LEAF,       // the innermost managed frame
};

// By stack: whether it has such a frame there. The result lasts as long as the chart.
const bool *chart_mark(struct chart *chart, enum reach reach, const char *const *names);

bool name_is_among(const char *name, const char *const *names);

// Chooses among clues. A zeroed one takes them all.
struct sieve {
    const bool *with, *also, *without; // from chart_mark
    bool (*keeps)(const struct chart *chart, const struct clue *clue);
    const char *method; // whose clues alone count, as a blame names it
    uint64_t thread;    // likewise
};

bool sieve_keeps(const struct sieve *sieve, const struct chart *chart, const struct clue *clue);

// Text is NULL where there is nothing to tell, and lasts as long as the chart.
struct blame {
    double chosen; // the weight of all clues that the sieve kept, whoever's they are
    uint64_t chosen_count;

    const char *method; // the user's with the greatest weight among them
    double weight;
    uint64_t count;
    double runner_up_weight;

    // Of that method's clues, or of all if there is no method.
    const char *callers;   // the user's methods on its heaviest stack, from the innermost
    const char *callee;    // the framework's method under which most of the weight lies
    double self_weight;    // in none of the framework's methods
    double library_weight; // under methods of the callee's type
    const char *label;     // the heaviest
    double label_weight;
    const char *message; // one that came with that label
};

struct blame chart_blame(struct chart *chart, enum evidence kind, struct sieve sieve);

// The user's innermost method on a stack, or NULL. Equal names are equal pointers.
const char *chart_site(const struct chart *chart, uint32_t stack);
