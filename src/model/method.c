#include "model/method.h"

void method_table_deinit(struct method_table *table)
{
    interner_deinit(&table->packed);
    array_deinit(&table->methods);
    buffer_deinit(&table->scratch);
}

uint32_t method_table_add(struct method_table *table, struct method method)
{
    const char **parts[] = {&method.module, &method.type, &method.name, &method.signature};
    table->scratch.size = 0;
    buffer_put_u8(&table->scratch, (uint8_t)method.kind);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_put(&table->scratch, *parts[i], strlen(*parts[i]) + 1);

    uint32_t id = interner_add(&table->packed, table->scratch.data, table->scratch.size);
    if (id == method_table_limit(table)) {
        const char *stored = interner_text(&table->packed, id) + 1;
        for (size_t i = 0; i < COUNT_OF(parts); stored += strlen(stored) + 1)
            *parts[i++] = stored;
        *array_push(&table->methods) = method;
    }
    return id;
}

const char *method_parameters(struct method method)
{
    return method.signature + strcspn(method.signature, "(");
}

void method_put_raw_name(struct method method, struct buffer *out)
{
    buffer_printf(out, "%s%s%s%s", method.type, *method.type ? "." : "", method.name, method_parameters(method));
}

void method_put_exported_name(struct method method, struct buffer *out)
{
    if (method.kind == METHOD_UNNAMED) {
        buffer_puts(out, "?!?");
        return;
    }
    if (method.kind != METHOD_MARKER && method.kind != METHOD_PLAIN)
        buffer_printf(out, "%s!", *method.module ? method.module : "ManagedModule");
    method_put_raw_name(method, out);
}
