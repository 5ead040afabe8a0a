#include "target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

const char *procfs_reread(int fd, struct buffer *out)
{
    enum { STEP = 4096, LIMIT = 2 * MIB };
    ssize_t size;
    out->size = 0;
    // The files that come here fill a read unless they end, which saves a system call for each.
    do {
        size = pread(fd, buffer_reserve(out, STEP), STEP, (off_t)out->size);
        if (size < 0)
            return NULL;
        out->size += (size_t)size;
    } while (size == STEP && out->size < LIMIT);
    return buffer_text(out);
}

const char *procfs_read(int folder, const char *name, struct buffer *out)
{
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? NULL : procfs_reread(fd, out);
}

const char *procfs_field(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (text_starts_with(line, key))
            return line + strlen(key);
    }
    return "";
}

uint64_t procfs_number(const char *text, const char *key)
{
    return strtoull(procfs_field(text, key), NULL, 10);
}

pid_t procfs_inner_id(const char *status, pid_t otherwise)
{
    pid_t id = otherwise;
    char *end;
    for (const char *at = procfs_field(status, "NSpid:"); *at == '\t'; at = end)
        id = (pid_t)strtol(at + 1, &end, 10);
    return id;
}

int64_t procfs_ticks_to_ns(uint64_t ticks)
{
    return (int64_t)ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

bool procfs_parse_stat(const char *text, struct task_stat *out)
{
    enum { PARENT = 4, USER_TICKS = 14, SYSTEM_TICKS = 15, START_TICKS = 22, RESIDENT_PAGES = 24 };
    // The name may hold anything, parentheses too.
    const char *open = text ? strchr(text, '(') : NULL, *close = open ? strrchr(open, ')') : NULL;
    if (!close || strlen(close) < 3)
        return false;
    uint64_t fields[RESIDENT_PAGES + 1];
    char *at = (char *)close + 3;
    for (int i = PARENT; i <= RESIDENT_PAGES; i++)
        fields[i] = strtoull(at, &at, 10);

    *out = (struct task_stat){
        .state = close[2],
        .parent = (pid_t)fields[PARENT],
        .user_ns = procfs_ticks_to_ns(fields[USER_TICKS]),
        .system_ns = procfs_ticks_to_ns(fields[SYSTEM_TICKS]),
        .start_ticks = fields[START_TICKS],
        .resident_bytes = fields[RESIDENT_PAGES] * sysconf(_SC_PAGESIZE),
    };
    memcpy(out->name, open + 1, MIN_OF((size_t)(close - open - 1), sizeof out->name - 1));
    return true;
}
