#include "analysis/running.h"

#include "base/buffer.h"
#include "base/interner.h"

static uint32_t intern_key(struct interner *keys, const struct table *table, size_t row)
{
    SCOPED(buffer) struct buffer key = {0};
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].role == ROLE_KEY && table_row(table, row)[i].kind == VALUE_TEXT)
            buffer_printf(&key, "%s\n", table_row(table, row)[i].text);
    return interner_add(keys, key.data, key.size);
}

void running_add_columns(struct table *wall, const struct table *cpu)
{
    static const struct column columns[] = {{"running", "Running", UNIT_MS, ROLE_ADDITIVE},
                                            {"waiting", "Waiting", UNIT_MS, ROLE_ADDITIVE}};
    SCOPED(interner) struct interner keys = {0};
    AUTO_ARRAY ARRAY(double) cpu_ms = {0}; // by key
    for (size_t row = 0; row < cpu->row_count; row++) {
        uint32_t key = intern_key(&keys, cpu, row);
        *array_at(&cpu_ms, key) = table_number(cpu, row, "total");
    }
    AUTO_FREE struct value *cells = xcalloc(COUNT_OF(columns) * wall->row_count + 1, sizeof *cells);
    for (size_t row = 0; row < wall->row_count; row++) {
        uint32_t key = intern_key(&keys, wall, row);
        double total_ms = table_number(wall, row, "total"), sampled_ms = *array_at(&cpu_ms, key);
        double running_ms = MIN_OF(sampled_ms, total_ms); // two samplers never quite agree
        cells[2 * row] = value_number(running_ms);
        cells[2 * row + 1] = value_number(total_ms - running_ms);
    }
    table_insert_columns(wall, (size_t)table_find_column(wall, "total") + 1, columns, COUNT_OF(columns), cells);
}
