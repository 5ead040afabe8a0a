// Settings as .NET holds them: a tree of keys whose case does not matter, with text at its leaves.
//
// A list is a section whose keys are 0, 1, 2, so any source can set any one element. Whoever owns a section describes
// it in a table of `struct setting_spec`. Once settings_check has passed it, the getters cannot fail.
//
//     setting_each (store, setting_find(settings->root, "Egress:S3Storage"))
//         add(store->key, setting_text(store, "BucketName", NULL), setting_bool(store, "ForcePathStyle", false));
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/json.h"
#include "base/messenger.h"

struct setting {
    const char *key;    // as it was first spelled
    const char *value;  // or NULL; an empty one counts as absent
    const char *source; // of the value, or else of the first mention: a file's path, "the environment"
    struct setting *parent, *children, *next;
    bool is_public; // settings_check knows it, and it is no secret
};

// Everything in it lives as long as it does.
struct settings {
    struct setting *root;
    struct arena arena;
    size_t count;
};

enum { SETTINGS_MAX_BYTES = 1 << 20, SETTINGS_MAX_COUNT = 20000, SETTINGS_MAX_DEPTH = 64 };

struct settings *settings_create(void);
void settings_destroy(struct settings *settings);
DEFINE_AUTO(settings)

// Finds or adds `path`, whose keys are joined by colons. NULL if the tree would grow past its limits.
struct setting *settings_at(struct settings *settings, struct setting *under, const char *path, const char *source);

// Sets `path` under the root, over any earlier value. Copies `path` and `value`, and borrows `source`.
void settings_set(struct settings *settings, const char *path, const char *value, const char *source);

// Copies the value and the children of `from`, which may be NULL, into `to`.
void settings_copy(struct settings *settings, struct setting *to, const struct setting *from);

// Adds a JSON object, over any earlier values. As .NET, it takes comments, trailing commas, and UTF-8 or UTF-16 with a
// byte-order mark, and refuses a key that comes twice. An error gives the line, and never quotes a value.
struct error *settings_add_json(struct settings *settings, const void *data, size_t size, const char *source);

// These take NULL for `under`, and "" for `path`. What holds no value at any depth is absent.
struct setting *setting_find(const struct setting *under, const char *path);
const char *setting_text(const struct setting *under, const char *path, const char *otherwise);
bool setting_bool(const struct setting *under, const char *path, bool otherwise);
int64_t setting_integer(const struct setting *under, const char *path, int64_t otherwise);
double setting_number(const struct setting *under, const char *path, double otherwise);
int64_t setting_duration_ns(const struct setting *under, const char *path, int64_t otherwise);
int setting_choice(const struct setting *under, const char *path, const char *const *choices, int otherwise);

struct setting *setting_first(const struct setting *section);

// Steps through a section, which may be NULL: a list in the order of its numbers.
#define setting_each(child, section) /* NOLINTNEXTLINE(*-macro-parentheses) */ \
    for (struct setting *child = setting_first(section); child; (child) = (child)->next)

// An ERROR_INPUT that opens with the path and the source: "Metrics:Enabled (from /etc/x.json): ...".
MUST_USE struct error *setting_error(const struct setting *setting, const char *format, ...) PRINTF(2, 3)
    __attribute__((returns_nonnull));

// The same opening for an error that is there already, and is taken over. NULL stays NULL.
MUST_USE struct error *setting_blame(const struct setting *setting, struct error *cause);

// On one line, with every value and with lists as objects. Equal settings give equal text.
void setting_put_json(const struct setting *setting, struct json *json);

enum setting_kind {
    SETTING_TEXT,
    SETTING_BOOL,
    SETTING_INTEGER,  // from `min` to `max`
    SETTING_NUMBER,   // likewise
    SETTING_DURATION, // likewise, in seconds: a TimeSpan, or as on our command line with a unit
    SETTING_CHOICE,   // one of `choices`, in any case
    SETTING_SECTION,  // of `members`
    SETTING_ANY,      // left to its owner
    SETTING_IDLE,     // has no effect here: a warning, with `why`
    SETTING_REFUSED,  // not supported: ERROR_UNSUPPORTED unless it is false, with `why` as the hint
};

enum setting_flag {
    SETTING_REQUIRED = 1, // wherever its section is present
    SETTING_SECRET = 2,   // never shown in a message, nor by `config show` unless that is asked for
    SETTING_MANY = 4,     // a list of these, or a section of them by name
    SETTING_OR_TEXT = 8,  // a section in whose place a text may stand
    SETTING_NUMBERED = 16 // a choice that may be given by its index
};

struct setting_spec {
    const char *name;
    enum setting_kind kind;
    unsigned flags;
    const struct setting_spec *members; // ends in an entry without a name
    const char *const *choices;         // ends in NULL
    double min, max;                    // both 0 for no limits
    const char *why;
};

// Checks the children of `section`, which may be NULL, against `members`. Returns the first fault, and warns of each
// key that it does not know.
struct error *settings_check(struct setting *section, const struct setting_spec *members,
                             const struct messenger *messenger);

// A line for each of `members` that is accepted, at any depth, and for each of its choices: "PREFIXMetrics:Enabled".
void settings_put_names(const struct setting_spec *members, const char *prefix, struct buffer *out);
