#include "inspect/graph.h"
#include "sos/command.h"
#include "sos/listing.h"

struct objsize_args {
    struct listing_style style;
    struct sos_number address, method_table;
};

struct reach {
    struct listing *listing;
    const struct objsize_args *args;
};

static bool visit(void *context, const struct clr_object *object)
{
    const struct reach *reach = context;
    const struct objsize_args *args = reach->args;
    if ((!args->style.by_text || object->type->is_string) &&
        (!args->method_table.is_given || args->method_table.value == object->type->method_table))
        listing_add(reach->listing, object);
    return session_goes_on(reach->listing->shell);
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct objsize_args *args = arguments;
    const struct clr_heap *heap;
    struct clr_object object;
    TRY(clr_heap(shell->clr, &heap));
    TRY(session_object(shell, args->address.value, &object));
    if (!args->style.only_addresses) {
        session_print(shell, "Objects which %" PRIx64 " (%s) transitively keep alive:", object.address,
                      object.type->name);
        session_blank(shell);
    }
    SCOPED(listing) struct listing listing = {shell, args->style};
    TRY(clr_walk_from(shell->clr, object.address, visit, &(struct reach){&listing, args}));
    listing_finish(&listing);
    return NULL;
}

#define FIELD(name) offsetof(struct objsize_args, name)

const struct sos_command sos_objsize = {
    .names = "objsize",
    .summary = "list and add up all that an object reaches",
    .options =
        (const struct sos_option[]){
            {"ADDRESS", SOS_ADDRESS, FIELD(address)},
            {"-stat -summary", SOS_FLAG, FIELD(style.only_sums), NULL, "only the sums"},
            {"-short", SOS_FLAG, FIELD(style.only_addresses), NULL, "only addresses"},
            {"-strings", SOS_FLAG, FIELD(style.by_text), NULL, "only strings, with sums by their text"},
            {"-mt", SOS_ADDRESS, FIELD(method_table), "MT", "only objects with this method table"},
            {0},
        },
    .details =
        "Others may hold the same objects. What one object alone keeps alive is in: clrlens report DUMP objects\n",
    .args_size = sizeof(struct objsize_args),
    .run = run,
};
