#include "adbc/parameters.h"

#include "adbc/stream.h"
#include "frontend/text_rows.h"

#include <stdio.h>

static bool is_integer(const char *type) {
    static const char *const types[] = {"TINYINT",  "SMALLINT",  "INTEGER", "BIGINT",
                                        "UTINYINT", "USMALLINT", "UINTEGER"};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(type, types[i]) == 0) return true;
    return false;
}

/* The text is kept with a NUL after it. Its address is not final until all have been kept. */
static bool keep_value(parameters *self, text_value value, silt_param *out) {
    if (!value.ptr) return true;
    *out = (silt_param){.kind = SILT_PARAM_TEXT, .size = value.len};
    return ArrowBufferAppend(&self->text, value.ptr, (int64_t)value.len) == 0 &&
           ArrowBufferAppendInt8(&self->text, 0) == 0;
}

static AdbcStatusCode keep_values(parameters *self, silt_result *result, struct AdbcError *error) {
    bool kept = true;
    for (size_t i = 0; i < self->width; i++)
        kept &= (self->types[i] = strdup(silt_result_column_type(result, i))) != NULL;
    text_rows rows;
    text_rows_open(&rows, result, SILT_VALUES_TEXT);
    for (size_t set = 0; kept && set < self->count && text_rows_next(&rows); set++)
        for (size_t i = 0; kept && i < self->width; i++)
            kept = keep_value(self, text_rows_get(&rows, i), &self->items[set * self->width + i]);
    silt_error failure;
    CHECK(adbc_outcome(text_rows_close(&rows, &failure), &failure, error));
    return kept ? ADBC_STATUS_OK : adbc_no_memory(error);
}

static void finish_column(parameters *self, size_t column, bool typed) {
    const char *type = self->types[column];
    bool integer = is_integer(type), bare = !typed && (integer || strcmp(type, "VARCHAR") == 0);
    for (size_t set = 0; set < self->count; set++) {
        silt_param *param = &self->items[set * self->width + column];
        param->name = self->names[column];
        param->type = bare || (!typed && param->kind == SILT_PARAM_NULL) ? NULL : type;
        if (!integer || param->kind == SILT_PARAM_NULL) continue;
        param->kind = SILT_PARAM_INT;
        param->integer = strtoll(param->data, NULL, 10);
    }
}

/* The columns may have any names, or none, so the session sees them numbered. */
static AdbcStatusCode make_room(parameters *self, batches *bound, bool by_name,
                                struct AdbcError *error) {
    self->items = calloc(self->count * self->width, sizeof *self->items);
    self->names = (char **)calloc(2 * self->width, sizeof *self->names);
    struct ArrowSchema numbered;
    if (!self->items || !self->names || ArrowSchemaDeepCopy(&bound->schema, &numbered) != 0)
        return adbc_no_memory(error);
    self->types = self->names + self->width;
    bool made = true;
    for (size_t i = 0; i < self->width; i++) {
        struct ArrowSchema *column = numbered.children[i];
        if (by_name) made &= (self->names[i] = strdup(column->name ? column->name : "")) != NULL;
        char number[32];
        snprintf(number, sizeof number, "$%zu", i + 1);
        made &= ArrowSchemaSetName(column, number) == 0;
    }
    bound->schema.release(&bound->schema);
    bound->schema = numbered;
    return made ? ADBC_STATUS_OK : adbc_no_memory(error);
}

static AdbcStatusCode read_values(connection *owner, batches *bound, parameters *self,
                                  struct AdbcError *error) {
    struct ArrowArrayStream numbered;
    CHECK(batches_finish(bound, &numbered, error));
    CHECK(connection_bind(owner, &numbered, error));
    silt_result *result = NULL;
    AdbcStatusCode status =
        connection_run(owner, SILT_DUCKDB_SQL "FROM " BOUND_ROWS, NULL, 0, &result, error);
    if (status == ADBC_STATUS_OK) status = keep_values(self, result, error);
    silt_result_free(result);
    connection_unbind(owner);
    CHECK(status);
    const char *text = (const char *)self->text.data;
    for (silt_param *it = self->items; it < self->items + self->count * self->width; it++) {
        if (it->kind == SILT_PARAM_NULL) continue;
        it->data = text;
        text += it->size + 1;
    }
    return ADBC_STATUS_OK;
}

static bool has_instants(const struct ArrowSchema *type) {
    bool found = strncmp(type->format, "ts", 2) == 0 && strlen(type->format) > strlen("tsu:");
    for (int64_t i = 0; i < type->n_children; i++) found |= has_instants(type->children[i]);
    return found || (type->dictionary && has_instants(type->dictionary));
}

/* DuckDB prints an offset without its seconds, which other zones once had. */
static AdbcStatusCode read_values_in_utc(connection *owner, batches *bound, parameters *self,
                                         struct AdbcError *error) {
    if (!has_instants(&bound->schema)) return read_values(owner, bound, self, error);
    char *zone = NULL;
    AdbcStatusCode status = connection_read_text(
        owner, SILT_DUCKDB_SQL "SELECT current_setting('TimeZone')", &zone, error);
    bool moves = status == ADBC_STATUS_OK && zone && strcmp(zone, "UTC") != 0;
    if (moves)
        status =
            connection_run(owner, SILT_DUCKDB_SQL "SET TimeZone = 'UTC'", NULL, 0, NULL, error);
    if (status == ADBC_STATUS_OK) status = read_values(owner, bound, self, error);
    if (moves) {
        const silt_param earlier = {SILT_PARAM_TEXT, .data = zone, .size = strlen(zone)};
        silt_error failure;
        silt_status back = silt_run(owner->session, SILT_DUCKDB_SQL "SET TimeZone = ?", &earlier, 1,
                                    NULL, &failure);
        if (status == ADBC_STATUS_OK) status = adbc_outcome(back, &failure, error);
    }
    free(zone);
    return status;
}

AdbcStatusCode parameters_read(connection *owner, struct ArrowArrayStream *bound, bool by_name,
                               bool same_types, parameters *out, struct AdbcError *error) {
    *out = (parameters){.count = 1};
    ArrowBufferInit(&out->text);
    if (!bound->release) return ADBC_STATUS_OK;
    batches all = {0};
    AdbcStatusCode status = batches_add(&all, bound, error);
    out->count = (size_t)all.rows;
    if (status == ADBC_STATUS_OK && all.rows > 0 && all.schema.n_children > 0) {
        out->width = (size_t)all.schema.n_children;
        status = make_room(out, &all, by_name, error);
        if (status == ADBC_STATUS_OK) status = read_values_in_utc(owner, &all, out, error);
    }
    batches_free(&all);
    CHECK(status);
    for (size_t i = 0; i < out->width; i++) finish_column(out, i, same_types && out->count > 1);
    return ADBC_STATUS_OK;
}

const silt_param *parameters_set(const parameters *self, size_t index) {
    return self->items ? &self->items[index * self->width] : NULL;
}

void parameters_free(parameters *self) {
    for (size_t i = 0; self->names && i < 2 * self->width; i++) free(self->names[i]);
    free((void *)self->names);
    free(self->items);
    ArrowBufferReset(&self->text);
}
