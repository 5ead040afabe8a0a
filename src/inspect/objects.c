#include <inttypes.h>

#include "base/text.h"
#include "inspect/walk.h"

enum { STRING_DATA = 12, NESTING_LIMIT = 16 };

bool clr_object_at(struct clr *clr, uint64_t address, struct clr_object *out)
{
    uint64_t method_table = address && address % 8 == 0 ? clr_read_word(clr, address) & ~(uint64_t)7 : 0;
    const struct shape *shape = shape_at(clr, method_table);
    uint32_t length = shape && shape->component_size ? (uint32_t)clr_read_value(clr, address + 8, ELEMENT_U4) : 0;
    const struct clr_type *type = shape ? clr_type_at(clr, method_table) : NULL;
    *out = (struct clr_object){address, type ? shape_size(shape, length) : 0, length, type};
    return type;
}

uint64_t clr_read_value(struct clr *clr, uint64_t address, enum clr_element element)
{
    uint64_t value = 0;
    return clr_read(clr, address, &value, clr_element_size(element)) ? value : 0;
}

uint64_t clr_field_value(struct clr *clr, uint64_t object, const char *name)
{
    struct clr_object found;
    const struct clr_field *field = clr_object_at(clr, object, &found) ? clr_find_field(clr, found.type, name) : NULL;
    return field && !field->is_static ? clr_read_value(clr, object + OBJECT_DATA + field->offset, field->element) : 0;
}

bool clr_put_string(struct clr *clr, uint64_t address, size_t limit, struct buffer *out)
{
    struct clr_object string;
    if (!clr_object_at(clr, address, &string) || !string.type->is_string)
        return false;
    size_t count = MIN_OF(string.length, limit);
    uint16_t last;
    if (count && !clr_read(clr, address + STRING_DATA + 2 * (count - 1), &last, sizeof last))
        return false;
    AUTO_FREE uint16_t *units = xcalloc(count + 1, sizeof *units);
    if (!clr_read(clr, address + STRING_DATA, units, count * sizeof *units))
        return false;
    for (size_t i = 0; i < count; i++)
        units[i] = units[i] ? units[i] : TEXT_REPLACEMENT;
    text_put_utf16(out, (struct utf16){(const uint8_t *)units, count});
    return true;
}

bool clr_array_of(struct clr *clr, const struct clr_object *object, struct clr_array *out)
{
    struct sos_object data;
    if (!object->type->is_array || !dac_get_of(clr->dac, SOS_OBJECT_DATA, object->address, &data, sizeof data))
        return false;
    bool is_plain = data.element <= ELEMENT_R8 || data.element == ELEMENT_POINTER || data.element == ELEMENT_STRUCT ||
                    data.element == ELEMENT_NATIVE_INT || data.element == ELEMENT_NATIVE_UINT ||
                    data.element == ELEMENT_FUNCTION_POINTER;
    *out = (struct clr_array){object->address + object->type->base_size - 8, data.rank,
                              object->type->base_size > OBJECT_MINIMUM ? object->address + ARRAY_DATA : 0,
                              is_plain ? data.element : ELEMENT_CLASS, data.element_type};
    return true;
}

// The instance field that covers `offset`, and within a struct the field of that, and so on.
static void put_fields_at(struct clr *clr, const struct clr_type *type, uint64_t offset, bool is_first,
                          struct buffer *out)
{
    for (int depth = 0; type && depth < NESTING_LIMIT; depth++) {
        size_t count;
        const struct clr_field *fields = clr_fields(clr, type, &count), *best = NULL;
        for (size_t i = 0; i < count; i++)
            if (!fields[i].is_static && fields[i].offset <= offset && (!best || fields[i].offset > best->offset))
                best = &fields[i];
        if (!best)
            return;
        const char *end =
            *best->name == '<' ? strstr(best->name, ">k__BackingField") : NULL; // of an automatic property
        buffer_puts(out, is_first && !depth ? "" : ".");
        buffer_put(out, best->name + (end != NULL), end ? (size_t)(end - best->name - 1) : strlen(best->name));
        offset -= best->offset;
        type = best->element == ELEMENT_STRUCT ? clr_type_at(clr, best->type) : NULL;
    }
}

struct reference_search {
    struct reader reader;
    uint64_t from, to, offset;
};

static inline bool match_reference(void *context, uint64_t offset)
{
    struct reference_search *search = context;
    if (reader_word(&search->reader, search->from + offset) != search->to)
        return true;
    search->offset = offset;
    return false;
}

void clr_put_slot_name(struct clr *clr, const struct clr_object *object, uint64_t offset, struct buffer *out)
{
    struct clr_array array;
    if (!clr_array_of(clr, object, &array)) {
        put_fields_at(clr, object->type, offset - OBJECT_DATA, true, out);
        return;
    }
    if (!clr->known.has_statics && text_equal(object->type->name, "System.Object[]"))
        clr_know_statics(clr);
    const char *field = pointer_in(&clr->known.static_names, object->address + offset);
    uint64_t place = object->address + offset - array.data;
    if (field)
        buffer_printf(out, "static %s", field);
    else
        buffer_printf(out, "[%" PRIu64 "]", place / object->type->component_size);
    if (array.element == ELEMENT_STRUCT)
        put_fields_at(clr, clr_type_at(clr, array.element_type), place % object->type->component_size, false, out);
}

bool clr_put_reference_name(struct clr *clr, uint64_t from, uint64_t to, struct buffer *out)
{
    struct clr_object object;
    struct reference_search search = {{clr}, from, to};
    const struct shape *shape = clr_object_at(clr, from, &object) ? shape_at(clr, object.type->method_table) : NULL;
    if (shape)
        shape_each_reference(shape, object.size, match_reference, &search);
    if (search.offset)
        clr_put_slot_name(clr, &object, search.offset, out);
    return search.offset;
}

void clr_each_slot(struct clr *clr, const struct clr_object *object, bool (*visit)(void *context, uint64_t offset),
                   void *context)
{
    const struct shape *shape = shape_at(clr, object->type->method_table);
    if (shape)
        shape_each_reference(shape, object->size, visit, context);
}
