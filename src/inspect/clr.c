#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "inspect/dump_space.h"
#include "inspect/internal.h"
#include "inspect/live_space.h"

struct clr *clr_create(void)
{
    struct clr *clr = NEW(struct clr);
    *clr = (struct clr){.kept = KEEP_HEAP, .root = -1};
    return clr;
}

void clr_forget(struct clr *clr)
{
    struct knowledge *known = &clr->known;
    arena_deinit(&known->arena);
    map_deinit(&known->types);
    map_deinit(&known->modules);
    map_deinit(&known->shapes);
    map_deinit(&known->methods);
    map_deinit(&known->code);
    map_deinit(&known->searched_types);
    map_deinit(&known->static_names);
    array_deinit(&known->module_list);
    array_deinit(&known->threads);
    array_deinit(&known->sync_blocks);
    array_deinit(&known->heap.heaps);
    array_deinit(&known->heap.segments);
    array_deinit(&known->stretches);
    array_deinit(&known->shape_list);
    array_deinit(&known->census);
    array_deinit(&known->statics);
    array_deinit(&known->handles);
    array_deinit(&known->roots);
    heap_graph_destroy(known->graph);
    heap_index_deinit(&known->index);
    free(known->marks);
    buffer_deinit(&known->text);
    *known = (struct knowledge){0};
}

void clr_destroy(struct clr *clr)
{
    if (!clr)
        return;
    clr_forget(clr);
    dac_destroy(clr->dac);
    install_deinit(&clr->install);
    runtime_identity_deinit(&clr->identity);
    space_destroy(clr->space);
    file_close(&clr->root);
    process_deinit(&clr->process);
    map_deinit(&clr->thread_names);
    array_deinit(&clr->notices);
    array_deinit(&clr->images);
    arena_deinit(&clr->arena);
    free(clr);
}

void clr_notice(struct clr *clr, const char *code, const char *format, ...)
{
    array_each (notice, &clr->notices)
        if (text_equal(notice->code, code))
            return;
    va_list arguments;
    va_start(arguments, format);
    *array_push(&clr->notices) = (struct warning){code, arena_vprintf(&clr->arena, format, arguments)};
    va_end(arguments);
}

// The runtime loads the app's assembly right after its own.
static const char *name_app(struct clr *clr)
{
    clr_know_modules(clr);
    const char *name = clr->known.module_list.count > 1 ? text_basename(clr->known.module_list.items[1]->path) : "";
    return arena_copy(&clr->arena, name, strlen(name) - (text_has_extension(name, ".dll") ? 4 : 0));
}

struct error *clr_start(struct clr *clr, const char *root_name, const char *dac)
{
    bool is_dump = !clr->facts.is_live;
    if (is_dump)
        dump_space_use_files(clr->space, clr->root, NULL, NULL);
    TRY(runtime_identity_init(&clr->identity, clr->space));
    TRY(install_find(&clr->identity, &(struct install_search){dac, clr->root, root_name}, &clr->install));
    if (is_dump)
        dump_space_use_files(clr->space, clr->root, clr->identity.folder, clr->install.folder);
    if (clr->install.is_unverified)
        clr_notice(clr, "unverified-library",
                   "nothing tells whether the " DAC_FILE
                   " in %s is of the process's build. If it is not, answers may be wrong",
                   clr->install.folder);
    clr->facts.pid = clr->space->core.pid;
    clr->facts.command = clr->space->core.command;
    clr->facts.runtime_version = clr->install.version;
    TRY(dac_start(clr->space, clr->identity.base, &clr->install, &clr->dac));
    clr->facts.app = is_dump ? name_app(clr) : clr->process.name;
    return NULL;
}

static void find_signal(struct clr *clr)
{
    const struct core_thread *chosen = clr->space->core.threads.items;
    array_each (thread, &clr->space->core.threads)
        chosen = thread->signal && !chosen->signal ? thread : chosen;
    clr->facts.signal = clr->space->core.has_signal ? chosen->signal : 0;
    clr->facts.signal_thread = chosen->id;
}

static struct error *open_dump(struct clr *clr, struct input *input, const struct clr_options *options)
{
    TRY(dump_space_open(input, &clr->space));
    const struct core *core = &clr->space->core;
    if (core->whole_size > core->size)
        return core_cut_error(core); // the stacks and the runtime's own data come last
    find_signal(clr);
    TRY(clr_start(clr, options->sysroot, options->dac));

    struct sos_gc gc;
    if (dac_get(clr->dac, SOS_GC_DATA, &gc, sizeof gc) && !gc.is_valid)
        clr_notice(clr, WARNING_DURING_GC,
                   "the dump was taken during a garbage collection, while objects were moving: what it says of the "
                   "heap may be wrong. Take another");
    return clr_failure(clr);
}

struct error *clr_open_input(struct input *input, const struct clr_options *options, struct clr **out)
{
    AUTO(clr) struct clr *clr = clr_create();
    if (options->sysroot && (clr->root = open(options->sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_errno(ERROR_INPUT, errno, "cannot open the folder %s of --sysroot", options->sysroot);
    TRY(error_wrap(open_dump(clr, input, options), "cannot read the dump in %s", input_name(input)));
    *out = STEAL(clr);
    return NULL;
}

struct error *clr_open_dump(const char *path, const struct clr_options *options, struct clr **out)
{
    AUTO(input) struct input *input = NULL;
    TRY(input_open(path, &input));
    return clr_open_input(input, options, out);
}

struct error *clr_failure(const struct clr *clr)
{
    if (!dac_failure(clr->dac))
        return NULL;
    return error_hint(
        error_create(ERROR_PARTIAL, "the helper that runs the runtime's " DAC_FILE " %s", dac_failure(clr->dac)),
        clr->facts.is_live ? "try again, or take a dump"
                           : "the dump may be damaged there; other commands may still work");
}

static bool replace_helper(struct clr *clr)
{
    struct dac *fresh = NULL;
    error_destroy(dac_start(clr->space, clr->identity.base, &clr->install, &fresh));
    if (!fresh)
        return false;
    dac_destroy(clr->dac);
    clr->dac = fresh;
    return true;
}

static bool start_again(struct clr *clr)
{
    enum { CRASH_LIMIT = 16 };
    if (clr->known.crashes++ >= CRASH_LIMIT || !replace_helper(clr))
        return false;
    struct map_slot slot;
    for (size_t position = 0; map_next(&clr->known.modules, &position, &slot);)
        ((struct runtime_module *)pointer_in(&clr->known.modules, slot.key))->has_asked = false;
    return true;
}

bool clr_get_over_crash(struct clr *clr)
{
    return dac_has_crashed(clr->dac) && start_again(clr);
}

// Pages that were read from a running process at different moments need not fit together. If it has loaded a type in
// between, the library may go round its hash table of types for ever.
bool clr_look_up(struct clr *clr, unsigned slot, uint64_t key, void *out, size_t size)
{
    if (!clr->facts.is_live || clr->is_paused || dac_failure(clr->dac))
        return dac_get_of(clr->dac, slot, key, out, size);
    for (;;) {
        dac_set_deadline(clr->dac, clock_monotonic_ns() + NS_PER_SECOND);
        bool is_found = dac_get_of(clr->dac, slot, key, out, size);
        dac_set_deadline(clr->dac, 0);
        if (!dac_failure(clr->dac))
            return is_found;
        live_space_resume(clr->space);
        if (!start_again(clr))
            return false;
    }
}

struct error *clr_check(struct clr *clr)
{
    struct error *err = clr_failure(clr);
    if (err) {
        clr_forget(clr);
        replace_helper(clr);
    }
    return err;
}

const struct process_facts *clr_facts(const struct clr *clr)
{
    return &clr->facts;
}

const struct warning *clr_notices(const struct clr *clr, size_t *out_count)
{
    *out_count = clr->notices.count;
    return clr->notices.items;
}

bool clr_read(struct clr *clr, uint64_t address, void *out, size_t size)
{
    return space_read(clr->space, address, out, size);
}

uint64_t clr_read_word(struct clr *clr, uint64_t address)
{
    uint64_t word;
    return clr_read(clr, address, &word, sizeof word) ? word : 0;
}
