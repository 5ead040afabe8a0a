#include "base/text.h"
#include "base/units.h"
#include "inspect/graph.h"
#include "sos/listing.h"
#include "sos/range.h"

#define FRAGMENT_BYTES (512 * (uint64_t)KIB)

struct dumpheap_args {
    struct listing_style style;
    struct range_args range;
    struct sos_number method_table, min, max;
    const char *type, *generation;
    bool live, dead, thin_locks;
};

// Free space, and the object that keeps the collector from closing it.
struct fragment {
    uint64_t address, size;
    const struct clr_type *next;
};

enum verdict { UNJUDGED, WANTED, UNWANTED };

struct walk {
    struct shell *shell;
    const struct dumpheap_args *args;
    const struct clr_heap *heap;
    const struct clr_segment *segment;
    int generation; // an enum segment_kind, or -1
    uint64_t end, max;

    struct map verdicts; // by method table
    const struct clr_type *latest_type;
    bool is_latest_wanted;

    struct map thin_locks; // by object: an index in the state's locks, plus 1
    bool has_thin_locks;
    struct listing listing;
    ARRAY(struct fragment) fragments;
    struct fragment gap; // the last large free space
};

static void walk_deinit(struct walk *walk)
{
    map_deinit(&walk->verdicts);
    map_deinit(&walk->thin_locks);
    listing_deinit(&walk->listing);
    array_deinit(&walk->fragments);
}

static struct error *parse_generation(const char *text, int *out)
{
    static const char *const names[][2] = {{"gen0", "0"},    {"gen1", "1"},     {"gen2", "2"},
                                           {"loh", "large"}, {"poh", "pinned"}, {"foh", "frozen"}};
    *out = -1;
    for (size_t kind = 0; text && kind < COUNT_OF(names); kind++)
        if (text_same(text, names[kind][0]) || text_same(text, names[kind][1]))
            *out = (int)kind;
    if (text && *out < 0)
        return error_create(ERROR_INPUT, "-gen needs gen0, gen1, gen2, loh, poh or foh, and not '%s'", text);
    return NULL;
}

static bool wants_type(struct walk *walk, const struct clr_type *type)
{
    const struct dumpheap_args *args = walk->args;
    uint64_t *verdict = map_at(&walk->verdicts, type->method_table);
    if (*verdict == UNJUDGED) {
        bool is_wanted = (!args->method_table.is_given || args->method_table.value == type->method_table) &&
                         (!args->type || strstr(type->name, args->type)) && (!args->style.by_text || type->is_string);
        *verdict = is_wanted ? WANTED : UNWANTED;
    }
    return *verdict == WANTED;
}

static bool is_in_generation(const struct walk *walk, uint64_t address)
{
    if (walk->generation < 0)
        return true;
    if (walk->segment->kind != SEGMENT_EPHEMERAL)
        return walk->generation == (int)walk->segment->kind;
    return walk->generation == (int)clr_generation_of(walk->heap, walk->segment, address);
}

static bool wants(struct walk *walk, const struct clr_object *object)
{
    const struct dumpheap_args *args = walk->args;
    if (object->type != walk->latest_type)
        walk->is_latest_wanted = wants_type(walk, walk->latest_type = object->type);
    return walk->is_latest_wanted && object->size >= args->min.value && object->size <= walk->max &&
           object->address >= args->range.start.value && object->address < walk->end &&
           is_in_generation(walk, object->address) &&
           (args->live == args->dead || clr_is_live(walk->shell->clr, object->address) == args->live);
}

static void note_fragment(struct walk *walk, const struct clr_object *object)
{
    if (object->type->is_free && object->size >= FRAGMENT_BYTES && walk->segment->kind != SEGMENT_LARGE) {
        walk->gap = (struct fragment){object->address, object->size};
    } else if (walk->gap.address + walk->gap.size == object->address && !object->type->is_free) {
        walk->gap.next = object->type;
        *array_push(&walk->fragments) = walk->gap;
    }
}

// SOS counts the times that a thin lock was entered again.
static void print_thin_lock(struct walk *walk, uint64_t address)
{
    uint64_t place = map_get(&walk->thin_locks, address);
    if (!place)
        return;
    const struct process_lock *lock = &walk->shell->state->locks.items[place - 1];
    if (!walk->has_thin_locks)
        session_print(walk->shell, "%16s %16s %18s %14s", "Object", "Thread", "OSId", "Recursion");
    walk->has_thin_locks = true;
    session_print(walk->shell, "%16.12" PRIx64 " %16.12" PRIx64 " %#18" PRIx32 " %14" PRIu32, address,
                  lock->owner ? lock->owner->address : 0, lock->owner ? lock->owner->os_id : 0, lock->recursion - 1);
}

static bool visit(void *context, const struct clr_object *object)
{
    struct walk *walk = context;
    if (!wants(walk, object))
        return session_goes_on(walk->shell);
    if (walk->args->thin_locks) {
        print_thin_lock(walk, object->address);
    } else {
        listing_add(&walk->listing, object);
        note_fragment(walk, object);
    }
    return session_goes_on(walk->shell);
}

static void print_fragments(const struct walk *walk)
{
    if (!walk->fragments.count || walk->args->style.only_addresses)
        return;
    session_blank(walk->shell);
    session_print(walk->shell, "Fragmented blocks larger than 0.5 MB:");
    session_print(walk->shell, "%16s %14s %16s", "Address", "Size", "Followed By");
    array_each (fragment, &walk->fragments)
        session_print(walk->shell, "%16.12" PRIx64 " %14s %16.12" PRIx64 " %s", fragment->address,
                      format_count((int64_t)fragment->size).text, fragment->address + fragment->size,
                      fragment->next->name);
}

static struct error *prepare(struct walk *walk)
{
    const struct dumpheap_args *args = walk->args;
    struct shell *shell = walk->shell;
    TRY(parse_generation(args->generation, &walk->generation));
    TRY(range_open(shell, &args->range, &walk->heap));
    if (args->method_table.is_given && !clr_type_at(shell->clr, args->method_table.value))
        return error_hint(error_create(ERROR_INPUT, "%" PRIx64 " is not a method table", args->method_table.value),
                          "take one from the first column of: dumpheap -stat");
    if (args->live != args->dead)
        TRY(clr_mark(shell->clr));
    if (!args->thin_locks)
        return NULL;
    TRY(session_read(shell, STATE_THIN_LOCKS));
    for (size_t i = 0; i < shell->state->locks.count; i++)
        if (shell->state->locks.items[i].kind == LOCK_THIN)
            *map_at(&walk->thin_locks, shell->state->locks.items[i].object) = i + 1;
    return NULL;
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct dumpheap_args *args = arguments;
    SCOPED(walk)
    struct walk walk = {
        .shell = shell,
        .args = args,
        .end = args->range.end.is_given ? args->range.end.value : UINT64_MAX,
        .max = args->max.value ? args->max.value : UINT64_MAX,
        .listing = {shell, args->style},
    };
    TRY(prepare(&walk));
    array_each (segment, &walk.heap->segments)
        if (range_has_segment(&args->range, segment) && session_goes_on(shell))
            TRY(clr_walk(shell->clr, walk.segment = segment, visit, &walk));
    if (!listing_finish(&walk.listing) && !walk.has_thin_locks && session_goes_on(shell))
        messenger_say(&shell->options.messenger, MESSAGE_NOTE, "no object matches");
    print_fragments(&walk);
    return NULL;
}

#define FIELD(name) offsetof(struct dumpheap_args, name)

const struct sos_command sos_dumpheap = {
    .names = "dumpheap",
    .summary = "list the heap's objects, and their sums by type",
    .options =
        (const struct sos_option[]){
            {"-stat", SOS_FLAG, FIELD(style.only_sums), NULL, "only the sums"},
            {"-bycount", SOS_FLAG, FIELD(style.by_count), NULL, "order the sums by count, and not by size"},
            {"-short", SOS_FLAG, FIELD(style.only_addresses), NULL, "only addresses"},
            {"-strings", SOS_FLAG, FIELD(style.by_text), NULL, "only strings, with sums by their text"},
            {"-thinlock", SOS_FLAG, FIELD(thin_locks), NULL, "the objects that are locked and were never waited for"},
            {"-mt", SOS_ADDRESS, FIELD(method_table), "MT", "only objects with this method table"},
            {"-type", SOS_TEXT, FIELD(type), "TEXT", "only types that have this in their name"},
            {"-min", SOS_NUMBER, FIELD(min), "BYTES", "only objects of at least this size"},
            {"-max", SOS_NUMBER, FIELD(max), "BYTES", "only objects of at most this size"},
            {"-live", SOS_FLAG, FIELD(live), NULL, "only objects that a root reaches"},
            {"-dead", SOS_FLAG, FIELD(dead), NULL, "only those that none does"},
            {"-gen", SOS_TEXT, FIELD(generation), "NAME", "only gen0, gen1, gen2, loh, poh or foh"},
            RANGE_OPTIONS(struct dumpheap_args),
            {"-ignoreGCState -noprogress", SOS_IGNORED},
            {0},
        },
    .details = "Without -live, garbage that has not been collected yet counts too. Free is space between objects.\n",
    .args_size = sizeof(struct dumpheap_args),
    .run = run,
};
