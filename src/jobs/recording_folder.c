#include "jobs/recording_folder.h"

#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/detect.h"

// Recording into a folder again leaves NAME.20250301-123005.nettrace beside the new NAME.nettrace.
static bool is_superseded(const struct interner *files, const char *name)
{
    const char *extension = strrchr(name, '.');
    const char *stamp = extension ? memrchr(name, '.', (size_t)(extension - name)) : NULL;
    if (!stamp || !strptime(stamp, ".%Y%m%d-%H%M%S", &(struct tm){0}))
        return false;
    AUTO_FREE char *successor = xasprintf("%.*s%s", (int)(stamp - name), name, extension);
    array_each (file, &files->entries)
        if (text_equal(file->data, successor))
            return true;
    return false;
}

struct error *recording_folder_list(const char *folder, struct interner *names)
{
    SCOPED(interner) struct interner files = {0};
    TRY(file_list_folder(folder, &files));
    array_each (file, &files.entries)
        if (format_has_known_extension(file->data) && !is_superseded(&files, file->data))
            interner_add_text(names, file->data);
    return names->entries.count ? NULL : error_create(ERROR_INPUT, "the folder %s holds no recordings", folder);
}

char *recording_folder_path(const char *folder, const char *name)
{
    return xasprintf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}
