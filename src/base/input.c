#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"

#define ZIP_SIGNATURE "PK\3\4"

enum {
    CHUNK_SIZE = 128 * 1024, // more falls out of the second-level cache before it is parsed
    MAX_WRAPPINGS = 3,       // a CI server zips the gzip that someone made

    // PKWARE's APPNOTE.TXT, 4.3.7 and 4.5.3.
    ZIP_HEADER_SIZE = 30,
    ZIP_ENCRYPTED = 1 << 0,
    ZIP_SIZE_FOLLOWS = 1 << 3,
    ZIP_STORED = 0,
    ZIP_LARGE_SIZES = 1,
    ZIP_LONGEST_DESCRIPTOR = 24,
};

enum wrapping { WRAPPING_NONE, WRAPPING_GZIP, WRAPPING_ZIP, WRAPPING_UTF16 };

// The file itself, or what comes of unwrapping the layer below.
struct layer {
    struct layer *below;
    enum wrapping wrapping;
    struct buffer bytes;
    size_t taken; // of `bytes`
    bool ended;

    z_stream inflater;
    bool is_stored;
    uint64_t stored_left;
    uint32_t crc, promised_crc;
    bool has_crc;
    char *member;

    bool is_big_endian;
};

struct input {
    char *name, *fault;
    int fd;
    struct layer *top;
};

static void stop(struct input *input, struct layer *layer, const char *fault)
{
    layer->ended = true;
    if (fault && !input->fault)
        input->fault = xstrdup(fault);
}

static struct cursor peek(struct input *input, struct layer *layer, size_t size);

static bool starts_with(struct input *input, struct layer *layer, const char *magic)
{
    struct cursor head = peek(input, layer, strlen(magic));
    return cursor_left(&head) >= strlen(magic) && memcmp(head.at, magic, strlen(magic)) == 0;
}

static size_t produce_from_file(struct input *input, struct layer *layer, char *to)
{
    ssize_t size = read(input->fd, to, CHUNK_SIZE);
    if (size == 0 || (size < 0 && errno != EINTR))
        stop(input, layer, size ? strerror(errno) : NULL);
    return size > 0 ? (size_t)size : 0;
}

static size_t produce_stored(struct input *input, struct layer *layer, char *to)
{
    struct cursor from = peek(input, layer->below, 1);
    size_t size = MIN_OF(MIN_OF(cursor_left(&from), CHUNK_SIZE), layer->stored_left);
    memcpy(to, from.at, size);
    layer->below->taken += size;
    layer->stored_left -= size;
    if (!size)
        stop(input, layer, layer->stored_left && layer->has_crc ? "the zip is cut short" : NULL);
    return size;
}

static size_t produce_inflated(struct input *input, struct layer *layer, char *to)
{
    struct cursor from = peek(input, layer->below, 1);
    z_stream *z = &layer->inflater;
    z->next_in = (Bytef *)from.at;
    z->avail_in = (uInt)cursor_left(&from);
    z->next_out = (Bytef *)to;
    z->avail_out = CHUNK_SIZE;
    int status = inflate(z, Z_NO_FLUSH);
    layer->below->taken += cursor_left(&from) - z->avail_in;
    size_t size = CHUNK_SIZE - z->avail_out;

    if (status == Z_STREAM_END && layer->wrapping == WRAPPING_GZIP && starts_with(input, layer->below, "\x1f\x8b"))
        inflateReset(z); // gzip files may be joined end to end
    else if (status == Z_STREAM_END)
        stop(input, layer, NULL);
    else if (status != Z_OK)
        stop(input, layer,
             status == Z_BUF_ERROR ? "the compressed data is cut short" : "the compressed data is damaged");
    return size;
}

static void produce_utf8(struct input *input, struct layer *layer)
{
    struct cursor from = peek(input, layer->below, 4);
    size_t units = cursor_left(&from) / 2;
    AUTO_FREE uint16_t *wide = memcpy(xcalloc(units, 2), from.at, 2 * units);
    for (size_t i = 0; layer->is_big_endian && i < units; i++)
        wide[i] = __builtin_bswap16(wide[i]);
    units -= units > 1 && wide[units - 1] >> 10 == 0xd800 >> 10; // the first of a pair waits for the second
    text_put_utf16(&layer->bytes, (struct utf16){(const uint8_t *)wide, units});
    layer->below->taken += 2 * units;
    if (!units)
        stop(input, layer, NULL);
}

static void produce(struct input *input, struct layer *layer)
{
    if (layer->wrapping == WRAPPING_UTF16) {
        produce_utf8(input, layer);
        return;
    }
    char *to = buffer_reserve(&layer->bytes, CHUNK_SIZE);
    size_t size = !layer->below      ? produce_from_file(input, layer, to)
                  : layer->is_stored ? produce_stored(input, layer, to)
                                     : produce_inflated(input, layer, to);
    layer->bytes.size += size;
    if (!layer->has_crc)
        return;
    layer->crc = (uint32_t)crc32(layer->crc, (const Bytef *)to, (uInt)size);
    if (layer->ended && layer->crc != layer->promised_crc)
        stop(input, layer, "the zip's checksum does not match");
}

static struct cursor peek(struct input *input, struct layer *layer, size_t size)
{
    while (layer->bytes.size - layer->taken < size && !layer->ended) {
        buffer_consume(&layer->bytes, layer->taken);
        layer->taken = 0;
        produce(input, layer);
    }
    return cursor_over(buffer_text(&layer->bytes) + layer->taken, layer->bytes.size - layer->taken);
}

static uint64_t large_size(struct cursor extras)
{
    while (cursor_left(&extras)) {
        uint16_t id = cursor_u16(&extras);
        struct cursor extra = cursor_split(&extras, cursor_u16(&extras));
        if (id == ZIP_LARGE_SIZES)
            return cursor_u64(&extra);
    }
    return UINT32_MAX;
}

static bool start_member(struct input *input, struct layer *zip)
{
    // The member before may have left its sizes behind it, in one of several layouts.
    struct cursor c = peek(input, zip->below, ZIP_LONGEST_DESCRIPTOR + 4);
    const uint8_t *found = memmem(c.at, MIN_OF(cursor_left(&c), ZIP_LONGEST_DESCRIPTOR + 4), ZIP_SIGNATURE, 4);
    if (!found)
        return false;
    zip->below->taken += (size_t)(found - c.at);

    c = peek(input, zip->below, ZIP_HEADER_SIZE + 2 * UINT16_MAX);
    const uint8_t *start = c.at;
    cursor_skip(&c, 6); // signature, version
    uint16_t flags = cursor_u16(&c), method = cursor_u16(&c);
    cursor_skip(&c, 4); // time
    zip->promised_crc = cursor_u32(&c);
    uint32_t size = cursor_u32(&c);
    cursor_skip(&c, 4); // the size once inflated
    uint16_t name_size = cursor_u16(&c), extras_size = cursor_u16(&c);
    const char *name = (const char *)cursor_take(&c, name_size);
    struct cursor extras = cursor_split(&c, extras_size);
    if (c.overrun || flags & ZIP_ENCRYPTED || (method != ZIP_STORED && method != Z_DEFLATED)) {
        stop(input, zip,
             c.overrun               ? "the zip is cut short"
             : flags & ZIP_ENCRYPTED ? "the zip has a password"
                                     : "the zip uses a compression other than deflate");
        return false;
    }
    free(zip->member);
    zip->member = xstrndup(name, name_size);
    zip->is_stored = method == ZIP_STORED;
    zip->has_crc = !(flags & ZIP_SIZE_FOLLOWS);
    zip->stored_left = size == UINT32_MAX ? large_size(extras) : size;
    if (!zip->has_crc && !zip->stored_left && !text_ends_with(zip->member, "/"))
        zip->stored_left = UINT64_MAX; // nothing tells where it ends
    zip->crc = 0;
    zip->ended = false;
    zip->below->taken += (size_t)(c.at - start);
    inflateReset(&zip->inflater);
    return true;
}

// Skips folders, and the resource forks that macOS adds.
static bool next_file(struct input *input, struct layer *zip)
{
    do {
        for (zip->bytes.size = zip->taken = 0; !zip->ended; zip->bytes.size = 0)
            produce(input, zip);
        if (input->fault || !start_member(input, zip))
            return false;
    } while (text_ends_with(zip->member, "/") || text_starts_with(zip->member, "__MACOSX/"));
    return true;
}

bool input_is_still_packed(struct input *input)
{
    return starts_with(input, input->top, ZIP_SIGNATURE) || starts_with(input, input->top, "\x1f\x8b");
}

static void unwrap(struct input *input)
{
    int depth = 0;
    for (const struct layer *layer = input->top; layer->below; layer = layer->below)
        depth++;
    for (; depth < MAX_WRAPPINGS && input_is_still_packed(input); depth++) {
        bool is_zip = starts_with(input, input->top, ZIP_SIGNATURE);
        struct layer *layer = NEW(struct layer);
        *layer =
            (struct layer){.below = input->top, .wrapping = is_zip ? WRAPPING_ZIP : WRAPPING_GZIP, .ended = is_zip};
        input->top = layer;
        if (inflateInit2(&layer->inflater, is_zip ? -MAX_WBITS : 16 + MAX_WBITS) != Z_OK)
            stop(input, layer, "there is no memory to decompress it");
        if (is_zip)
            next_file(input, layer);
    }
}

struct error *input_open(const char *path, struct input **out)
{
    bool is_standard = text_equal(path, "-");
    AUTO(input) struct input *input = NEW(struct input);
    input->name = xstrdup(is_standard ? "standard input" : path);
    input->top = NEW(struct layer);
    input->fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (input->fd < 0) {
        struct error *err = error_errno(ERROR_INPUT, errno, "cannot open %s", input->name);
        return err->errnum == EACCES
                   ? error_hint(err, "a recording is private to the user who made it: run as that user")
                   : error_hint(err, "check the path");
    }
    struct stat status;
    if (fstat(input->fd, &status) == 0 && S_ISDIR(status.st_mode))
        return error_hint(error_create(ERROR_INPUT, "%s is a folder", input->name), "name a file in it");
    if (isatty(input->fd))
        return error_hint(error_create(ERROR_INPUT, "%s is a terminal", input->name), "name a file, or pipe one in");
    unwrap(input);
    *out = STEAL(input);
    return NULL;
}

static void drop_layer(struct input *input)
{
    struct layer *layer = input->top;
    input->top = layer->below;
    if (layer->wrapping == WRAPPING_GZIP || layer->wrapping == WRAPPING_ZIP)
        inflateEnd(&layer->inflater);
    buffer_deinit(&layer->bytes);
    free(layer->member);
    free(layer);
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    while (input->top)
        drop_layer(input);
    file_close(&input->fd);
    free(input->name);
    free(input->fault);
    free(input);
}

const char *input_name(const struct input *input)
{
    return input->name;
}

struct cursor input_peek(struct input *input, size_t size)
{
    return peek(input, input->top, size);
}

struct cursor input_read(struct input *input)
{
    struct cursor bytes = peek(input, input->top, 1);
    input->top->taken = input->top->bytes.size;
    return bytes;
}

void input_decode_text(struct input *input)
{
    bool is_big_endian = starts_with(input, input->top, "\xfe\xff");
    if (is_big_endian || starts_with(input, input->top, "\xff\xfe")) {
        struct layer *layer = NEW(struct layer);
        *layer = (struct layer){.below = input->top, .wrapping = WRAPPING_UTF16, .is_big_endian = is_big_endian};
        input->top = layer;
    }
    if (starts_with(input, input->top, "\xef\xbb\xbf"))
        input->top->taken += 3;
}

bool input_read_line(struct input *input, struct buffer *line)
{
    struct layer *layer = input->top;
    line->size = 0;
    for (struct cursor c = peek(input, layer, 1); cursor_left(&c); c = peek(input, layer, 1)) {
        size_t size = 0;
        while (size < cursor_left(&c) && c.at[size] != '\n' && c.at[size] != '\r')
            size++;
        buffer_put(line, c.at, size);
        layer->taken += size;
        if (line->size > INPUT_LONGEST_LINE) {
            stop(input, layer, "a line is longer than 16 MiB");
            layer->taken = layer->bytes.size;
            return false;
        }
        if (size < cursor_left(&c)) {
            size_t end = starts_with(input, layer, "\r\n") ? 2 : 1;
            layer->taken += end;
            return true;
        }
    }
    return line->size > 0;
}

const char *input_fault(const struct input *input)
{
    return input->fault;
}

bool input_is_gzip(const struct input *input)
{
    return input->top->wrapping == WRAPPING_GZIP && !input_member(input);
}

const char *input_member(const struct input *input)
{
    for (const struct layer *layer = input->top; layer; layer = layer->below)
        if (layer->member)
            return layer->member;
    return NULL;
}

bool input_next_member(struct input *input)
{
    for (; input->top->below; drop_layer(input)) {
        if (input->top->wrapping == WRAPPING_ZIP && next_file(input, input->top)) {
            unwrap(input);
            return true;
        }
    }
    return false;
}
