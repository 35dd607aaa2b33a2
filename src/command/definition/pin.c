#include "command/definition/pin.h"

#include "base/bounds.h"
#include "base/uri.h"
#include "command/bind.h"
#include "session/definitions.h"
#include "sql/definition.h"
#include "sql/quote.h"
#include "sql/references.h"
#include "sql/text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    command *c;
    schema_name home;
    catalog_kind kind;
    bool making;
    bool home_first; /* as DuckDB looks for a view's names; Spark goes by the session alone */
    int depth;
} pinning;

typedef VEC(str_pair) edits; /* a span of the text, and what takes its place */

static bool lies_in(str span, str text) {
    return (uintptr_t)span.ptr >= (uintptr_t)text.ptr &&
           (uintptr_t)span.ptr < (uintptr_t)text.ptr + text.len;
}

static int by_position(const void *a, const void *b) {
    const char *left = ((const str_pair *)a)->key.ptr, *right = ((const str_pair *)b)->key.ptr;
    return (left > right) - (left < right);
}

static str apply(arena *mem, str text, edits *changes) {
    if (!changes->count) return text;
    qsort(changes->items, changes->count, sizeof *changes->items, by_position);
    strbuf out = {.mem = mem};
    size_t done = 0;
    for (const str_pair *it = changes->items; it < changes->items + changes->count; it++) {
        size_t start = (size_t)(it->key.ptr - text.ptr);
        if (start < done) continue;
        strbuf_add(&out, str_slice(text, done, start));
        strbuf_add(&out, it->value);
        done = start + it->key.len;
    }
    strbuf_add(&out, str_skip(text, done));
    return strbuf_str(&out);
}

/* The last `count` parts of a full name. */
static str spelled(arena *mem, const schema_name *place, str name, size_t count) {
    const str parts[] = {place->database, place->schema, name};
    strbuf out = {.mem = mem};
    sql_quote_names(&out, parts + COUNT_OF(parts) - count, count);
    return strbuf_str(&out);
}

/* --- What a name stands for now --- */

static silt_status refuse_temporary(str what, silt_error *err) {
    return error_set(err, SILT_INVALID,
                     "Make it a Delta table or a PERSISTENT view or macro first, or leave it out.",
                     "it needs %.*s, which lasts only as long as this session", STR_ARG(what));
}

/* Of DuckDB's own objects, only one in a database file lasts. */
static silt_status check_lasts(command *c, const schema_name *place, str what, silt_error *err) {
    int64_t files = 0;
    if (!place->in)
        TRY(engine_query_int(c->engine,
                             str_format(c->mem,
                                        "SELECT count(path) FROM duckdb_databases() WHERE "
                                        "lower(database_name) = lower(%s)",
                                        sql_text(c->mem, place->database)),
                             &files, err));
    return files ? SILT_OK : refuse_temporary(what, err);
}

static silt_status is_stored(command *c, const schema_name *place, object_kind kind, str name,
                             bool *out, silt_error *err) {
    if (kind == OBJECT_FUNCTION) {
        str json;
        TRY(definitions_get(c->session, place, CATALOG_MACRO, name, &json, err));
        *out = json.ptr != NULL;
    } else if (kind == OBJECT_TABLE && place->in) {
        sql_table_ref full = {
            .parts = {place->database, place->schema, name}, .part_count = 3, .text = name};
        name_meaning meaning;
        TRY(names_lookup(c->session, &full, LOOKUP_READ, &meaning, err));
        *out = meaning.kind == NAME_DELTA || meaning.is_stored;
    }
    return SILT_OK;
}

silt_status pin_find_built_in(command *c, object_kind kind, str name, schema_name *out,
                              silt_error *err) {
    static const char *const schemas[] = {"main", "pg_catalog"};
    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        engine_name full = {STR("system"), str_from(schemas[i]), name};
        bool found;
        TRY(catalogs_holds(c->engine, full, kind, &found, err));
        if (!found) continue;
        *out = (schema_name){NULL, full.database, full.schema};
        break;
    }
    return SILT_OK;
}

/* Leaves `out->database` absent if there is no such thing, which binding will report. */
static silt_status locate(const pinning *p, const sql_table_ref *ref, object_kind kind,
                          schema_name *out, silt_error *err) {
    command *c = p->c;
    str name = ref->parts[ref->part_count - 1];
    schema_names places = {0};
    *out = (schema_name){0};
    if (names_places(c->session, ref, LOOKUP_READ, &places, err) != SILT_OK) return SILT_OK;
    if (ref->part_count == 1 && p->home_first) { /* after "temp" */
        VEC_PUSH(c->mem, &places, p->home);
        memmove(places.items + 2, places.items + 1, (places.count - 2) * sizeof *places.items);
        places.items[1] = p->home;
    } else if (ref->part_count == 2) {
        VEC_PUSH(c->mem, &places, names_place(c->session, p->home.database, ref->parts[0]));
    }
    if (ref->part_count == 1) TRY(pin_find_built_in(c, kind, name, out, err));
    bool may_be_stored = kind == OBJECT_TABLE || !out->database.ptr;
    for (const schema_name *it = places.items; it < places.items + places.count; it++) {
        bool found;
        TRY(catalogs_holds(c->engine, (engine_name){it->database, it->schema, name}, kind, &found,
                           err));
        if (found && !str_is_nocase(it->database, "system"))
            TRY(check_lasts(c, it, ref->text, err));
        if (!found && may_be_stored) TRY(is_stored(c, it, kind, name, &found, err));
        if (!found) continue;
        *out = *it;
        break;
    }
    return SILT_OK;
}

/* --- Tables. Each function leaves `*out` absent if the text can stay as it is. --- */

static silt_status pin_name(const pinning *p, const sql_table_ref *ref, str *out, silt_error *err) {
    str name = ref->parts[ref->part_count - 1];
    schema_name found;
    TRY(locate(p, ref, OBJECT_TABLE, &found, err));
    if (!found.database.ptr) return SILT_OK;
    /* A reader may reach the home schema, or a whole catalog but the warehouse, by another alias.
     */
    bool in_catalog = found.in == p->home.in;
    bool in_schema = in_catalog && str_eq_nocase(found.schema, p->home.schema);
    size_t parts = in_schema || (in_catalog && !str_is(found.database, WAREHOUSE_ALIAS)) ? 2 : 3;
    bool is_clear = ref->part_count == 1 ? in_schema
                                         : ref->part_count == parts &&
                                               str_eq_nocase(ref->parts[parts - 2], found.schema);
    if (!is_clear) *out = spelled(p->c->mem, &found, name, parts);
    return SILT_OK;
}

static silt_status rename_table(const pinning *p, const sql_table_ref *ref, str *out,
                                silt_error *err) {
    *out = STR_NULL;
    if (p->making && ref->part_count) return pin_name(p, ref, out, err);
    if (p->making) {
        str location;
        TRY(location_parse(p->c->mem, ref->path, &location, err));
        if (!str_eq(location, ref->path)) *out = location;
    } else if (ref->part_count == 1 || ref->part_count == 2) {
        schema_name place = names_place(p->c->session, p->home.database,
                                        ref->part_count == 2 ? ref->parts[0] : p->home.schema);
        if (place.in) *out = spelled(p->c->mem, &place, ref->parts[ref->part_count - 1], 3);
    }
    return SILT_OK;
}

static silt_status pin_moment(command *c, const sql_as_of *as_of, str *out, silt_error *err) {
    table_moment at;
    if (as_of->kind == SQL_AS_OF_VERSION && sql_constant(c->mem, as_of->expression, out) &&
        str_to_int64(*out, &at.value)) {
        *out = as_of->expression;
        return SILT_OK;
    }
    TRY(command_moment(c, as_of, &at, err));
    strbuf value = {.mem = c->mem};
    if (at.kind == SQL_AS_OF_VERSION) strbuf_format(&value, " %" PRId64, at.value);
    else
        sql_quote_scalar(&value, &(data_type){.kind = TYPE_TIMESTAMP},
                         &(scalar){.kind = TYPE_TIMESTAMP, .integer = at.value * 1000});
    *out = strbuf_str(&value);
    return SILT_OK;
}

static silt_status rewrite(pinning p, str text, str *out, silt_error *err);

static silt_status edit_table(const pinning *p, str text, const sql_table_ref *ref, edits *changes,
                              silt_error *err) {
    arena *mem = p->c->mem;
    str name, moment;
    TRY(rename_table(p, ref, &name, err));
    if (name.ptr && !ref->part_count) {
        strbuf path = {.mem = mem};
        strbuf_text(&path, "delta.");
        sql_quote_spark_name(&path, name);
        name = strbuf_str(&path);
    }
    if (name.ptr) VEC_PUSH(mem, changes, (str_pair){ref->text, name});
    if (ref->as_of.kind == SQL_AS_OF_NONE || !lies_in(ref->as_of.expression, text)) return SILT_OK;
    if (p->making && p->kind == CATALOG_VIEW) TRY(pin_moment(p->c, &ref->as_of, &moment, err));
    else TRY(rewrite(*p, ref->as_of.expression, &moment, err));
    VEC_PUSH(mem, changes, (str_pair){ref->as_of.expression, moment});
    return SILT_OK;
}

/* Some table functions take a name, a path or a query as text. In a macro, a bare word is its
 * parameter. */
static silt_status edit_call(const pinning *p, const sql_reference *call, edits *changes,
                             silt_error *err) {
    command *c = p->c;
    if (!call->table.part_count || !call->arguments.count) return SILT_OK;
    const sql_argument *first = call->arguments.items;
    str function = call->table.parts[call->table.part_count - 1], changed = STR_NULL;
    bool is_word = sql_is_name(first->expression);
    str given = is_word ? first->expression : first->value;
    if (!given.ptr || first->name.ptr || (is_word && p->kind == CATALOG_MACRO)) return SILT_OK;
    sql_table_ref table = {.path = given};
    if (str_is_nocase(function, "query")) {
        TRY(rewrite(*p, given, &changed, err));
    } else if (sql_word_in(function, "DELTA_SCAN TABLE_CHANGES_BY_PATH")) {
        if (!is_word) TRY(rename_table(p, &table, &changed, err));
    } else if (sql_word_in(
                   function,
                   "QUERY_TABLE TABLE_CHANGES NEW_CHANGES DELTA_LIST_FILES DELTA_LOADED_FILES "
                   "DELTA_DOMAIN_METADATA DELTA_GET_TRANSACTION_VERSION")) {
        if (p->making) TRY(command_parse_table(c, given, &table, err));
        else if (sql_parse_table_name(c->mem, given, &table, err) != SILT_OK) return SILT_OK;
        TRY(rename_table(p, &table, &changed, err));
    }
    if (changed.ptr && !str_eq(changed, given))
        VEC_PUSH(c->mem, changes,
                 (str_pair){first->expression, str_from(sql_text(c->mem, changed))});
    return SILT_OK;
}

static bool is_about_a_table(const sql_statement *report) {
    return report->kind != SQL_SHOW_TABLES && report->kind != SQL_SHOW_SCHEMAS &&
           report->kind != SQL_SHOW_DATABASES && report->kind != SQL_SHOW_DEFINITIONS &&
           report->kind != SQL_SHOW_CREATE_DEFINITION && report->target.text.ptr;
}

/* --- Functions, types and sequences --- */

static silt_status edit_uses(const pinning *p, str text, edits *changes, silt_error *err) {
    static const object_kind kinds[] = {[SQL_USES_FUNCTION] = OBJECT_FUNCTION,
                                        [SQL_USES_TYPE] = OBJECT_TYPE,
                                        [SQL_USES_SEQUENCE] = OBJECT_SEQUENCE};
    sql_uses uses = sql_find_uses(p->c->mem, text);
    for (size_t i = 0; i < uses.count; i++) {
        const sql_use *it = &uses.items[i];
        str name = sql_table_label(&it->name);
        schema_name found;
        if (it->kind == SQL_USES_FUNCTION && sql_word_in(name, "SILT_ARGUMENT SILT_ARROW"))
            return refuse_temporary(STR("a parameter's value"), err);
        TRY(locate(p, &it->name, kinds[it->kind], &found, err));
        if (it->kind != SQL_USES_FUNCTION || it->is_method) continue;
        if (found.in && it->name.part_count < SQL_NAME_PARTS) {
            VEC_PUSH(p->c->mem, changes,
                     (str_pair){it->name.text, spelled(p->c->mem, &found, name, 3)});
        } else if (!found.database.ptr && it->name.part_count > 1) { /* x.f() may be f(x) */
            sql_table_ref bare = {.parts = {name}, .part_count = 1, .text = name};
            TRY(locate(p, &bare, OBJECT_FUNCTION, &found, err));
        }
    }
    return SILT_OK;
}

static silt_status rewrite(pinning p, str text, str *out, silt_error *err) {
    if (p.depth++ > LIMIT_ARGUMENT_DEPTH)
        return error_set(
            err, SILT_LIMIT, NULL,
            "time travel and table functions lie inside each other past the limit of %d",
            LIMIT_ARGUMENT_DEPTH);
    sql_references found;
    edits changes = {0};
    TRY(sql_find_references(p.c->mem, text, &found, err));
    for (size_t i = 0; i < found.list.count; i++) {
        const sql_reference *ref = &found.list.items[i];
        if (ref->kind == SQL_REFERENCE_TABLE) TRY(edit_table(&p, text, &ref->table, &changes, err));
        else if (ref->kind == SQL_REFERENCE_FUNCTION) TRY(edit_call(&p, ref, &changes, err));
        else if (is_about_a_table(ref->report))
            TRY(edit_table(&p, text, &ref->report->target, &changes, err));
    }
    *out = apply(p.c->mem, text, &changes);
    if (!p.making) return SILT_OK;
    changes.count = 0;
    TRY(edit_uses(&p, *out, &changes, err));
    *out = apply(p.c->mem, *out, &changes);
    return SILT_OK;
}

silt_status pin_definition(command *c, const schema_name *place, catalog_kind kind,
                           definition_record *record, silt_error *err) {
    pinning p = {c, *place, kind, .making = true, .home_first = !record->is_spark};
    schema_name current;
    TRY(names_current_schema(c->session, &current, err));
    if (record->is_spark && current.in == place->in) p.home = current;
    record->schema = p.home.schema;
    return rewrite(p, record->sql, &record->sql, err);
}

silt_status pin_spell_out(command *c, const schema_name *home, catalog_kind kind, str text,
                          str *out, silt_error *err) {
    return rewrite((pinning){c, *home, kind, .making = false}, text, out, err);
}
