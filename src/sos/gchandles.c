#include "base/text.h"
#include "inspect/roots.h"
#include "sos/command.h"
#include "sos/listing.h"

struct gchandles_args {
    bool only_sums;
    const char *kind;
};

// In the order of SOS's summary.
static const struct kind {
    enum handle_kind kind;
    const char *name, *title;
} kinds[] = {
    {HANDLE_STRONG, "Strong", "Strong Handles:"},
    {HANDLE_PINNED, "Pinned", "Pinned Handles:"},
    {HANDLE_ASYNC_PINNED, "AsyncPinned", "Async Pinned Handles:"},
    {HANDLE_REF_COUNTED, "RefCounted", "Ref Count Handles:"},
    {HANDLE_WEAK_LONG, "WeakLong", "Weak Long Handles:"},
    {HANDLE_WEAK_SHORT, "WeakShort", "Weak Short Handles:"},
    {HANDLE_WEAK_WINRT, "WeakWinRT", "Weak WinRT Handles:"},
    {HANDLE_WEAK_INTERIOR, "WeakInteriorPointer", "Weak Interior Pointer Handles:"},
    {HANDLE_VARIABLE, "Variable", "Variable Handles:"},
    {HANDLE_SIZED_REF, "SizedRef", "SizedRef Handles:"},
    {HANDLE_DEPENDENT, "Dependent", "Dependent Handles:"},
    {.name = "Other", "Other Handles:"},
};

static const struct kind *kind_of(const struct clr_handle *handle)
{
    const struct kind *kind = kinds;
    while (kind < &kinds[COUNT_OF(kinds) - 1] && kind->kind != handle->kind)
        kind++;
    return kind;
}

static struct error *parse_kind(const char *name, const struct kind **out)
{
    SCOPED(buffer) struct buffer names = {0};
    for (size_t i = 0; name && i < COUNT_OF(kinds); i++) {
        if (text_same(name, kinds[i].name))
            *out = &kinds[i];
        buffer_printf(&names, " %s", kinds[i].name);
    }
    if (name && !*out)
        return error_hint(error_create(ERROR_INPUT, "no kind of handle is called '%s'", name), "there are:%s",
                          buffer_text(&names));
    return NULL;
}

static void print_handle(struct shell *shell, const struct clr_handle *handle, const struct clr_object *object)
{
    SCOPED(buffer) struct buffer data = {0};
    if (handle->kind == HANDLE_DEPENDENT)
        buffer_printf(&data, POINTER_UPPER, handle->dependent);
    else if (handle->kind == HANDLE_REF_COUNTED)
        buffer_printf(&data, "%" PRIu32, handle->reference_count);
    session_print(shell, POINTER_UPPER " %-11s " POINTER_UPPER " %8" PRIu64 " %16s %s", handle->address,
                  kind_of(handle)->name, handle->object, object ? object->size : 0, buffer_text(&data),
                  object ? object->type->name : "");
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct gchandles_args *args = arguments;
    const struct kind *wanted = NULL;
    const struct clr_heap *heap;
    const struct clr_handle *handles;
    size_t count, counts[COUNT_OF(kinds)] = {0};
    TRY(parse_kind(args->kind, &wanted));
    TRY(clr_heap(shell->clr, &heap));
    TRY(clr_handles(shell->clr, &handles, &count));
    if (!args->only_sums)
        session_print(shell, "%16s %-11s %16s %8s %16s Type", "Handle", "Type", "Object", "Size", "Data");
    SCOPED(listing) struct listing listing = {shell, {.only_sums = true}};
    for (size_t i = 0; i < count && session_goes_on(shell); i++) {
        if (wanted && kind_of(&handles[i]) != wanted)
            continue;
        struct clr_object object;
        bool is_set = clr_object_at(shell->clr, handles[i].object, &object);
        counts[kind_of(&handles[i]) - kinds]++;
        if (is_set)
            listing_add(&listing, &object);
        if (!args->only_sums)
            print_handle(shell, &handles[i], is_set ? &object : NULL);
    }
    listing.has_rows = !args->only_sums;
    listing_finish(&listing);
    if (!session_goes_on(shell))
        return NULL;
    session_blank(shell);
    session_print(shell, "Handles:");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (counts[i] || wanted == &kinds[i])
            session_print(shell, "    %-21s %zu", kinds[i].title, counts[i]);
    return NULL;
}

const struct sos_command sos_gchandles = {
    .names = "gchandles",
    .summary = "list the handles by which the runtime and native code hold objects",
    .options =
        (const struct sos_option[]){
            {"-stat", SOS_FLAG, offsetof(struct gchandles_args, only_sums), NULL, "only the sums"},
            {"-type", SOS_TEXT, offsetof(struct gchandles_args, kind), "KIND",
             "only Strong, Pinned, WeakShort, WeakLong, Dependent, ..."},
            {"-perdomain", SOS_IGNORED}, // there is only one
            {0},
        },
    .args_size = sizeof(struct gchandles_args),
    .run = run,
};
