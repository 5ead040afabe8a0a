#include "base/output.h"

#include <errno.h>
#include <minizip/zip.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"

struct output_sink {
    char *name;
    char *temporary; // NULL for a stream, and once renamed
    int fd;
    int errnum;
    gzFile gzip;
    zipFile zip;
};

size_t output_uncompressed_length(const char *path)
{
    return strlen(path) - (text_has_extension(path, ".gz") ? 3 : text_has_extension(path, ".zip") ? 4 : 0);
}

static voidpf open_zip_stream(voidpf sink, const void *name, int mode)
{
    (void)name, (void)mode;
    return fdopen(dup(((struct output_sink *)sink)->fd), "wb");
}

static bool start_zip(struct output_sink *sink)
{
    zlib_filefunc64_def functions;
    fill_fopen64_filefunc(&functions);
    functions.zopen64_file = open_zip_stream;
    functions.opaque = sink;
    sink->zip = zipOpen2_64(sink->name, APPEND_STATUS_CREATE, NULL, &functions);

    const char *name = text_basename(sink->name);
    AUTO_FREE char *member = xstrndup(name, output_uncompressed_length(name));
    struct tm now;
    localtime_r(&(time_t){time(NULL)}, &now);
    zip_fileinfo info = {.tmz_date = {now.tm_sec, now.tm_min, now.tm_hour, now.tm_mday, now.tm_mon, now.tm_year}};
    return sink->zip && zipOpenNewFileInZip64(sink->zip, member, &info, NULL, 0, NULL, 0, NULL, Z_DEFLATED,
                                              Z_DEFAULT_COMPRESSION, true) == ZIP_OK;
}

static struct error *open_sink(struct output_sink *sink, const char *path, bool heeds_name)
{
    sink->name = xstrdup(text_equal(path, "-") ? "standard output" : path);
    if (file_is_stream(path))
        return file_open_stream(path, &sink->fd);

    TRY(file_create_beside(path, &sink->fd, &sink->temporary));
    bool started = true;
    if (heeds_name && text_has_extension(path, ".gz"))
        started = (sink->gzip = gzdopen(dup(sink->fd), "wb")) != NULL;
    else if (heeds_name && text_has_extension(path, ".zip"))
        started = start_zip(sink);
    return started ? NULL : file_write_error(errno, path);
}

static struct error *open_output(const char *path, bool heeds_name, struct output **out)
{
    AUTO(output) struct output *output = NEW(struct output);
    output->sink = NEW(struct output_sink);
    output->sink->fd = -1;
    TRY(open_sink(output->sink, path ? path : "-", heeds_name));
    *out = STEAL(output);
    return NULL;
}

struct error *output_open(const char *path, struct output **out)
{
    return open_output(path, true, out);
}

struct error *output_open_verbatim(const char *path, struct output **out)
{
    return open_output(path, false, out);
}

struct error *output_open_gzip(const char *path, struct output **out)
{
    TRY(output_open(path, out));
    struct output_sink *sink = (*out)->sink;
    if (sink->gzip || sink->zip || (sink->gzip = gzdopen(dup(sink->fd), "wb")))
        return NULL;
    return file_write_error(errno, sink->name);
}

// Keeps the first failure. The compressors leave its cause in errno.
static void check(struct output_sink *sink, bool succeeded)
{
    if (!succeeded && !sink->errnum)
        sink->errnum = errno ? errno : EIO;
}

static void close_sink(struct output_sink *sink)
{
    if (sink->gzip)
        check(sink, gzclose(STEAL(sink->gzip)) == Z_OK);
    if (sink->zip)
        check(sink, zipClose(STEAL(sink->zip), NULL) == ZIP_OK);
    if (sink->fd >= 0)
        check(sink, close(file_steal(&sink->fd)) == 0);
}

void output_destroy(struct output *output)
{
    if (!output)
        return;
    close_sink(output->sink);
    if (output->sink->temporary)
        unlink(output->sink->temporary);
    free(output->sink->temporary);
    free(output->sink->name);
    free(output->sink);
    buffer_deinit(&output->buffer);
    free(output);
}

void output_flush(struct output *output)
{
    struct output_sink *sink = output->sink;
    for (size_t done = 0; done < output->buffer.size && !sink->errnum;) {
        const char *data = output->buffer.data + done;
        unsigned size = (unsigned)MIN_OF(output->buffer.size - done, 1U << 30);
        if (sink->gzip)
            check(sink, gzwrite(sink->gzip, data, size) > 0);
        else if (sink->zip)
            check(sink, zipWriteInFileInZip(sink->zip, data, size) == ZIP_OK);
        else
            sink->errnum = file_write_all(sink->fd, data, size);
        done += size;
    }
    output->buffer.size = 0;
    output->failed = sink->errnum != 0;
}

struct error *output_commit(struct output *output)
{
    output_flush(output);
    close_sink(output->sink);
    return output_publish(output);
}

struct error *output_publish(struct output *output)
{
    struct output_sink *sink = output->sink;
    if (!sink->errnum && sink->temporary)
        check(sink, rename(sink->temporary, sink->name) == 0);
    if (sink->errnum)
        return file_write_error(sink->errnum, sink->name);
    free(STEAL(sink->temporary));
    return NULL;
}

const char *output_plain_temporary(const struct output *output)
{
    return output->sink->gzip || output->sink->zip ? NULL : output->sink->temporary;
}

unsigned output_terminal_width(const struct output *output)
{
    return file_terminal_width(output->sink->fd);
}

size_t output_stem_length(const char *path)
{
    const char *name = text_basename(path), *end = path + output_uncompressed_length(path);
    const char *dot = end > name ? memrchr(name, '.', (size_t)(end - name)) : NULL;
    return (size_t)((dot && dot > name ? dot : end) - path);
}
