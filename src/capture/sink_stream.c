#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/sink.h"
#include "formats/nettrace.h"

struct stream_sink {
    struct sink sink;
    struct loop *loop;
    char *name;
    int fd, old_flags, errnum;
    struct buffer waiting; // its last `backlog` bytes
    struct watch *writable;
    bool finished;
};

static void drain(void *context)
{
    struct stream_sink *stream = context;
    struct sink *sink = &stream->sink;
    while (sink->backlog && !stream->errnum) {
        ssize_t size = write(stream->fd, stream->waiting.data + stream->waiting.size - sink->backlog, sink->backlog);
        if (size >= 0) {
            sink->backlog -= (size_t)size;
            sink->size += (size_t)size;
        } else if (errno == EAGAIN) {
            if (!stream->writable)
                stream->writable = watch_writable(stream->loop, stream->fd, drain, stream);
            return;
        } else if (errno != EINTR) {
            stream->errnum = errno;
        }
    }
    sink->backlog = 0;
    watch_destroy(STEAL(stream->writable));
}

static struct error *send_bytes(struct stream_sink *stream, const void *data, size_t size)
{
    buffer_consume(&stream->waiting, stream->waiting.size - stream->sink.backlog);
    buffer_put(&stream->waiting, data, size);
    stream->sink.backlog += size;
    drain(stream);
    return stream->errnum ? file_write_error(stream->errnum, stream->name) : NULL;
}

static struct error *stream_write(struct sink *sink, struct buffer *blocks)
{
    return send_bytes((struct stream_sink *)sink, blocks->data, blocks->size);
}

static struct error *stream_finish(struct sink *sink)
{
    struct stream_sink *stream = (struct stream_sink *)sink;
    size_t size = !stream->finished;
    stream->finished = true;
    return send_bytes(stream, &(char){NETTRACE_NULL}, size);
}

static void stream_destroy(struct sink *sink)
{
    struct stream_sink *stream = (struct stream_sink *)sink;
    watch_destroy(stream->writable);
    fcntl(stream->fd, F_SETFL, stream->old_flags); // others may share it
    file_close(&stream->fd);
    buffer_deinit(&stream->waiting);
    free(stream->name);
    free(stream);
}

struct error *sink_create_stream(struct loop *loop, const char *path, struct sink **out)
{
    AUTO_CLOSE int fd = -1;
    TRY(file_open_stream(path, &fd));
    if (isatty(fd))
        return error_hint(error_create(ERROR_INPUT, "a trace is binary, and the output is a terminal"),
                          "redirect the output, or name a file");
    struct stream_sink *stream = NEW(struct stream_sink);
    *stream = (struct stream_sink){
        .sink = {stream_write, stream_finish, stream_destroy},
        .loop = loop,
        .name = xstrdup(text_equal(path, "-") ? "standard output" : path),
        .old_flags = fcntl(fd, F_GETFL),
    };
    stream->fd = file_steal(&fd);
    fcntl(stream->fd, F_SETFL, stream->old_flags | O_NONBLOCK);
    *out = &stream->sink;
    return NULL;
}
