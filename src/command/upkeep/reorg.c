/* REORG TABLE ... APPLY (PURGE): rewrites the files that still hold deleted rows or dropped
 * columns, so that VACUUM can take those off the disk. */
#include "base/parallel.h"
#include "base/uri.h"
#include "command/commands.h"
#include "command/upkeep/rewrite.h"
#include "command/upkeep/stored_fields.h"
#include "engine/data_file.h"
#include "parquet/reader.h"
#include "protocol/property.h"

/* The table's columns, and those in which files keep row ids. */
static field_list stored_fields(arena *mem, const write_target *table) {
    static const table_property HIDDEN[] = {PROPERTY_ROW_ID_COLUMN,
                                            PROPERTY_ROW_COMMIT_VERSION_COLUMN};
    field_list fields = schema_copy(mem, table->schema)->fields;
    for (size_t i = 0; i < COUNT_OF(HIDDEN); i++) {
        str name = property_text(table->metadata, HIDDEN[i]);
        if (name.ptr)
            VEC_PUSH(mem, &fields,
                     (schema_field){.physical_name = name, .type = type_new(mem, TYPE_LONG)});
    }
    return fields;
}

typedef struct {
    const rewrite *r;
    field_list fields;
    file_set candidates;
    bool *needs_purge; /* for each of the table's files */
} survey;

static silt_status survey_file(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const survey *s = context;
    const rewrite *r = s->r;
    const command *c = r->writing.command;
    size_t index = s->candidates.items[item];
    arena *mem = arena_new();
    str location = location_resolve(mem, r->table.location, file_list_path(r->files, index));
    parquet_file *file;
    field_list stored;
    silt_status status = data_file_open(c->engine, c->files, location,
                                        file_list_size(r->files, index), mem, &file, err);
    if (status == SILT_OK) status = parquet_known_fields(file, mem, &stored, err);
    if (status == SILT_OK)
        s->needs_purge[index] = !stored_fields_match(ANY_TYPES, &stored, &s->fields);
    arena_free(mem);
    return status;
}

static silt_status survey_files(survey *s, arena *mem, silt_error *err) {
    const rewrite *r = s->r;
    s->needs_purge = NEW_ARRAY(mem, bool, file_list_count(r->files));
    /* Only a table with column mapping can drop a column. */
    bool is_mapped = r->writing.target.schema->mapping != MAPPING_NONE;
    for (size_t p = 0; p < r->partitions.count; p++) {
        for (size_t i = 0; i < r->partitions.items[p].count; i++) {
            size_t index = r->partitions.items[p].items[i];
            if (file_list_vector(r->files, index)) s->needs_purge[index] = true;
            else if (is_mapped) VEC_PUSH(mem, &s->candidates, index);
        }
    }
    size_t workers = data_file_opens_at_once(r->table.location);
    return parallel_for(s->candidates.count, workers, survey_file, s, err);
}

silt_status command_reorg(command *c, const sql_statement *statement, silt_error *err) {
    rewrite r;
    TRY(rewrite_begin(c, statement, "REORG", &r, err));
    str_pairs_set(c->mem, &r.writing.change.parameters, STR("applyPurge"), STR("true"));
    survey s = {.r = &r, .fields = stored_fields(c->mem, &r.writing.target)};
    TRY(survey_files(&s, c->mem, err));
    for (size_t p = 0; p < r.partitions.count; p++) {
        const file_set *all = &r.partitions.items[p];
        file_set chosen = {0};
        for (size_t i = 0; i < all->count; i++)
            if (s.needs_purge[all->items[i]]) VEC_PUSH(c->mem, &chosen, all->items[i]);
        rewrite_pack(&r, chosen, true);
    }
    return rewrite_all(&r, err);
}
