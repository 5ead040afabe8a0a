#include "sos/fields.h"

enum { TYPE_WIDTH = 20 };

void fields_put_value(struct clr *clr, uint64_t address, enum clr_element element, struct buffer *out)
{
    union {
        uint64_t bits;
        int8_t i1;
        int16_t i2;
        int32_t i4;
        int64_t i8;
        float r4;
        double r8;
    } value = {element == ELEMENT_STRUCT ? address : 0};
    if (element != ELEMENT_STRUCT && !clr_read(clr, address, &value, clr_element_size(element))) {
        buffer_puts(out, "<no data>");
        return;
    }
    switch (element) {
    case ELEMENT_CHAR:
        buffer_printf(out, "%" PRIx64, value.bits);
        break;
    case ELEMENT_BOOLEAN:
    case ELEMENT_U1:
    case ELEMENT_U2:
    case ELEMENT_U4:
    case ELEMENT_U8:
        buffer_printf(out, "%" PRIu64, value.bits);
        break;
    case ELEMENT_I1:
    case ELEMENT_I2:
    case ELEMENT_I4:
    case ELEMENT_I8:
        buffer_printf(out, "%" PRId64,
                      element == ELEMENT_I1   ? value.i1
                      : element == ELEMENT_I2 ? value.i2
                      : element == ELEMENT_I4 ? value.i4
                                              : value.i8);
        break;
    case ELEMENT_R4:
        buffer_printf(out, "%.9g", (double)value.r4);
        break;
    case ELEMENT_R8:
        buffer_printf(out, "%.17g", value.r8);
        break;
    default:
        buffer_printf(out, POINTER, value.bits);
    }
}

// A static struct is a reference to its box.
static void put_static(struct shell *shell, const struct clr_field *field, uint64_t thread, struct buffer *out)
{
    uint64_t address = clr_static_address(shell->clr, field, thread);
    if (address)
        fields_put_value(shell->clr, address, field->element == ELEMENT_STRUCT ? ELEMENT_CLASS : field->element, out);
    else
        buffer_puts(out, "NotInit");
}

static void print_thread_values(struct shell *shell, const struct clr_field *field, int indent)
{
    AUTO(error) struct error *err = session_read(shell, STATE_THREADS);
    SCOPED(buffer) struct buffer values = {0};
    array_each (thread, &shell->state->threads) {
        if (thread->address && clr_static_address(shell->clr, field, thread->address)) {
            buffer_printf(&values, " %" PRIx32 ":", thread->os_id);
            put_static(shell, field, thread->address, &values);
        }
    }
    session_print(shell, "%*s    >> Thread:Value%s <<", indent, "", buffer_text(&values));
}

// SOS keeps the end of a long name.
static void put_type(struct clr *clr, const struct clr_field *field, struct buffer *out)
{
    const struct clr_type *type = field->type ? clr_type_at(clr, field->type) : NULL;
    const char *name = type ? type->name : field->element == ELEMENT_POINTER ? "PTR" : "";
    if (strlen(name) > TYPE_WIDTH) {
        buffer_puts(out, "...");
        name += strlen(name) - (TYPE_WIDTH - strlen("..."));
        while ((*name & 0xc0) == 0x80) // inside a character
            name++;
    }
    buffer_puts(out, name);
}

static void print_field(struct shell *shell, const struct clr_field *field, struct fields_place place, int indent)
{
    SCOPED(buffer) struct buffer type = {0}, value = {0};
    put_type(shell->clr, field, &type);
    if (!field->is_static)
        fields_put_value(shell->clr, place.data + field->offset, field->element, &value);
    else if (!field->is_thread_static)
        put_static(shell, field, 0, &value);
    uint32_t offset = field->offset + (place.is_object ? OBJECT_DATA : 0);
    session_print(shell, "%*s" POINTER " %08" PRIx32 " %8" PRIx32 " %*s %4s %8s %16s %s", indent, "", field->type,
                  field->token, offset, TYPE_WIDTH, buffer_text(&type), field->element == ELEMENT_CLASS ? "No" : "Yes",
                  field->is_thread_static ? "TLstatic"
                  : field->is_static      ? "static"
                                          : "instance",
                  buffer_text(&value), field->name);
    if (field->is_thread_static)
        print_thread_values(shell, field, indent);
}

void fields_print(struct shell *shell, struct fields_place place, int indent, bool with_statics)
{
    size_t count;
    const struct clr_field *fields = clr_fields(shell->clr, place.type, &count);
    if (!count)
        session_print(shell, "%*sNone", indent, "");
    else
        session_print(shell, "%*s%16s %8s %8s %*s %4s %8s %16s Name", indent, "", "MT", "Field", "Offset", TYPE_WIDTH,
                      "Type", "VT", "Attr", "Value");
    for (size_t i = 0; i < count; i++)
        if (with_statics || !fields[i].is_static)
            print_field(shell, &fields[i], place, indent);
}
