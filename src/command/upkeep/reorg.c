/* REORG TABLE ... APPLY (PURGE): rewrites the files that still hold deleted rows or dropped
 * columns, so that VACUUM can take those off the disk. */
#include "base/uri.h"
#include "command/commands.h"
#include "command/upkeep/rewrite.h"
#include "protocol/property.h"
#include "sql/quote.h"

/* A Parquet file's schema: its nodes depth first, each with its name and number of children. */
typedef struct {
    engine_rows nodes;
    size_t next;
} file_schema;

static str next_name(const file_schema *file) {
    return file->next < file->nodes.row_count ? engine_cell(&file->nodes, file->next, 0) : STR_NULL;
}

/* Steps into the next node, and gives its number of children. */
static int64_t enter(file_schema *file) {
    int64_t children = 0;
    if (file->next >= file->nodes.row_count) return -1;
    return str_to_int64(engine_cell(&file->nodes, file->next++, 1), &children) ? children : 0;
}

static bool holds_only(file_schema *file, const data_type *type);

static bool holds_only_fields(file_schema *file, const field_list *fields) {
    for (int64_t children = enter(file); children > 0; children--) {
        size_t at = 0;
        while (at < fields->count &&
               !str_eq_nocase(fields->items[at].physical_name, next_name(file)))
            at++;
        if (at == fields->count || !holds_only(file, fields->items[at].type)) return false;
    }
    return true;
}

/* Whether all of the next node belongs to `type`. An unusual layout gives false, which costs no
 * more than a rewrite. */
static bool holds_only(file_schema *file, const data_type *type) {
    if (type->kind == TYPE_STRUCT) return holds_only_fields(file, &type->fields);
    if (type->element)
        return enter(file) == 1 && enter(file) == (type->key ? 2 : 1) &&
               (!type->key || holds_only(file, type->key)) && holds_only(file, type->element);
    for (int64_t left = 1; left > 0; left--) {
        int64_t children = enter(file);
        if (children < 0) return false;
        left += children;
    }
    return true;
}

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

static silt_status needs_purge(const rewrite *r, size_t index, const field_list *fields,
                               arena *scratch, bool *out, silt_error *err) {
    *out = file_list_vector(r->files, index) != NULL;
    /* Only a table with column mapping can drop a column. */
    if (*out || r->writing.target.schema->mapping == MAPPING_NONE) return SILT_OK;
    engine *e = r->writing.command->engine;
    str location = location_resolve(scratch, r->table.location, file_list_path(r->files, index));
    TRY(engine_reach(e, location, err));
    file_schema file = {0};
    TRY(engine_query(e,
                     str_format(scratch, "SELECT name, num_children FROM parquet_schema(%s)",
                                sql_text(scratch, engine_file_path(e, scratch, location, true))),
                     scratch, &file.nodes, err));
    *out = !holds_only_fields(&file, fields);
    return SILT_OK;
}

silt_status command_reorg(command *c, const sql_statement *statement, silt_error *err) {
    rewrite r;
    TRY(rewrite_begin(c, statement, "REORG", &r, err));
    str_pairs_set(c->mem, &r.writing.change.parameters, STR("applyPurge"), STR("true"));
    field_list fields = stored_fields(c->mem, &r.writing.target);
    arena *scratch = arena_child(c->mem);
    for (size_t p = 0; p < r.partitions.count; p++) {
        const file_set *all = &r.partitions.items[p];
        file_set chosen = {0};
        for (size_t i = 0; i < all->count; i++) {
            bool needed = false;
            arena_reset(scratch);
            TRY(needs_purge(&r, all->items[i], &fields, scratch, &needed, err));
            if (needed) VEC_PUSH(c->mem, &chosen, all->items[i]);
        }
        rewrite_pack(&r, chosen, true);
    }
    return rewrite_all(&r, err);
}
