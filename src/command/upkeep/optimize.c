/* OPTIMIZE: chooses the files to compact, to Z-order or to cluster. */
#include "base/map.h"
#include "base/random.h"
#include "command/commands.h"
#include "command/upkeep/rewrite.h"
#include "protocol/stats.h"

/* Spark's marks. Files that were clustered together are a cube, and share an id. */
#define CLUSTERING_PROVIDER "liquid"
#define CUBE_ID "ZCUBE_ID"
#define CUBE_COLUMNS "ZCUBE_ZORDER_BY"
#define CUBE_CURVE "ZCUBE_ZORDER_CURVE"
/* One sort takes no more than this, which bounds the disk that it spills to. */
#define MOST_CUBE_BYTES (INT64_C(100) << 30)

/* As a JSON list. */
static str column_names(arena *mem, const column_list *columns) {
    str_list names = {0};
    for (size_t i = 0; i < columns->count; i++)
        VEC_PUSH(mem, &names, str_join(mem, columns->items[i].names, columns->items[i].depth, "."));
    strbuf json = {.mem = mem};
    json_quote_list(&json, names.items, names.count);
    return strbuf_str(&json);
}

static void compact(rewrite *r) {
    arena *mem = r->writing.command->mem;
    for (size_t p = 0; p < r->partitions.count; p++) {
        const file_set *all = &r->partitions.items[p];
        file_set chosen = {0};
        for (size_t i = 0; i < all->count; i++)
            if (file_list_size(r->files, all->items[i]) < r->file_bytes ||
                rewrite_deleted_share(r, all->items[i]) > MANY_DELETED_ROWS)
                VEC_PUSH(mem, &chosen, all->items[i]);
        rewrite_pack(r, chosen, false);
    }
}

/* ZORDER BY. */

static bool has_bounds(const column_list *indexed, const column_ref *column) {
    for (size_t i = 0; i < indexed->count; i++)
        if (indexed->items[i].type == column->type) return stats_has_bounds(column->type);
    return false;
}

static silt_status zorder_columns(const rewrite *r, const sql_paths *paths, column_list *out,
                                  silt_error *err) {
    arena *mem = r->writing.command->mem;
    const write_target *table = &r->writing.target;
    column_list indexed = stats_columns(mem, table->schema, table->metadata, NULL);
    for (size_t i = 0; i < paths->count; i++) {
        const str_list *path = &paths->items[i];
        const char *name = str_join(mem, path->items, path->count, ".").ptr;
        column_ref column;
        if (!schema_find_column(mem, table->schema, path->items, path->count, &column))
            return error_set(err, SILT_INVALID, NULL, "table \"%.*s\" has no column \"%s\"",
                             STR_ARG(table->name), name);
        if (column.is_partition)
            return error_set(err, SILT_INVALID, "Leave it out: each file has one value of it.",
                             "cannot Z-order by \"%s\", which is a partition column", name);
        if (!has_bounds(&indexed, &column))
            return error_set(err, SILT_INVALID,
                             "Choose a number, text, date or timestamp that "
                             "delta.dataSkippingStatsColumns lists.",
                             "Z-ordering by \"%s\" would skip no file: the table keeps no minimum "
                             "and maximum statistics for it",
                             name);
        VEC_PUSH(mem, out, column);
    }
    return SILT_OK;
}

/* Liquid clustering. */

typedef struct {
    file_set files;
    int64_t bytes;
    bool current;      /* clustered by the columns that the table has now */
    bool many_deleted; /* in any of its files */
} cube;
typedef VEC(cube *) cube_list;

/* Files that another kind of clustering has marked are in neither list: the protocol says to leave
 * them alone. */
static void find_cubes(const rewrite *r, str columns, file_set *unclustered, cube_list *cubes) {
    arena *mem = r->writing.command->mem, *scratch = arena_child(mem);
    map by_id = {.mem = mem};
    for (size_t i = 0; i < file_list_count(r->files); i++) {
        arena_reset(scratch);
        const file_extras *extras = file_list_get(r->files, i, scratch).extras;
        if (!extras || !extras->clustering_provider.ptr) {
            VEC_PUSH(mem, unclustered, i);
            continue;
        }
        if (!str_is(extras->clustering_provider, CLUSTERING_PROVIDER)) continue;
        str id = str_pairs_get(&extras->tags, STR(CUBE_ID));
        cube *found = map_get(&by_id, id);
        if (!found) {
            found = NEW(mem, cube);
            found->current = str_eq(str_pairs_get(&extras->tags, STR(CUBE_COLUMNS)), columns);
            map_put(&by_id, str_copy(mem, id), found);
            VEC_PUSH(mem, cubes, found);
        }
        VEC_PUSH(mem, &found->files, i);
        found->bytes += file_list_size(r->files, i);
        found->many_deleted |= rewrite_deleted_share(r, i) > MANY_DELETED_ROWS;
    }
}

/* New files, and the cubes that have not filled one file yet; with `full`, all of them. */
static file_set files_to_cluster(const rewrite *r, bool full) {
    str columns = column_names(r->writing.command->mem, &r->writing.target.clustering);
    file_set chosen = {0};
    cube_list cubes = {0};
    find_cubes(r, columns, &chosen, &cubes);
    bool gains = chosen.count > 0;
    for (size_t i = 0; i < cubes.count; i++) {
        const cube *c = cubes.items[i];
        bool unfilled = c->files.count == 1 && c->bytes < r->file_bytes;
        if (!full && !(c->current && (unfilled || c->many_deleted))) continue;
        gains |= chosen.count > 0 || !c->current || c->many_deleted;
        for (size_t k = 0; k < c->files.count; k++)
            VEC_PUSH(r->writing.command->mem, &chosen, c->files.items[k]);
    }
    return gains ? chosen : (file_set){0};
}

static const file_extras *new_cube(arena *mem, const column_list *columns) {
    file_extras *extras = NEW(mem, file_extras);
    extras->clustering_provider = STR(CLUSTERING_PROVIDER);
    str_pairs_set(mem, &extras->tags, STR(CUBE_ID), uuid_new(mem));
    str_pairs_set(mem, &extras->tags, STR(CUBE_COLUMNS), column_names(mem, columns));
    str_pairs_set(mem, &extras->tags, STR(CUBE_CURVE), STR("hilbert"));
    return extras;
}

static silt_status cluster(rewrite *r, file_set chosen, silt_error *err) {
    arena *mem = r->writing.command->mem;
    if (r->writing.target.schema->partition_columns.count > 0)
        return error_set(err, SILT_CORRUPT, NULL,
                         "table \"%.*s\" is both clustered and partitioned",
                         STR_ARG(r->table.name));
    rewrite_order order = {.curve = CURVE_HILBERT, .columns = r->writing.target.clustering};
    for (size_t from = 0, to = 0; from < chosen.count; from = to) {
        for (double bytes = 0; to < chosen.count && bytes < (double)MOST_CUBE_BYTES; to++)
            bytes += (double)file_list_size(r->files, chosen.items[to]);
        order.extras = new_cube(mem, &order.columns);
        VEC_PUSH(mem, &r->tasks,
                 (rewrite_task){{.items = &chosen.items[from], .count = to - from}, order});
    }
    return SILT_OK;
}

static void describe(rewrite *r, const column_list *zorder_by, bool full, bool is_auto) {
    arena *mem = r->writing.command->mem;
    const column_list *clustering = &r->writing.target.clustering;
    str_pairs *parameters = &r->writing.change.parameters;
    str_pairs_set(mem, parameters, STR("zOrderBy"), column_names(mem, zorder_by));
    str_pairs_set(mem, parameters, STR("clusterBy"), column_names(mem, clustering));
    str_pairs_set(mem, parameters, STR("auto"), is_auto ? STR("true") : STR("false"));
    if (clustering->count > 0)
        str_pairs_set(mem, parameters, STR("isFull"), full ? STR("true") : STR("false"));
}

silt_status optimize_plan_auto(rewrite *r, size_t least_files, silt_error *err) {
    arena *mem = r->writing.command->mem;
    txn_change_list(mem, &r->writing.change, "predicate", NULL, 0);
    describe(r, &(column_list){0}, false, true);
    if (r->writing.target.clustering.count == 0) {
        for (size_t p = 0; p < r->partitions.count; p++)
            rewrite_pack(r, r->partitions.items[p], false);
        return SILT_OK;
    }
    file_set all = files_to_cluster(r, false), small = {0};
    for (size_t i = 0; i < all.count; i++)
        if (file_list_size(r->files, all.items[i]) < r->file_bytes / 2)
            VEC_PUSH(mem, &small, all.items[i]);
    return small.count >= least_files ? cluster(r, small, err) : SILT_OK;
}

static silt_status choose_tasks(rewrite *out, const sql_optimize *optimize, silt_error *err) {
    const column_list *clustering = &out->writing.target.clustering;
    if (clustering->count > 0 && optimize->zorder_by.count > 0)
        return error_set(
            err, SILT_INVALID,
            "Leave ZORDER BY out, or change the columns with ALTER TABLE ... CLUSTER BY.",
            "table \"%.*s\" is clustered, so it cannot be Z-ordered", STR_ARG(out->table.name));
    if (clustering->count == 0 && optimize->full)
        return error_set(
            err, SILT_INVALID, "Leave FULL out, or use ALTER TABLE ... CLUSTER BY.",
            "OPTIMIZE FULL is for clustered tables, and \"%.*s\" has no clustering columns",
            STR_ARG(out->table.name));
    rewrite_order zorder = {.curve = CURVE_Z};
    TRY(zorder_columns(out, &optimize->zorder_by, &zorder.columns, err));

    describe(out, &zorder.columns, optimize->full, false);
    if (clustering->count > 0) {
        TRY(cluster(out, files_to_cluster(out, optimize->full), err));
    } else if (zorder.columns.count > 0) {
        for (size_t i = 0; i < out->partitions.count; i++)
            VEC_PUSH(out->writing.command->mem, &out->tasks,
                     (rewrite_task){out->partitions.items[i], zorder});
    } else {
        compact(out);
    }
    return SILT_OK;
}

silt_status optimize_plan(command *c, const sql_statement *statement, rewrite *out,
                          silt_error *err) {
    TRY(rewrite_begin(c, statement, "OPTIMIZE", out, err));
    return choose_tasks(out, &statement->optimize, err);
}

silt_status optimize_plan_plain(command *c, rewrite *r, silt_error *err) {
    const sql_statement plain = {.target = {.parts = {r->table.name}, .part_count = 1}};
    TRY(rewrite_open(c, "OPTIMIZE", r, err));
    TRY(rewrite_select(r, &plain, err));
    return choose_tasks(r, &plain.optimize, err);
}

silt_status command_optimize(command *c, const sql_statement *statement, silt_error *err) {
    rewrite r;
    TRY(optimize_plan(c, statement, &r, err));
    r.may_land_in_part = true;
    return rewrite_all(&r, err);
}
