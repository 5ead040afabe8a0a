#include "target/mappings.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

bool mappings_init(struct mappings *mappings, const struct process *process)
{
    return mappings_init_from(mappings, process, "maps");
}

bool mappings_init_from(struct mappings *mappings, const struct process *process, const char *file)
{
    int fd = process_open(process, file, O_RDONLY);
    *mappings = (struct mappings){.file = fd < 0 ? NULL : fdopen(fd, "r")};
    if (mappings->file)
        setvbuf(mappings->file, mappings->page, _IOFBF, sizeof mappings->page);
    else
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
struct mapping mapping_parse(char *line)
{
    struct mapping mapping;
    char *at = line;
    at[strcspn(at, "\n")] = 0;
    mapping.start = strtoull(at, &at, 16);
    mapping.end = strtoull(at + (*at == '-'), NULL, 16);
    at = next_word(at);
    mapping.readable = memchr(at, 'r', strcspn(at, " "));
    mapping.writable = memchr(at, 'w', strcspn(at, " "));
    mapping.executable = memchr(at, 'x', strcspn(at, " "));
    at = next_word(at);
    mapping.file_offset = strtoull(at, NULL, 16);
    mapping.path = next_word(next_word(next_word(at)));
    return mapping;
}

bool mappings_next(struct mappings *mappings, struct mapping *out)
{
    if (!mappings->file || getline(&mappings->line, &mappings->capacity, mappings->file) <= 0)
        return false;
    *out = mapping_parse(mappings->line);
    return true;
}

char *mapping_plain_path(const char *path)
{
    static const char deleted[] = " (deleted)";
    return xstrndup(path, strlen(path) - (text_ends_with(path, deleted) ? strlen(deleted) : 0));
}
