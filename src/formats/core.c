#include "formats/core.h"

#include <elf.h>
#include <stdio.h>

#include "base/units.h"
#include "formats/detect.h"

// Offsets in the notes of x86-64 Linux: struct elf_prstatus and struct elf_prpsinfo.
enum {
    STATUS_SIGNAL = 12,
    STATUS_ID = 32,
    STATUS_REGISTERS = 112,
    INFO_PID = 24,
    INFO_NAME = 40,
    NAME_SIZE = 16,
    INFO_COMMAND = 56,
    COMMAND_SIZE = 80
};

static bool take_at(struct cursor file, uint64_t offset, void *out, size_t size)
{
    cursor_skip(&file, offset);
    const uint8_t *bytes = cursor_take(&file, size);
    if (!bytes || file.overrun)
        return false;
    memcpy(out, bytes, size);
    return true;
}

static bool begins_with(struct cursor head, const char *magic)
{
    return cursor_left(&head) >= 4 && memcmp(head.at, magic, 4) == 0;
}

// A field of the ELF header's first 20 bytes, which are alike for every class and byte order.
static uint16_t early_field(struct cursor head, size_t offset)
{
    uint8_t start[20];
    if (!begins_with(head, ELFMAG) || !take_at(head, 0, start, sizeof start))
        return 0;
    int high = start[EI_DATA] != ELFDATA2MSB;
    return (uint16_t)(start[offset + high] << 8 | start[offset + !high]);
}

static bool is_from_windows(struct cursor head)
{
    return begins_with(head, "MDMP");
}

static bool is_from_macos(struct cursor head)
{
    uint32_t file_type;
    return begins_with(head, "\xcf\xfa\xed\xfe") && take_at(head, 12, &file_type, sizeof file_type) && file_type == 4;
}

bool core_recognise(struct cursor head)
{
    return early_field(head, offsetof(Elf64_Ehdr, e_type)) == ET_CORE || is_from_windows(head) || is_from_macos(head);
}

const struct input_format core_input = {"a dump", .recognise = core_recognise};

static const char *processor_name(uint16_t machine)
{
    static const struct {
        uint16_t machine;
        const char *name;
    } names[] = {{EM_AARCH64, "arm64"}, {EM_ARM, "32-bit arm"}, {EM_386, "32-bit x86"}, {EM_X86_64, "x32"},
                 {EM_S390, "s390x"},    {EM_PPC64, "ppc64"},    {EM_RISCV, "RISC-V"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].machine == machine)
            return names[i].name;
    return "an unknown processor";
}

struct error *core_check_kind(struct cursor head)
{
    if (is_from_windows(head))
        return error_hint(error_create(ERROR_UNSUPPORTED, "it is a Windows dump, and clrlens reads those of Linux"),
                          "open it in Visual Studio, WinDbg or dotnet-dump on Windows");
    if (is_from_macos(head))
        return error_hint(error_create(ERROR_UNSUPPORTED, "it is a macOS dump, and clrlens reads those of Linux"),
                          "open it with dotnet-dump on macOS");
    if (!core_recognise(head))
        return error_hint(error_create(ERROR_INPUT, cursor_left(&head) ? "it is not a core dump" : "it is empty"),
                          "take one with `clrlens dump collect -p PID`; `clrlens report` reads other recordings");
    uint16_t machine = early_field(head, offsetof(Elf64_Ehdr, e_machine));
    if (machine == EM_X86_64 && head.at[EI_CLASS] == ELFCLASS64 && head.at[EI_DATA] == ELFDATA2LSB)
        return NULL;
    return error_hint(error_create(ERROR_UNSUPPORTED, "its architecture is %s, and clrlens reads dumps of x86-64 only",
                                   processor_name(machine)),
                      "open it with dotnet-dump on a machine of that architecture");
}

struct error *core_cut_error(const struct core *core)
{
    return error_hint(error_create(ERROR_INPUT, "it is cut short: it has %s of at least %s bytes",
                                   format_count((int64_t)core->size).text,
                                   format_count((int64_t)MIN_OF(core->whole_size, INT64_MAX)).text),
                      "copy it again; if the original is as short, the disk or `ulimit -c` stopped its writing");
}

struct note {
    uint32_t type;
    struct cursor owner, body;
};

static bool next_note(struct cursor *notes, struct note *out)
{
    uint32_t owner_size = cursor_u32(notes), body_size = cursor_u32(notes);
    out->type = cursor_u32(notes);
    out->owner = cursor_split(notes, owner_size);
    cursor_skip(notes, -owner_size % 4);
    out->body = cursor_split(notes, body_size);
    cursor_skip(notes, MIN_OF(-body_size % 4, cursor_left(notes)));
    return !notes->overrun;
}

static void read_thread(struct cursor body, struct core *core)
{
    struct core_thread thread = {0};
    int16_t current_signal;
    if (!take_at(body, 0, &thread.signal, sizeof thread.signal) ||
        !take_at(body, STATUS_SIGNAL, &current_signal, sizeof current_signal) ||
        !take_at(body, STATUS_ID, &thread.id, sizeof thread.id) ||
        !take_at(body, STATUS_REGISTERS, thread.registers, sizeof thread.registers))
        return;
    thread.signal = current_signal ? current_signal : thread.signal;
    *array_push(&core->threads) = thread;
}

static void read_process(struct cursor body, struct core *core)
{
    char command[COMMAND_SIZE];
    if (!take_at(body, INFO_PID, &core->pid, sizeof core->pid) || !take_at(body, INFO_COMMAND, command, sizeof command))
        return;
    if (!*command) // createdump writes only the name
        take_at(body, INFO_NAME, command, NAME_SIZE);
    size_t size = strnlen(command, sizeof command);
    while (size && command[size - 1] == ' ')
        size--;
    core->command = arena_copy(&core->arena, command, size);
}

static void read_mappings(struct cursor body, struct core *core)
{
    uint64_t count = cursor_u64(&body), page_size = cursor_u64(&body);
    if (count > cursor_left(&body) / 24)
        return;
    struct cursor places = cursor_split(&body, count * 24);
    for (const uint8_t *end; count-- && (end = memchr(body.at, 0, cursor_left(&body))); body.at = end + 1) {
        struct core_mapping mapping = {.path = (const char *)body.at};
        mapping.start = cursor_u64(&places);
        mapping.end = cursor_u64(&places);
        mapping.file_offset = cursor_u64(&places) * page_size;
        if (mapping.start < mapping.end)
            *array_push(&core->mappings) = mapping;
    }
}

static void read_notes(struct cursor notes, struct core *core)
{
    for (struct note note; next_note(&notes, &note);) {
        if (!begins_with(note.owner, "CORE"))
            continue;
        if (note.type == NT_PRSTATUS)
            read_thread(note.body, core);
        else if (note.type == NT_PRPSINFO)
            read_process(note.body, core);
        else if (note.type == NT_SIGINFO)
            core->has_signal = true;
        else if (note.type == NT_FILE)
            read_mappings(note.body, core);
    }
}

// Returns whether the file has all `size` bytes at `offset`.
static bool expect_bytes(struct core *core, uint64_t offset, uint64_t size)
{
    uint64_t end = size > UINT64_MAX - offset ? UINT64_MAX : offset + size;
    core->whole_size = MAX_OF(core->whole_size, end);
    return end <= core->size;
}

static void add_load(struct cursor file, const Elf64_Phdr *load, struct core *core)
{
    if (!load->p_filesz || load->p_filesz > UINT64_MAX - load->p_vaddr)
        return;
    expect_bytes(core, load->p_offset, load->p_filesz);
    uint64_t present = load->p_offset < core->size ? MIN_OF(load->p_filesz, core->size - load->p_offset) : 0;
    if (present)
        *array_push(&core->ranges) =
            (struct core_range){load->p_vaddr, load->p_vaddr + present, file.at + load->p_offset};
    if (present < load->p_filesz)
        *array_push(&core->ranges) = (struct core_range){load->p_vaddr + present, load->p_vaddr + load->p_filesz};
}

static int compare_ranges(const void *left, const void *right)
{
    return COMPARE(((const struct core_range *)left)->start, ((const struct core_range *)right)->start);
}

static int compare_mappings(const void *left, const void *right)
{
    return COMPARE(((const struct core_mapping *)left)->start, ((const struct core_mapping *)right)->start);
}

// Drops what overlaps, and joins ranges that follow each other in memory and in the file.
static void put_in_order(struct core *core)
{
    array_sort(&core->ranges, compare_ranges);
    size_t kept = 0;
    array_each (range, &core->ranges) {
        struct core_range *last = kept ? &core->ranges.items[kept - 1] : NULL;
        if (last && last->end == range->start && last->bytes && last->bytes + (last->end - last->start) == range->bytes)
            last->end = range->end;
        else if (!last || last->end <= range->start)
            core->ranges.items[kept++] = *range;
    }
    core->ranges.count = kept;

    array_sort(&core->mappings, compare_mappings);
    kept = 0;
    array_each (mapping, &core->mappings)
        if (!kept || core->mappings.items[kept - 1].end <= mapping->start)
            core->mappings.items[kept++] = *mapping;
    core->mappings.count = kept;
}

static struct error *damaged(const char *what)
{
    return error_hint(error_create(ERROR_INPUT, "it is damaged: %s", what), "copy it again, or take another");
}

static struct error *count_parts(struct cursor file, const Elf64_Ehdr *header, struct core *core, uint64_t *out)
{
    Elf64_Shdr section;
    *out = header->e_phnum;
    if (header->e_phentsize != sizeof(Elf64_Phdr))
        return damaged("its table of contents has an unknown layout");
    if (header->e_phnum == PN_XNUM) {
        if (!expect_bytes(core, header->e_shoff, sizeof section) ||
            !take_at(file, header->e_shoff, &section, sizeof section))
            return core_cut_error(core);
        *out = section.sh_info;
    }
    return expect_bytes(core, header->e_phoff, *out * sizeof(Elf64_Phdr)) ? NULL : core_cut_error(core);
}

struct error *core_read(struct cursor file, struct core *core)
{
    *core = (struct core){.command = "", .size = cursor_left(&file)};
    Elf64_Ehdr header;
    uint64_t count, note_bytes = 0;
    TRY(core_check_kind(file));
    if (!expect_bytes(core, 0, sizeof header) || !take_at(file, 0, &header, sizeof header))
        return core_cut_error(core);
    TRY(count_parts(file, &header, core, &count));

    bool has_all_notes = true;
    Elf64_Phdr part;
    for (uint64_t i = 0; i < count && take_at(file, header.e_phoff + i * sizeof part, &part, sizeof part); i++) {
        if (part.p_type == PT_LOAD)
            add_load(file, &part, core);
        else if (part.p_type == PT_NOTE && !expect_bytes(core, part.p_offset, part.p_filesz))
            has_all_notes = false;
        else if (part.p_type == PT_NOTE && (note_bytes += part.p_filesz) <= core->size) // no note is read over and over
            read_notes(cursor_over(file.at + part.p_offset, part.p_filesz), core);
    }
    put_in_order(core);
    if (!has_all_notes)
        return core_cut_error(core);
    return core->threads.count ? NULL : damaged("it lists no thread");
}

void core_deinit(struct core *core)
{
    array_deinit(&core->ranges);
    array_deinit(&core->mappings);
    array_deinit(&core->threads);
    arena_deinit(&core->arena);
}

const struct core_range *core_range_from(const struct core *core, uint64_t address)
{
    size_t index = array_first_ending_behind(&core->ranges, address);
    return index < core->ranges.count ? &core->ranges.items[index] : NULL;
}

const struct core_mapping *core_mapping_from(const struct core *core, uint64_t address)
{
    size_t index = array_first_ending_behind(&core->mappings, address);
    return index < core->mappings.count ? &core->mappings.items[index] : NULL;
}

static struct build_id find_build_id(struct cursor notes)
{
    struct build_id id = {0};
    for (struct note note; !*id.hex && next_note(&notes, &note);)
        if (note.type == NT_GNU_BUILD_ID && begins_with(note.owner, "GNU"))
            for (size_t at = 0; cursor_left(&note.body) && at + 2 < sizeof id.hex; at += 2)
                snprintf(id.hex + at, 3, "%02x", cursor_u8(&note.body));
    return id;
}

struct build_id elf_build_id(const struct elf_file *file, bool is_loaded)
{
    struct build_id id = {0};
    Elf64_Ehdr header;
    Elf64_Phdr part;
    uint8_t notes[512];
    if (!file->read(file->context, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return id;
    for (size_t i = 0; !*id.hex && i < MIN_OF(header.e_phnum, 64) &&
                       file->read(file->context, header.e_phoff + i * sizeof part, &part, sizeof part);
         i++) {
        size_t size = MIN_OF(part.p_filesz, sizeof notes);
        if (part.p_type == PT_NOTE && file->read(file->context, is_loaded ? part.p_vaddr : part.p_offset, notes, size))
            id = find_build_id(cursor_over(notes, size));
    }
    return id;
}
