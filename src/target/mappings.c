#include "target/mappings.h"

#include <fcntl.h>

#include "base/file.h"

bool mappings_init(struct mappings *mappings, const struct process *process)
{
    int fd = process_open(process, "maps", O_RDONLY);
    *mappings = (struct mappings){.file = fd < 0 ? NULL : fdopen(fd, "r")};
    if (!mappings->file)
        file_close(&fd);
    return mappings->file;
}

void mappings_deinit(struct mappings *mappings)
{
    if (mappings->file)
        fclose(mappings->file);
    free(mappings->line);
}

static char *next_word(char *at)
{
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

// A line is `START-END rwxp OFFSET DEVICE INODE PATH`.
bool mappings_next(struct mappings *mappings, struct mapping *out)
{
    if (!mappings->file || getline(&mappings->line, &mappings->capacity, mappings->file) <= 0)
        return false;
    char *at = mappings->line;
    at[strcspn(at, "\n")] = 0;
    out->start = strtoull(at, &at, 16);
    out->end = strtoull(at + (*at == '-'), NULL, 16);
    at = next_word(at);
    out->executable = memchr(at, 'x', strcspn(at, " "));
    at = next_word(at);
    out->file_offset = strtoull(at, NULL, 16);
    out->path = next_word(next_word(next_word(at)));
    return true;
}
