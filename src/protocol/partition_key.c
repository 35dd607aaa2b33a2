#include "protocol/partition_key.h"

#include "protocol/partition.h"

silt_status partition_key_of(arena *mem, const table_schema *schema, const str_pairs *values,
                             partition_key *out, silt_error *err) {
    strbuf key = {.mem = mem};
    out->condition = NULL;
    for (size_t i = 0; i < schema->partition_columns.count; i++) {
        column_ref column;
        scalar value;
        if (!schema_find_column(mem, schema, &schema->partition_columns.items[i], 1, &column))
            return error_set(err, SILT_CORRUPT, NULL, "a partition column is not in the schema");
        TRY(partition_parse(column.type, partition_text(values, column.physical_names[0]), &value,
                            err));
        json_quote(&key, scalar_format(mem, &value));
        out->condition =
            predicate_and(mem, out->condition,
                          value.is_null ? predicate_is_null(mem, &column, true)
                                        : predicate_compare(mem, &column, PREDICATE_EQ, value));
    }
    out->text = strbuf_str(&key);
    return SILT_OK;
}
