#include "inspect/heap.h"
#include "sos/command.h"
#include "sos/listing.h"

struct finalizequeue_args {
    struct listing_style style;
    struct sos_number method_table;
    bool only_ready;
};

static void list_slots(struct listing *listing, const struct finalizequeue_args *args, uint64_t start, uint64_t end)
{
    struct clr *clr = listing->shell->clr;
    uint64_t address;
    struct clr_object object;
    for (uint64_t slot = start;
         slot < end && session_goes_on(listing->shell) && clr_read(clr, slot, &address, sizeof address);
         slot += sizeof address)
        if (clr_object_at(clr, address, &object) &&
            (!args->method_table.is_given || args->method_table.value == object.type->method_table))
            listing_add(listing, &object);
}

static void print_slots(struct shell *shell, const char *what, uint64_t start, uint64_t end)
{
    session_print(shell, "%s %" PRIu64 " objects (%" PRIx64 "->%" PRIx64 ")", what, (end - start) / sizeof start, start,
                  end);
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct finalizequeue_args *args = arguments;
    const struct clr_heap *heap;
    TRY(clr_heap(shell->clr, &heap));
    for (size_t i = 0; i < heap->heaps.count && !args->style.only_addresses; i++) {
        const struct clr_gc_heap *part = &heap->heaps.items[i];
        session_print(shell, "Heap %zu", i);
        print_slots(shell, "Registered for finalization", part->finalizable_start, part->finalizable_end);
        print_slots(shell, "Ready for finalization", part->ready_start, part->ready_end);
        session_print(shell, "------------------------------");
    }
    SCOPED(listing) struct listing listing = {shell, args->style};
    array_each (part, &heap->heaps) {
        if (!args->only_ready)
            list_slots(&listing, args, part->finalizable_start, part->finalizable_end);
        list_slots(&listing, args, part->ready_start, part->ready_end);
    }
    listing_finish(&listing);
    return NULL;
}

#define FIELD(name) offsetof(struct finalizequeue_args, name)

const struct sos_command sos_finalizequeue = {
    .names = "finalizequeue fq",
    .summary = "list the objects that have a finalizer",
    .options =
        (const struct sos_option[]){
            {"-stat", SOS_FLAG, FIELD(style.only_sums), NULL, "only the sums"},
            {"-short", SOS_FLAG, FIELD(style.only_addresses), NULL, "only addresses"},
            {"-ready", SOS_FLAG, FIELD(only_ready), NULL, "only those that wait for it to run"},
            {"-mt", SOS_ADDRESS, FIELD(method_table), "MT", "only objects with this method table"},
            {"-allReady -detail", SOS_REFUSED, .help = "-ready lists those that a collection has already found dead"},
            {0},
        },
    .details = "Many that are ready mean that the finalizer's thread is stuck or slow: clrthreads names it.\n",
    .args_size = sizeof(struct finalizequeue_args),
    .run = run,
};
