// A .NET runtime, seen through its memory: that of a dump, or of a live process at one moment. Not thread-safe.
//
// The runtime's own data access library (DAC) interprets its structures, in a confined helper process. When that helper
// crashes or hangs, failure is sticky: functions without an error of their own give NULL or nothing from then on, so
// end each piece of work with clr_check.
//
// What a function lends (types, fields, names, lists) lasts until the clr is destroyed or clr_check reports a failure.
// Addresses may be anything that a user typed. Text comes from the process, and is not safe to print as it is.
#pragma once
#include "base/input.h"
#include "base/messenger.h"
#include "model/process_state.h"

struct clr;

struct clr_options {
    const char *sysroot; // a folder that stands for / of the machine or image where the dump was taken; or NULL
    const char *dac;     // libmscordaccore.so or its folder, which the user vouches for; or NULL
    bool force;          // copy a live heap although memory looks too short
    struct messenger messenger;
};

// `path` may be `-`, or compressed: such a dump is first unpacked into a temporary file.
struct error *clr_open_dump(const char *path, const struct clr_options *options, struct clr **out);

// The same for an input from which nothing has been taken.
struct error *clr_open_input(struct input *input, const struct clr_options *options, struct clr **out);

// What is to be kept of a live process, besides its threads and locks.
enum clr_keep {
    KEEP_THREADS,
    KEEP_CENSUS, // for clr_census
    KEEP_HEAP,   // a copy of the heap, for everything else
};

// Stops the process, takes what `keep` says, and lets it run again before it returns.
struct error *clr_open_process(int pid, enum clr_keep keep, const struct clr_options *options, struct clr **out);

void clr_destroy(struct clr *clr);
DEFINE_AUTO(clr)

// Hands over the helper's failure, if there was one. All that was lent is then void, and a new helper takes over.
struct error *clr_check(struct clr *clr);

// The same without the new start: what was lent stays, and so does the failure.
struct error *clr_failure(const struct clr *clr);

const struct process_facts *clr_facts(const struct clr *clr);

// What the user should know about any answer, such as that a collection was under way. The list may grow.
const struct warning *clr_notices(const struct clr *clr, size_t *out_count);

// Whether all of it could be read. What could not is zeroed.
bool clr_read(struct clr *clr, uint64_t address, void *out, size_t size);

// 0 if it cannot be read.
uint64_t clr_read_word(struct clr *clr, uint64_t address);

// A file that the process had mapped: a native library, a managed assembly or the program. An assembly inside a
// single-file app is named as if it lay beside that.
struct clr_image {
    const char *path; // as the process saw it
    uint64_t base, size;
    bool is_managed;
    const char *build_id; // in hex, or ""
};

// By address, each path once.
const struct clr_image *clr_images(struct clr *clr, size_t *out_count);
