#include "formats/detect.h"

#include "base/text.h"
#include "formats/nettrace.h"

enum { HEAD_SIZE = 512, TEXT_HEAD_SIZE = 16 * 1024 };

#define RECORD_AGAIN "record again with `clrlens trace collect`"

static bool has_at(struct cursor head, size_t offset, const char *magic, size_t size)
{
    cursor_skip(&head, offset);
    const uint8_t *bytes = cursor_take(&head, size);
    return bytes && !head.overrun && memcmp(bytes, magic, size) == 0;
}
#define HAS_AT(head, offset, magic) has_at(head, offset, magic, sizeof(magic) - 1)

static bool mentions(struct cursor head, const char *text)
{
    return memmem(head.at, MIN_OF(cursor_left(&head), HEAD_SIZE), text, strlen(text)) != NULL;
}

static bool is_nettrace(struct cursor head)
{
    return HAS_AT(head, 0, NETTRACE_MAGIC);
}

const struct input_format nettrace_input = {"a trace", ".nettrace", .recognise = is_nettrace};

static bool is_netperf(struct cursor head)
{
    return HAS_AT(head, 4, NETTRACE_SERIALIZER) && (mentions(head, "EventPipeFile") || mentions(head, "Trace\6"));
}

// ETL has no magic. It starts with a buffer's header of 72 bytes, whose first field is the buffer's size in whole
// kilobytes, and then a system event.
static bool is_etl(struct cursor head)
{
    struct cursor c = head;
    uint32_t buffer_size = cursor_u32(&c);
    return buffer_size && buffer_size % 1024 == 0 && buffer_size <= 1U << 26 &&
           (HAS_AT(head, 74, "\x01\xc0") || HAS_AT(head, 74, "\x02\xc0"));
}

// Visual Studio's older container is a compound file.
static bool is_compound_file(struct cursor head)
{
    return HAS_AT(head, 0, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1");
}

static bool is_diagnostics_session(struct cursor head)
{
    return is_compound_file(head) || mentions(head, "DiagnosticsHub") || mentions(head, "diagnosticshub");
}

static bool is_perf_data(struct cursor head)
{
    return HAS_AT(head, 0, "PERFILE2");
}

// PowerShell 5's `>` takes a program's output for text, and saves it as UTF-16.
static bool is_mangled_nettrace(struct cursor head)
{
    return HAS_AT(head, 0, "\xff\xfeN\0e\0t\0t\0r\0a\0c\0e\0");
}

// The earlier entry wins, because a .diagsession holds ETL files.
static const struct foreign_format {
    const char *name;
    bool (*has_content)(struct cursor head);
    const char *extensions[3]; // for a format whose content does not give it away
    const char *advice;
} foreign_formats[] = {
    {"a Visual Studio .diagsession",
     is_diagnostics_session,
     {".diagsession"},
     "open it in Visual Studio, or " RECORD_AGAIN},
    {"an ETL trace from Windows",
     is_etl,
     {".etl", ".etl.zip", ".etlx"},
     "open it in PerfView, or record a .nettrace with `dotnet-trace collect` on that machine"},
    {"a .netperf trace from .NET Core 2",
     is_netperf,
     {".netperf"},
     "open it in PerfView, or move to .NET Core 3.1 or later and " RECORD_AGAIN},
    {"a dotTrace snapshot", NULL, {".dtp", ".dtt", ".dtp.0000"}, "open it in JetBrains dotTrace, or " RECORD_AGAIN},
    {"a recording of Linux perf", is_perf_data, {NULL}, "read it with `perf report`, or " RECORD_AGAIN},
    {"a nettrace that was saved as UTF-16 text, which destroys it",
     is_mangled_nettrace,
     {NULL},
     "copy the file again without PowerShell's `>`, for example with `kubectl cp`"},
};

static bool is_named_as(const struct foreign_format *format, const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(format->extensions) && format->extensions[i]; i++)
        if (text_has_extension(name, format->extensions[i]))
            return true;
    return false;
}

static const struct foreign_format *recognise_foreign(struct input *input, const struct foreign_format *earlier)
{
    const struct foreign_format *end = earlier ? earlier : foreign_formats + COUNT_OF(foreign_formats);
    for (const struct foreign_format *format = foreign_formats; format < end; format++)
        if ((format->has_content && format->has_content(input_peek(input, HEAD_SIZE))) ||
            is_named_as(format, input_name(input)) || is_named_as(format, input_member(input)))
            return format;
    return earlier;
}

#define ADDRESS(name) &(name),
static const struct input_format *const formats[] = {INPUT_FORMATS(ADDRESS)};

static const struct input_format *recognise(struct input *input, bool as_text)
{
    if (as_text)
        input_decode_text(input);
    struct cursor head = input_peek(input, as_text ? TEXT_HEAD_SIZE : HEAD_SIZE);
    head = cursor_split(&head, MIN_OF(cursor_left(&head), TEXT_HEAD_SIZE));
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->is_text == as_text && formats[i]->recognise(head))
            return formats[i];
    return NULL;
}

struct error *format_detect(struct input *input, const struct input_format **out)
{
    const char *name = input_name(input);
    struct cursor head = input_peek(input, HEAD_SIZE);
    bool is_zip = input_member(input), is_empty = !cursor_left(&head);
    const struct foreign_format *foreign = NULL;
    bool is_still_packed = false;
    do {
        if ((*out = recognise(input, false)))
            return NULL;
        is_still_packed |= input_is_still_packed(input);
        foreign = recognise_foreign(input, foreign);
        if (!foreign && (*out = recognise(input, true)))
            return NULL;
    } while (input_next_member(input));

    if (foreign)
        return error_hint(error_create(ERROR_UNSUPPORTED, "%s is %s, which clrlens does not read", name, foreign->name),
                          "%s", foreign->advice);
    if (is_still_packed)
        return error_hint(error_create(ERROR_INPUT, "%s is packed more than three times", name), "unpack it first");
    if (input_fault(input))
        return error_hint(error_create(ERROR_INPUT, "cannot read %s: %s", name, input_fault(input)),
                          "copy it again, or unpack it with the program that packed it");
    return error_hint(error_create(ERROR_INPUT, "%s %s", name,
                                   is_zip     ? "is a zip without a trace in it"
                                   : is_empty ? "is empty"
                                              : "is not a trace, nor in any other format that clrlens reads"),
                      "record one with `clrlens trace collect -p PID`");
}

const char *format_next_readable_member(struct input *input)
{
    while (input_next_member(input))
        if (recognise(input, false) || recognise(input, true))
            return input_member(input);
    return NULL;
}

bool format_has_known_extension(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->extension && text_has_extension(name, formats[i]->extension))
            return true;
    return text_has_extension(name, ".gz") || text_has_extension(name, ".zip");
}
