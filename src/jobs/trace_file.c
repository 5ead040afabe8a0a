#include "jobs/trace_file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/input.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"

static bool is_compressed(const char *path)
{
    return path[output_uncompressed_length(path)] && !file_is_stream(path);
}

static char *plain_name(const char *path)
{
    if (!is_compressed(path))
        return xstrdup(path);
    AUTO_FREE char *plain = xstrndup(path, output_uncompressed_length(path));
    return access(plain, F_OK) < 0 && *text_basename(plain) ? STEAL(plain) : xasprintf("%s.plain", path);
}

struct error *trace_file_init(struct trace_file *file, struct loop *loop, const char *wanted, struct ring_limits ring,
                              const struct messenger *messenger)
{
    *file = (struct trace_file){wanted, *messenger, .is_ring = ring.last_ns || ring.max_bytes};
    file->path = file->is_ring && file_is_stream(wanted) ? file_scratch_name("nettrace") : plain_name(wanted);
    if (file->is_ring)
        return ring_create(file->path, ring, messenger, &file->sink);
    if (file_is_stream(file->path))
        return sink_create_stream(loop, file->path, &file->sink);
    return sink_create_file(file->path, messenger, &file->sink);
}

void trace_file_deinit(struct trace_file *file)
{
    sink_destroy(file->sink);
    free(file->path);
    *file = (struct trace_file){0};
}

static struct error *copy(const char *from, const char *to, const struct messenger *messenger)
{
    AUTO(input) struct input *input = NULL;
    AUTO(output) struct output *output = NULL;
    TRY(input_open(from, &input));
    TRY(output_open(to, &output));
    for (struct cursor bytes; !output->failed && (bytes = input_read(input), cursor_left(&bytes));) {
        buffer_put(&output->buffer, bytes.at, cursor_left(&bytes));
        output_pace(output);
    }
    if (input_fault(input))
        return error_create(ERROR_PARTIAL, "cannot read %s: %s", from, input_fault(input));
    if (!file_is_stream(to))
        TRY(sink_set_aside(to, messenger));
    TRY(output_commit(output));
    unlink(from);
    return NULL;
}

static struct error *move(const char *from, const char *to, const struct messenger *messenger)
{
    if (is_compressed(to) || file_is_stream(to))
        return copy(from, to, messenger);
    return rename(from, to) < 0 ? error_errno(ERROR_PARTIAL, errno, "cannot create %s", to) : NULL;
}

struct error *trace_file_pack(struct trace_file *file, int64_t dated_unix_ns)
{
    AUTO_FREE char *name = dated_unix_ns ? sink_dated_name(file->wanted, dated_unix_ns) : xstrdup(file->wanted);
    if (text_equal(file->path, name) || !file->sink->size)
        return NULL;
    struct error *err = move(file->path, name, &file->messenger);
    if (err) {
        err->kind = ERROR_PARTIAL;
        return error_wrap(err, "cannot %s the trace, so it stays in %s", is_compressed(name) ? "compress" : "move",
                          file->path);
    }
    free(file->path);
    file->path = STEAL(name);
    struct stat status;
    file->packed_size = is_compressed(file->path) && stat(file->path, &status) == 0 ? (uint64_t)status.st_size : 0;
    return NULL;
}

// A copy is never compressed, which would hold up the recording.
struct error *trace_file_save_copy(struct trace_file *file, const char *like, char **out_path)
{
    if (!file->is_ring)
        return error_create(ERROR_INPUT, "only a recording with --last or --max-size has a copy to save");
    AUTO_FREE char *plain = xstrndup(like, output_uncompressed_length(like));
    AUTO_FREE char *path = sink_dated_name(plain, clock_unix_ns());
    TRY(error_wrap(ring_save(file->sink, path), "cannot save a copy"));
    *out_path = STEAL(path);
    return NULL;
}
