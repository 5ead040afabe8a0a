// dumpobj, dumpvc and dumparray: one object, one struct, and the elements of an array.
#include "sos/command.h"
#include "sos/fields.h"

enum { LONGEST_STRING = 1 << 20, MOST_RANK = 32, DETAIL_INDENT = 4 };

static void print_heading(struct shell *shell, const struct clr_type *type, uint64_t size, int indent)
{
    session_print(shell, "%*sName:        %s", indent, "", type->raw_name);
    session_print(shell, "%*sMethodTable: " POINTER, indent, "", type->method_table);
    session_print(shell, "%*sSize:        %" PRIu64 "(0x%" PRIx64 ") bytes", indent, "", size, size);
    if (!type->is_array && *type->module_path)
        session_print(shell, "%*sFile:        %s", indent, "", type->module_path);
}

static void print_shape(struct shell *shell, const struct clr_object *object, const struct clr_array *array, int indent)
{
    static const char *const names[] = {
        [ELEMENT_BOOLEAN] = "Boolean",
        "Char",
        "SByte",
        "Byte",
        "Int16",
        "UInt16",
        "Int32",
        "UInt32",
        "Int64",
        "UInt64",
        "Single",
        "Double",
        [ELEMENT_POINTER] = "PTR",
        [ELEMENT_STRUCT] = "VALUETYPE",
        [ELEMENT_NATIVE_INT] = "IntPtr",
        "UIntPtr",
        [ELEMENT_FUNCTION_POINTER] = "FNPTR",
    };
    const char *name = (size_t)array->element < COUNT_OF(names) ? names[array->element] : NULL;
    session_print(shell, "%*sArray:       Rank %" PRIu32 ", Number of elements %" PRIu32 ", Type %s", indent, "",
                  array->rank, object->length, name ? name : "CLASS");
}

// What SOS shows of bytes and characters, which often are text.
static void print_content(struct shell *shell, const struct clr_object *object, const struct clr_array *array,
                          int indent)
{
    char text[128 + 1] = "";
    if (array->element != ELEMENT_U1 && array->element != ELEMENT_CHAR)
        return;
    for (uint32_t i = 0; i < MIN_OF(object->length, sizeof text - 1); i++) {
        uint64_t unit =
            clr_read_value(shell->clr, array->data + (uint64_t)i * object->type->component_size, array->element);
        text[i] = (char)(unit >= ' ' && unit <= '~' ? unit : '.');
    }
    session_print(shell, "%*sContent:     %s", indent, "", text);
}

static void print_string(struct shell *shell, const struct clr_object *object, int indent)
{
    SCOPED(buffer) struct buffer text = {0};
    if (!clr_put_string(shell->clr, object->address, LONGEST_STRING, &text))
        buffer_puts(&text, "<no data>");
    else if (object->length > LONGEST_STRING)
        buffer_printf(&text, "... <%" PRIu32 " characters more>", object->length - LONGEST_STRING);
    session_print(shell, "%*sString:      %s", indent, "", buffer_text(&text));
}

static void print_object(struct shell *shell, const struct clr_object *object, bool with_fields, int indent)
{
    if (object->type->is_free) {
        session_print(shell, "%*sFree Object", indent, "");
        session_print(shell, "%*sSize:        %" PRIu64 "(0x%" PRIx64 ") bytes", indent, "", object->size,
                      object->size);
        return;
    }
    print_heading(shell, object->type, object->size, indent);
    struct clr_array array;
    if (object->type->is_array && clr_array_of(shell->clr, object, &array)) {
        print_shape(shell, object, &array, indent);
        print_content(shell, object, &array, indent);
    }
    if (object->type->is_string)
        print_string(shell, object, indent);
    if (with_fields) {
        session_print(shell, "%*sFields:", indent, "");
        fields_print(shell, (struct fields_place){object->type, object->address + OBJECT_DATA, true}, indent, true);
    }
}

static void print_struct(struct shell *shell, const struct clr_type *type, uint64_t address, bool with_fields,
                         int indent)
{
    print_heading(shell, type, type->base_size, indent);
    if (with_fields) {
        session_print(shell, "%*sFields:", indent, "");
        fields_print(shell, (struct fields_place){type, address}, indent, true);
    }
}

struct referrer {
    struct shell *shell;
    const struct clr_object *object;
};

static bool print_reference(void *context, uint64_t offset)
{
    const struct referrer *from = context;
    struct clr *clr = from->shell->clr;
    uint64_t address = clr_read_word(clr, from->object->address + offset);
    if (!address)
        return session_goes_on(from->shell);
    SCOPED(buffer) struct buffer name = {0};
    struct clr_object to;
    clr_put_slot_name(clr, from->object, offset, &name);
    session_print(from->shell, "%-24s %8" PRIx64 " " POINTER " %s", buffer_text(&name), offset, address,
                  clr_object_at(clr, address, &to) ? to.type->name : "<no data>");
    return session_goes_on(from->shell);
}

struct object_args {
    struct sos_number address, method_table, start, length;
    bool no_fields, details, references;
};

#define FIELD(name) offsetof(struct object_args, name)

static struct error *run_dumpobj(struct shell *shell, const void *arguments)
{
    const struct object_args *args = arguments;
    struct clr_object object;
    TRY(session_object(shell, args->address.value, &object));
    print_object(shell, &object, !args->no_fields, 0);
    if (args->references) {
        session_print(shell, "GC Refs:");
        session_print(shell, "%-24s %8s %-16s Type", "Field", "Offset", "Object");
        clr_each_slot(shell->clr, &object, print_reference, &(struct referrer){shell, &object});
    }
    return NULL;
}

const struct sos_command sos_dumpobj = {
    .names = "dumpobj do",
    .summary = "show an object's fields",
    .options =
        (const struct sos_option[]){
            {"ADDRESS", SOS_ADDRESS, FIELD(address)},
            {"-nofields", SOS_FLAG, FIELD(no_fields), NULL, "only its type and size, and a string's text"},
            {"-refs", SOS_FLAG, FIELD(references), NULL, "add the objects that it refers to"},
            {0},
        },
    .details = "Follow a reference with: do VALUE. Look into a struct with: dumpvc MT VALUE\n",
    .args_size = sizeof(struct object_args),
    .run = run_dumpobj,
};

static struct error *run_dumpvc(struct shell *shell, const void *arguments)
{
    const struct object_args *args = arguments;
    const struct clr_type *type = clr_type_at(shell->clr, args->method_table.value);
    if (!type)
        return error_hint(error_create(ERROR_INPUT, "%" PRIx64 " is not a method table", args->method_table.value),
                          "take it from the field's row in: dumpobj");
    print_struct(shell, type, args->address.value, true, 0);
    return NULL;
}

const struct sos_command sos_dumpvc = {
    .names = "dumpvc",
    .summary = "show a struct's fields",
    .options = (const struct sos_option[]){{"MT", SOS_ADDRESS, FIELD(method_table)},
                                           {"ADDRESS", SOS_ADDRESS, FIELD(address)},
                                           {0}},
    .args_size = sizeof(struct object_args),
    .run = run_dumpvc,
};

// The last index runs fastest.
static void put_indexes(struct clr *clr, const struct clr_array *array, uint32_t position, struct buffer *out)
{
    uint32_t rank = array->bounds ? MIN_OF(array->rank, MOST_RANK) : 0;
    int32_t bounds[2 * MOST_RANK];
    int64_t indexes[MOST_RANK];
    if (!rank || !clr_read(clr, array->bounds, bounds, 2 * sizeof *bounds * rank)) {
        buffer_printf(out, "[%" PRIu32 "]", position);
        return;
    }
    for (uint32_t i = rank; i-- > 0;) {
        uint32_t length = MAX_OF((uint32_t)bounds[i], 1);
        indexes[i] = (int64_t)bounds[rank + i] + position % length;
        position /= length;
    }
    for (uint32_t i = 0; i < rank; i++)
        buffer_printf(out, "[%" PRId64 "]", indexes[i]);
}

// SOS gives only the address of a number, and the value is added behind it.
static void print_element(struct shell *shell, const struct object_args *args, const struct clr_array *array,
                          uint64_t address, struct buffer *line)
{
    bool is_reference = array->element == ELEMENT_CLASS, is_struct = array->element == ELEMENT_STRUCT;
    address = is_reference ? clr_read_word(shell->clr, address) : address;
    if (address)
        buffer_printf(line, " " POINTER, address);
    else
        buffer_puts(line, " null");
    if (!is_reference && !is_struct) {
        buffer_put_char(line, ' ');
        fields_put_value(shell->clr, address, array->element, line);
    }
    session_print(shell, "%s", buffer_text(line));

    struct clr_object object;
    const struct clr_type *type = args->details && is_struct ? clr_type_at(shell->clr, array->element_type) : NULL;
    if (type)
        print_struct(shell, type, address, !args->no_fields, DETAIL_INDENT);
    else if (args->details && is_reference && clr_object_at(shell->clr, address, &object))
        print_object(shell, &object, !args->no_fields, DETAIL_INDENT);
}

static struct error *run_dumparray(struct shell *shell, const void *arguments)
{
    const struct object_args *args = arguments;
    struct clr_object object;
    struct clr_array array;
    TRY(session_object(shell, args->address.value, &object));
    if (!object.type->is_array || !clr_array_of(shell->clr, &object, &array))
        return error_hint(
            error_create(ERROR_INPUT, "%" PRIx64 " is a %s, not an array", object.address, object.type->name),
            "see its fields with: dumpobj %" PRIx64, object.address);
    if (args->start.value && args->start.value >= object.length)
        return error_create(ERROR_INPUT, "-start is beyond the array's %" PRIu32 " elements", object.length);
    print_heading(shell, object.type, object.size, 0);
    print_shape(shell, &object, &array, 0);
    session_print(shell, "Element Methodtable: " POINTER, array.element_type);

    uint64_t count = MIN_OF(object.length - args->start.value, args->length.is_given ? args->length.value : UINT64_MAX);
    SCOPED(buffer) struct buffer line = {0};
    for (uint64_t i = args->start.value; i < args->start.value + count && session_goes_on(shell); i++) {
        line.size = 0;
        put_indexes(shell->clr, &array, (uint32_t)i, &line);
        print_element(shell, args, &array, array.data + i * object.type->component_size, &line);
    }
    return NULL;
}

const struct sos_command sos_dumparray = {
    .names = "dumparray da",
    .summary = "show an array's elements",
    .options =
        (const struct sos_option[]){
            {"ADDRESS", SOS_ADDRESS, FIELD(address)},
            {"-start", SOS_NUMBER, FIELD(start), "N", "from this element"},
            {"-length", SOS_NUMBER, FIELD(length), "N", "only so many"},
            {"-details", SOS_FLAG, FIELD(details), NULL, "show each as dumpobj or dumpvc does"},
            {"-nofields", SOS_FLAG, FIELD(no_fields), NULL, "with -details, leave out the fields"},
            {0},
        },
    .args_size = sizeof(struct object_args),
    .run = run_dumparray,
};
