// What the files of this layer share, and nobody else needs.
#pragma once
#include "inspect/dac/dac.h"
#include "inspect/dac/sos.h"
#include "inspect/graph.h"
#include "model/heap_index.h"
#include "target/process.h"

#define WARNING_DURING_GC "during-gc"

struct runtime_thread {
    uint64_t address;
    struct sos_thread data;
};

struct runtime_module {
    struct sos_module data;
    const char *path;  // or ""
    uint64_t metadata; // its IMetaDataImport, once `has_asked`; or 0
    bool has_asked;
    bool is_bundled; // inside a single-file app, and with no mapping of its own name
};

// A run of objects of one generation, with no gap in it.
struct stretch_of_heap {
    uint64_t start, end;
    const struct clr_segment *segment;
    enum heap_generation generation;
    const uint64_t *landmarks; // once needed: for each block of it, where the object begins that reaches into that
};

// A static field that can hold a reference.
struct static_slot {
    uint64_t address;
    const char *name; // Type.Field
    uint32_t thread;  // the OS id, for a thread static
};

// All that was learnt through the helper, and is void once that has failed. Each part is filled when first needed.
struct knowledge {
    struct arena arena;
    struct map types, modules, shapes; // by address
    struct map methods, code;          // a method's names by its MethodDesc, and that by an address in its code
    struct sos_globals globals;
    ARRAY(struct runtime_module *) module_list;

    struct sos_thread_store thread_store;
    ARRAY(struct runtime_thread) threads;
    ARRAY(struct sos_sync_block) sync_blocks; // from index 1

    struct clr_heap heap;
    ARRAY(struct stretch_of_heap) stretches; // by address
    bool is_collecting;
    uint64_t skipped_bytes; // by the last whole walk
    ARRAY(struct shape *) shape_list;
    ARRAY(struct clr_tally) census;

    ARRAY(struct static_slot) statics;
    struct map searched_types; // for statics
    struct map static_names;   // by the slot's address
    ARRAY(struct clr_handle) handles;
    ARRAY(struct clr_root) roots;

    struct heap_graph *graph; // NULL unless it is complete
    struct heap_index index;
    uint8_t *marks;     // by node
    struct buffer text; // of the string that the graph was last asked for

    unsigned crashes; // that were got over
    bool has_modules, has_threads, has_sync_blocks, has_heap, has_counted, has_statics, has_handles, has_roots;
};

struct clr {
    struct process process; // of a live one
    enum clr_keep kept;     // of a dump, everything
    bool is_paused;

    struct space *space;
    struct runtime_identity identity;
    struct install install;
    int root; // where the process's files are, or -1
    struct dac *dac;
    struct knowledge known;

    struct process_facts facts;
    struct map thread_names; // the kernel's, by OS id
    ARRAY(struct warning) notices;
    ARRAY(struct clr_image) images;
    struct arena arena;
};

// Maps hold pointers as numbers.
static inline void *pointer_in(const struct map *map, uint64_t key)
{
    return (void *)(uintptr_t)map_get(map, key); // NOLINT(*-int-to-ptr)
}

// clr.c
struct clr *clr_create(void);
// Once `space` is set: finds the runtime and its library, and starts the helper. `root_name` is a path, or NULL.
struct error *clr_start(struct clr *clr, const char *root_name, const char *dac);
void clr_forget(struct clr *clr);
// For a caller that has seen the helper crash in one call, and can do without its answer: starts another, and keeps
// what is known. Objects in the old helper are gone. False if it has not crashed, or does so too often.
bool clr_get_over_crash(struct clr *clr);
// dac_get_of, for a call that searches the runtime's types. It may start another helper likewise.
bool clr_look_up(struct clr *clr, unsigned slot, uint64_t key, void *out, size_t size);
// Does nothing if there is one with this code already.
void clr_notice(struct clr *clr, const char *code, const char *format, ...) PRINTF(3, 4);

// modules.c
struct runtime_module *clr_module_at(struct clr *clr, uint64_t address); // NULL if that is none
void clr_know_modules(struct clr *clr);
uint64_t clr_module_metadata(struct clr *clr, struct runtime_module *module);

// types.c: a name could not be read. Says so if a file is to blame.
void clr_note_missing_name(struct clr *clr);

// frames.c: the library's walk over one thread's stack. Without such a thread, every call on it fails.
struct stack_walk {
    struct dac *dac;
    uint64_t task, walk;
};
void stack_walk_init(struct stack_walk *walk, struct dac *dac, uint32_t os_id);
void stack_walk_deinit(struct stack_walk *walk);
bool stack_walk_context(const struct stack_walk *walk, struct sos_context *out); // of the frame that it is at
bool stack_walk_next(const struct stack_walk *walk);

// state.c: a copy that lasts as long as the state.
const char *state_keep(struct process_state *state, const char *text);

// threads.c
void clr_know_threads(struct clr *clr);
void clr_read_threads(struct clr *clr, struct process_state *state);
struct sos_method clr_method_data(struct clr *clr, uint64_t method_desc); // zeroed if none, or dynamic
// Fills in the names of a frame from its `method_desc`.
void clr_name_frame(struct clr *clr, struct stack_frame *frame, struct process_state *state);

// locks.c, pool.c
void clr_know_sync_blocks(struct clr *clr);
struct error *clr_read_locks(struct clr *clr, bool with_thin, struct process_state *state);
void clr_read_pool(struct clr *clr, struct process_state *state);

// statics.c
void clr_know_statics(struct clr *clr);

// walk.c: counts the objects of each shape, without the helper if the process is paused.
void clr_count_objects(struct clr *clr);
// Fails unless objects can be walked.
struct error *clr_need_objects(struct clr *clr);
// The object that `address` lies in, if there is one. After clr_need_objects.
bool clr_object_around(struct clr *clr, uint64_t address, struct clr_object *out);
// Fails, in words for the user, unless an object begins there.
struct error *clr_expect_object(struct clr *clr, uint64_t address);

// roots.c: calls back with each sos_stack_reference on a thread's stack.
void clr_each_stack_reference(struct clr *clr, uint32_t os_id, void (*visit)(void *context, const void *reference),
                              void *context);
