/* Hashes. */
#include "sql/spark/functions/function.h"

/* A hash goes by the width of a type, so each is spelled out. NULL changes none. */
static silt_status spell_types(spark_call *c) {
    TRY(spark_check_order(c));
    for (size_t i = 0; i < c->count; i++) {
        const data_type *type = c->args[i].type;
        if (type_has_interval(type)) return spark_refuse_types(c);
        if (type->kind == TYPE_VOID) type = spark_type(TYPE_INTEGER);
        if (!type_contains(type, TYPE_VOID))
            c->args[i] = SPARK_FILL(c->scope, type, "CAST($1 AS $T)", c->args[i]);
    }
    return SILT_OK;
}

static const spark_function rows[] = {
    {"hash", "*+", "i", "silt_spark_hash($*)", spell_types, .traits = SPARK_NEVER_NULL},
    {"xxhash64", "*+", "l", "silt_spark_xxhash64($*)", spell_types, .traits = SPARK_NEVER_NULL},
    {"md5", "b", "s", "md5($1)"},
    {"sha1 sha", "b", "s", "sha1($1)"},
    {"sha2", "bi", "s", "CASE WHEN $2 IN (0, 256) THEN sha256($1) ELSE @sha2($*) END"},
    {"crc32", "b", "l", "@crc32($1)"},
    {"uuid", "", "s", "CAST(uuid() AS VARCHAR)", .traits = SPARK_VOLATILE | SPARK_NEVER_NULL},
};
SPARK_FAMILY(spark_hashes, rows);
