// Failure as a value: a chain of causes, outermost first, with a hint at the next step.
//
// A function that can fail returns `struct error *`, NULL on success, and its caller owns that error. Messages are
// lower case and name the thing. They may hold untrusted text: whoever prints them makes it safe.
#pragma once
#include "base/memory.h"

// Each kind is its own exit code.
enum error_kind {
    ERROR_UNREACHABLE = 1, // could not reach the target, or start
    ERROR_PARTIAL = 2,     // broke part-way, and what was gathered is kept
    ERROR_INPUT = 3,       // bad argument or input
    ERROR_UNSUPPORTED = 4,
};

struct error {
    enum error_kind kind;
    int errnum; // the errno at the root of the chain, or 0
    char *message;
    char *hint; // or NULL
    struct error *cause;
};

MUST_USE struct error *error_create(enum error_kind kind, const char *format, ...) PRINTF(2, 3)
    __attribute__((returns_nonnull));

// Adds the system's words for `errnum` to the message: "cannot open a.nettrace: permission denied".
MUST_USE struct error *error_errno(enum error_kind kind, int errnum, const char *format, ...) PRINTF(3, 4)
    __attribute__((returns_nonnull));

// Says what was being done when `cause` happened. Takes over `cause`, and keeps its kind. NULL stays NULL.
MUST_USE struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF(2, 3);

// Sets the next step, and returns `err`. The outermost hint of a chain is the one that is shown.
MUST_USE struct error *error_hint(struct error *err, const char *format, ...) PRINTF(2, 3)
    __attribute__((returns_nonnull));

// The whole chain on one line, without the hint. The caller frees it.
char *error_describe(const struct error *err);

// The same with the hint behind it, for a log or a reply.
char *error_explain(const struct error *err);

// Takes over `err`, which may be NULL, and keeps it in `*first` unless that has one.
void error_keep_first(struct error **first, struct error *err);

void error_destroy(struct error *err);
DEFINE_AUTO(error)

// Returns from the calling function if `call` fails.
#define TRY(call)                       \
    do {                                \
        struct error *failed_ = (call); \
        if (failed_)                    \
            return failed_;             \
    } while (0)
