/* Writing a Parquet checkpoint. A table function streams the actions as the JSON lines of a commit,
 * and DuckDB turns each into a row of the checkpoint's schema. */
#include "engine/checkpoint_parsed.h"
#include "engine/checkpoint_seam.h"
#include "engine/function.h"
#include "sql/quote.h"

#define LINES_FUNCTION "silt_checkpoint_lines"

/* The schema in from_json's form, with ' for " to keep it legible. */
#define PAIRS "'MAP(VARCHAR, VARCHAR)'"
#define FILE_MEMBERS                                                                               \
    "'deletionVector':{'storageType':'VARCHAR','pathOrInlineDv':'VARCHAR','offset':'INTEGER',"     \
    "'sizeInBytes':'INTEGER','cardinality':'BIGINT'},"                                             \
    "'baseRowId':'BIGINT','defaultRowCommitVersion':'BIGINT'"

static const char add_members[] =
    "'path':'VARCHAR','partitionValues':" PAIRS ",'size':'BIGINT','modificationTime':'BIGINT',"
    "'dataChange':'BOOLEAN','tags':" PAIRS "," FILE_MEMBERS ",'clusteringProvider':'VARCHAR'";
static const char remove_column[] =
    ",'remove':{'path':'VARCHAR','deletionTimestamp':'BIGINT','dataChange':'BOOLEAN',"
    "'extendedFileMetadata':'BOOLEAN','partitionValues':" PAIRS ",'size':'BIGINT'," FILE_MEMBERS
    "}";
static const char other_columns[] =
    ",'metaData':{'id':'VARCHAR','name':'VARCHAR','description':'VARCHAR',"
    "'format':{'provider':'VARCHAR','options':" PAIRS "},'schemaString':'VARCHAR',"
    "'partitionColumns':['VARCHAR'],'configuration':" PAIRS ",'createdTime':'BIGINT'}"
    ",'protocol':{'minReaderVersion':'INTEGER','minWriterVersion':'INTEGER',"
    "'readerFeatures':['VARCHAR'],'writerFeatures':['VARCHAR']}"
    ",'txn':{'appId':'VARCHAR','version':'BIGINT','lastUpdated':'BIGINT'}"
    ",'domainMetadata':{'domain':'VARCHAR','configuration':'VARCHAR','removed':'BOOLEAN'}";
static const char v2_columns[] =
    ",'checkpointMetadata':{'version':'BIGINT','tags':" PAIRS "}"
    ",'sidecar':{'path':'VARCHAR','sizeInBytes':'BIGINT','modificationTime':'BIGINT','tags':" PAIRS
    "}";

static void add_structure(strbuf *out, const char *text) {
    for (; *text; text++) strbuf_char(out, *text == '\'' ? (char)'"' : *text);
}

static str row_structure(const checkpoint_rows *rows, arena *mem) {
    strbuf out = {.mem = mem};
    add_structure(&out, "{'add':{");
    add_structure(&out, add_members);
    if (rows->stats_as_json) add_structure(&out, ",'stats':'VARCHAR'");
    if (rows->stats_as_struct) checkpoint_parsed_structure(&out, rows->schema);
    strbuf_char(&out, '}');
    add_structure(&out, remove_column);
    if (rows->has_others) add_structure(&out, other_columns);
    if (rows->is_v2) add_structure(&out, v2_columns);
    strbuf_char(&out, '}');
    return strbuf_str(&out);
}

static silt_status write_line(const checkpoint_rows *rows, size_t index, strbuf *out,
                              silt_error *err) {
    action entry = rows->row(rows->context, index, out->mem);
    file_extras extras;
    if (entry.kind == ACTION_ADD && rows->stats_as_struct) {
        strbuf members = {.mem = out->mem};
        TRY(checkpoint_parsed_values(&members, rows->schema, &entry.add, err));
        extras = entry.add.extras ? *entry.add.extras : (file_extras){0};
        extras.unknown = str_skip(strbuf_str(&members), strlen(","));
        entry.add.extras = &extras;
    }
    action_write(out, &entry);
    return SILT_OK;
}

static silt_status fill_chunk(checkpoint_seam *seam, duckdb_data_chunk chunk, arena *scratch,
                              silt_error *err) {
    TRY(monitor_check(seam->engine->watch, err));
    duckdb_vector lines = duckdb_data_chunk_get_vector(chunk, 0);
    strbuf line = {.mem = scratch};
    size_t count = 0;
    for (size_t most = duckdb_vector_size(); count < most && seam->next_row < seam->rows->count;
         count++) {
        line.len = 0;
        TRY(write_line(seam->rows, seam->next_row++, &line, err));
        duckdb_vector_assign_string_element_len(lines, count, line.ptr, line.len);
    }
    duckdb_data_chunk_set_size(chunk, count);
    return SILT_OK;
}

static void produce_lines(duckdb_function_info info, duckdb_data_chunk chunk) {
    checkpoint_seam *seam = duckdb_function_get_extra_info(info);
    arena *scratch = arena_new();
    silt_error err;
    silt_status status = fill_chunk(seam, chunk, scratch, &err);
    arena_free(scratch);
    if (status == SILT_OK) return;
    duck_remember_failure(seam->engine, status, &err);
    duckdb_function_set_error(info, err.message);
}

static void bind_lines(duckdb_bind_info info) {
    const checkpoint_seam *seam = duckdb_bind_get_extra_info(info);
    duck_bind_column(info, "line", DUCKDB_TYPE_VARCHAR);
    if (!seam->rows) duckdb_bind_set_error(info, LINES_FUNCTION " is for silt's own use");
}

static void start_lines(duckdb_init_info info) {
    duckdb_init_set_max_threads(info, 1);
}

static silt_status register_lines(checkpoint_seam *seam, silt_error *err) {
    static const duck_table_function lines = {LINES_FUNCTION, .bind = bind_lines,
                                              .init = start_lines, .produce = produce_lines};
    if (seam->can_write) return SILT_OK;
    TRY(duck_register_table((function_home){seam->connection, seam}, &lines, err));
    seam->can_write = true;
    return SILT_OK;
}

silt_status checkpoint_parquet_write(log_parquet *p, str path, const checkpoint_rows *rows,
                                     silt_error *err) {
    checkpoint_seam *seam = (checkpoint_seam *)p;
    TRY(checkpoint_connect(seam, err));
    TRY(register_lines(seam, err));
    arena *mem = arena_new();
    str sql = str_format(
        mem,
        "COPY (SELECT entry.* FROM (SELECT from_json(line, %s) AS entry FROM " LINES_FUNCTION
        "())) TO %s (FORMAT parquet, USE_TMP_FILE false, WRITE_BLOOM_FILTER false)",
        sql_text(mem, row_structure(rows, mem)), sql_text(mem, path));
    seam->rows = rows;
    seam->next_row = 0;
    duckdb_result *result;
    silt_status status = duck_query(seam->engine, seam->connection, sql, mem, &result, err);
    seam->rows = NULL;
    arena_free(mem);
    return status;
}
