#include "formats/pdb.h"

#include <zlib.h>

#include "base/text.h"
#include "base/units.h"

enum { TABLE_DOCUMENT = 0x30, TABLE_METHOD = 0x31, TABLE_LIMIT = 64, ROW_MASK = 0xffffff, LONGEST_PATH = 4096 };
enum { DEBUG_CODEVIEW = 2, DEBUG_EMBEDDED = 17, DEBUG_ENTRY_SIZE = 28, SECTION_SIZE = 40 };

#define LARGEST_EMBEDDED (256 * (uint32_t)MIB)

// `size` bytes from `offset` on.
static struct cursor part_of(struct cursor whole, size_t offset, size_t size)
{
    cursor_skip(&whole, offset);
    return cursor_split(&whole, size);
}

static bool take_magic(struct cursor *c, const char magic[static 4])
{
    const uint8_t *bytes = cursor_take(c, 4);
    return bytes && memcmp(bytes, magic, 4) == 0;
}

static size_t file_offset_of(struct cursor sections, uint32_t address)
{
    while (cursor_left(&sections) >= SECTION_SIZE) {
        struct cursor section = cursor_split(&sections, SECTION_SIZE);
        cursor_skip(&section, 12); // its name and its size in memory
        uint32_t start = cursor_u32(&section), size = cursor_u32(&section);
        if (address - start < size)
            return (size_t)cursor_u32(&section) + (address - start);
    }
    return SIZE_MAX;
}

static void read_debug_entry(struct cursor assembly, struct cursor entry, struct pdb_reference *reference)
{
    cursor_skip(&entry, 12);
    uint32_t type = cursor_u32(&entry), size = cursor_u32(&entry);
    cursor_u32(&entry);
    struct cursor data = part_of(assembly, cursor_u32(&entry), size);
    // Precompiled code has an entry for its native symbols first.
    if (type == DEBUG_CODEVIEW && take_magic(&data, "RSDS")) {
        reference->id = cursor_take(&data, PDB_ID_SIZE);
    } else if (type == DEBUG_EMBEDDED && take_magic(&data, "MPDB")) {
        reference->embedded_size = cursor_u32(&data);
        reference->embedded = cursor_split(&data, cursor_left(&data));
    }
}

struct pdb_reference pdb_find_reference(struct cursor assembly)
{
    enum { HEADER_POINTER = 0x3c, PE32 = 0x10b, DEBUG_DIRECTORY_32 = 144, DEBUG_DIRECTORY_64 = 160 };
    struct pdb_reference reference = {0};
    struct cursor pointer = part_of(assembly, HEADER_POINTER, 4), c = assembly;
    cursor_skip(&c, cursor_u32(&pointer));
    if (!take_magic(&c, "PE\0"))
        return reference;
    cursor_u16(&c); // the machine
    size_t section_count = cursor_u16(&c);
    reference.timestamp = cursor_u32(&c);
    cursor_skip(&c, 8);
    size_t optional_size = cursor_u16(&c);
    cursor_u16(&c);
    struct cursor optional = cursor_split(&c, optional_size), kind = optional;
    struct cursor directory = part_of(optional, cursor_u16(&kind) == PE32 ? DEBUG_DIRECTORY_32 : DEBUG_DIRECTORY_64, 8);
    size_t offset = file_offset_of(cursor_split(&c, section_count * SECTION_SIZE), cursor_u32(&directory));
    for (struct cursor entries = part_of(assembly, offset, cursor_u32(&directory));
         cursor_left(&entries) >= DEBUG_ENTRY_SIZE;)
        read_debug_entry(assembly, cursor_split(&entries, DEBUG_ENTRY_SIZE), &reference);
    return reference;
}

bool pdb_inflate(const struct pdb_reference *reference, struct buffer *out)
{
    enum { BEST_RATIO = 1032 }; // of deflate
    struct cursor packed = reference->embedded;
    size_t size = cursor_left(&packed);
    z_stream stream = {.avail_in = (uInt)size, .avail_out = reference->embedded_size};
    if (!size || reference->embedded_size > MIN_OF(size * BEST_RATIO, LARGEST_EMBEDDED) ||
        inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    stream.next_in = (Bytef *)cursor_take(&packed, size);
    stream.next_out = (Bytef *)buffer_reserve(out, reference->embedded_size);
    bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END;
    out->size += stream.total_out;
    inflateEnd(&stream);
    return is_whole;
}

// A PDB has no table before those of the documents and the methods.
static bool read_tables(struct pdb *pdb, struct cursor c)
{
    enum { WIDE_GUIDS = 2, WIDE_BLOBS = 4 };
    cursor_skip(&c, 6);
    unsigned heap_sizes = cursor_u8(&c);
    cursor_u8(&c);
    uint64_t present = cursor_u64(&c);
    cursor_u64(&c); // which are sorted
    size_t rows[TABLE_LIMIT];
    for (unsigned table = 0; table < TABLE_LIMIT; table++)
        rows[table] = present >> table & 1 ? cursor_u32(&c) : 0;
    pdb->blob_index_size = heap_sizes & WIDE_BLOBS ? 4 : 2;
    pdb->document_index_size = rows[TABLE_DOCUMENT] > UINT16_MAX ? 4 : 2;
    pdb->document_size = 2 * pdb->blob_index_size + 2 * (heap_sizes & WIDE_GUIDS ? 4 : 2);
    pdb->documents = cursor_split(&c, rows[TABLE_DOCUMENT] * pdb->document_size);
    pdb->methods = cursor_split(&c, rows[TABLE_METHOD] * (pdb->document_index_size + pdb->blob_index_size));
    return !c.overrun && !(present << (TABLE_LIMIT - TABLE_DOCUMENT));
}

bool pdb_init(struct pdb *pdb, struct cursor file)
{
    *pdb = (struct pdb){.blobs = cursor_over(NULL, 0)};
    struct cursor c = file;
    if (!take_magic(&c, "BSJB"))
        return false;
    cursor_skip(&c, 8);
    cursor_skip(&c, cursor_u32(&c)); // the version's text
    cursor_u16(&c);
    bool has_tables = false;
    for (unsigned count = cursor_u16(&c); count && !c.overrun; count--) {
        uint32_t offset = cursor_u32(&c);
        struct cursor stream = part_of(file, offset, cursor_u32(&c));
        char name[32 + 1] = "";
        for (size_t size = 0; size < sizeof name - 1 && strlen(name) == size; size += 4)
            memcpy(name + size, &(uint32_t){cursor_u32(&c)}, 4);
        if (text_equal(name, "#Pdb"))
            pdb->id = cursor_take(&stream, PDB_ID_SIZE);
        else if (text_equal(name, "#Blob"))
            pdb->blobs = stream;
        else if (text_equal(name, "#~"))
            has_tables = read_tables(pdb, stream);
    }
    return has_tables && pdb->id;
}

static uint32_t take_index(struct cursor *c, unsigned size)
{
    return size == 4 ? cursor_u32(c) : cursor_u16(c);
}

// ECMA-335 II.23.2: of 7, 14 or 29 bits.
static uint32_t take_bits(struct cursor *c, unsigned *out_bits)
{
    uint32_t value = cursor_u8(c);
    unsigned more = value < 0x80 ? 0 : value < 0xc0 ? 1 : 3;
    *out_bits = more == 3 ? 29 : 7 + 7 * more;
    while (more--)
        value = value << 8 | cursor_u8(c);
    return value & ((1U << *out_bits) - 1);
}

static uint32_t take_unsigned(struct cursor *c)
{
    return take_bits(c, &(unsigned){0});
}

// The sign has been rotated into the lowest bit. It wraps, to be added.
static uint32_t take_signed(struct cursor *c)
{
    unsigned bits;
    uint32_t value = take_bits(c, &bits);
    return (value >> 1) - ((value & 1) << (bits - 1));
}

static struct cursor blob_at(const struct pdb *pdb, uint32_t index)
{
    struct cursor c = pdb->blobs;
    cursor_skip(&c, index);
    return cursor_split(&c, take_unsigned(&c));
}

static void put_document(const struct pdb *pdb, uint32_t row, struct buffer *path)
{
    struct cursor document = part_of(pdb->documents, (size_t)(row - 1) * pdb->document_size, pdb->document_size);
    struct cursor name = blob_at(pdb, take_index(&document, pdb->blob_index_size));
    char separator = (char)cursor_u8(&name);
    for (size_t parts = 0, end = path->size + LONGEST_PATH; cursor_left(&name) && path->size < end; parts++) {
        if (parts && separator)
            buffer_put_char(path, separator);
        struct cursor part = blob_at(pdb, take_unsigned(&name));
        size_t size = MIN_OF(cursor_left(&part), LONGEST_PATH);
        buffer_put(path, cursor_take(&part, size), size);
    }
}

uint32_t pdb_find_line(const struct pdb *pdb, uint32_t method_token, uint32_t il_offset, struct buffer *path)
{
    size_t row_size = pdb->document_index_size + pdb->blob_index_size;
    struct cursor row = part_of(pdb->methods, (size_t)((method_token & ROW_MASK) - 1) * row_size, row_size);
    uint32_t document = take_index(&row, pdb->document_index_size);
    struct cursor points = blob_at(pdb, take_index(&row, pdb->blob_index_size));
    take_unsigned(&points); // the signature of its locals
    document = document ? document : take_unsigned(&points);

    uint32_t offset = 0, line = 0, line_document = 0;
    for (bool is_first = true; cursor_left(&points); is_first = false) {
        uint32_t step = take_unsigned(&points);
        if (!step && !is_first) {
            document = take_unsigned(&points);
            continue;
        }
        offset += step;
        if (offset > il_offset && line)
            break;
        uint32_t lines = take_unsigned(&points), columns = take_unsigned(&points);
        if (!lines && !columns) // a hidden point
            continue;
        line += line ? take_signed(&points) : take_unsigned(&points);
        line_document = document;
        take_unsigned(&points); // its column
    }
    if (points.overrun || !line)
        return 0;
    put_document(pdb, line_document, path);
    return line;
}
