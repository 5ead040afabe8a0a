#include "base/pattern.h"
#include "base/text.h"
#include "sos/command.h"

struct modules_args {
    const char *name;
    struct sos_number address;
    bool is_verbose;
};

static struct error *list(struct shell *shell, const struct modules_args *args, bool only_managed)
{
    AUTO(pattern) struct pattern *pattern = NULL;
    if (args->name)
        TRY(pattern_create(args->name, &pattern));
    size_t count;
    uint64_t total = 0;
    const struct clr_image *images = clr_images(shell->clr, &count);
    for (size_t i = 0; i < count; i++) {
        const struct clr_image *image = &images[i];
        if ((only_managed && !image->is_managed) ||
            (pattern && !pattern_matches(pattern, text_basename(image->path))) ||
            (args->address.is_given && args->address.value - image->base >= image->size))
            continue;
        total += image->size;
        session_print(shell, POINTER_UPPER " %08" PRIX64 " %s", image->base, image->size, image->path);
        if (args->is_verbose)
            session_print(shell, "    IsManaged:       %s", image->is_managed ? "True" : "False");
        if (args->is_verbose && *image->build_id)
            session_print(shell, "    BuildId:         %s", image->build_id);
    }
    if (!total)
        return error_create(ERROR_INPUT, "no module matches");
    if (!only_managed)
        session_print(shell, "Total image size: %" PRIu64, total);
    return NULL;
}

static struct error *run_modules(struct shell *shell, const void *args)
{
    return list(shell, args, false);
}

static struct error *run_clrmodules(struct shell *shell, const void *args)
{
    return list(shell, args, true);
}

#define FIELD(name) offsetof(struct modules_args, name)

static const struct sos_option options[] = {
    {"--name -n", SOS_TEXT, FIELD(name), "RE", "only those whose file name matches"},
    {"--address -a", SOS_ADDRESS, FIELD(address), "ADDRESS", "only the one that is there"},
    {"--verbose -v", SOS_FLAG, FIELD(is_verbose), NULL, "add build ids"},
    {"--segments -s --resources -r", SOS_REFUSED, .help = "readelf -l lists a library's segments"},
    {0},
};

const struct sos_command sos_modules = {
    .names = "modules lm",
    .summary = "list the libraries and assemblies that were loaded",
    .options = options,
    .args_size = sizeof(struct modules_args),
    .run = run_modules,
};

const struct sos_command sos_clrmodules = {
    .names = "clrmodules",
    .summary = "list only the assemblies",
    .options = options,
    .args_size = sizeof(struct modules_args),
    .run = run_clrmodules,
};
