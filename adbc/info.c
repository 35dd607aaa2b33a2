/* GetInfo: the names and versions of the driver. */
#include "adbc/metadata.h"
#include "adbc/stream.h"

#define MUST NANOARROW_RETURN_NOT_OK

typedef enum { TEXT, FLAG, NUMBER, BITMASK, TEXT_LIST, NUMBER_MAP, MEMBER_COUNT } member;

typedef struct {
    uint32_t code;
    member kind;
    const char *text;
    int64_t number;
} fact;

static const fact facts[] = {
    {ADBC_INFO_VENDOR_NAME, TEXT, .text = "silt"},
    {ADBC_INFO_VENDOR_VERSION, TEXT, .text = SILT_VERSION},
    {ADBC_INFO_VENDOR_SQL, FLAG, .number = true},
    {ADBC_INFO_VENDOR_SUBSTRAIT, FLAG, .number = false},
    {ADBC_INFO_DRIVER_NAME, TEXT, .text = "ADBC silt Driver"},
    {ADBC_INFO_DRIVER_VERSION, TEXT, .text = SILT_VERSION},
    {ADBC_INFO_DRIVER_ARROW_VERSION, TEXT, .text = "nanoarrow " NANOARROW_VERSION},
    {ADBC_INFO_DRIVER_ADBC_VERSION, NUMBER, .number = ADBC_VERSION_1_1_0},
};
enum { FACT_COUNT = sizeof facts / sizeof *facts };

static int define(struct ArrowSchema *field, const char *name, enum ArrowType type) {
    MUST(ArrowSchemaSetType(field, type));
    return ArrowSchemaSetName(field, name);
}

static int define_schema(struct ArrowSchema *schema) {
    ArrowSchemaInit(schema);
    MUST(ArrowSchemaSetTypeStruct(schema, 2));
    MUST(define(schema->children[0], "info_name", NANOARROW_TYPE_UINT32));
    schema->children[0]->flags &= ~ARROW_FLAG_NULLABLE;
    MUST(ArrowSchemaSetTypeUnion(schema->children[1], NANOARROW_TYPE_DENSE_UNION, MEMBER_COUNT));
    MUST(ArrowSchemaSetName(schema->children[1], "info_value"));

    struct ArrowSchema **members = schema->children[1]->children;
    MUST(define(members[TEXT], "string_value", NANOARROW_TYPE_STRING));
    MUST(define(members[FLAG], "bool_value", NANOARROW_TYPE_BOOL));
    MUST(define(members[NUMBER], "int64_value", NANOARROW_TYPE_INT64));
    MUST(define(members[BITMASK], "int32_bitmask", NANOARROW_TYPE_INT32));
    MUST(define(members[TEXT_LIST], "string_list", NANOARROW_TYPE_LIST));
    MUST(ArrowSchemaSetType(members[TEXT_LIST]->children[0], NANOARROW_TYPE_STRING));
    MUST(define(members[NUMBER_MAP], "int32_to_int32_list_map", NANOARROW_TYPE_MAP));
    struct ArrowSchema **entry = members[NUMBER_MAP]->children[0]->children;
    MUST(ArrowSchemaSetType(entry[0], NANOARROW_TYPE_INT32));
    MUST(ArrowSchemaSetType(entry[1], NANOARROW_TYPE_LIST));
    return ArrowSchemaSetType(entry[1]->children[0], NANOARROW_TYPE_INT32);
}

static int append(struct ArrowArray *array, const fact *one) {
    struct ArrowArray *value = array->children[1]->children[one->kind];
    MUST(ArrowArrayAppendUInt(array->children[0], one->code));
    MUST(one->text ? ArrowArrayAppendString(value, ArrowCharView(one->text))
                   : ArrowArrayAppendInt(value, one->number));
    MUST(ArrowArrayFinishUnionElement(array->children[1], (int8_t)one->kind));
    return ArrowArrayFinishElement(array);
}

static int build(const uint32_t *codes, size_t count, struct ArrowSchema *schema,
                 struct ArrowArray *array, struct ArrowArrayStream *out) {
    MUST(define_schema(schema));
    MUST(ArrowArrayInitFromSchema(array, schema, NULL));
    MUST(ArrowArrayStartAppending(array));
    for (size_t i = 0; i < (codes ? count : FACT_COUNT); i++)
        for (size_t k = 0; k < FACT_COUNT; k++)
            if (codes ? facts[k].code == codes[i] : k == i) MUST(append(array, &facts[k]));
    MUST(ArrowArrayFinishBuildingDefault(array, NULL));
    MUST(ArrowBasicArrayStreamInit(out, schema, 1));
    ArrowBasicArrayStreamSetArray(out, 0, array);
    return 0;
}

static AdbcStatusCode get_info(struct AdbcConnection *handle, const uint32_t *codes, size_t count,
                               struct ArrowArrayStream *out, struct AdbcError *error) {
    (void)handle;
    struct ArrowSchema schema = {0};
    struct ArrowArray array = {0};
    if (build(codes, count, &schema, &array, out) == 0) return ADBC_STATUS_OK;
    if (array.release) array.release(&array);
    if (schema.release) schema.release(&schema);
    return adbc_no_memory(error);
}

void adbc_install_info(struct AdbcDriver *driver) {
    driver->ConnectionGetInfo = get_info;
}
