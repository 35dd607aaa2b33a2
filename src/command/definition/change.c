#include "command/definition/change.h"

#include "base/map.h"
#include "command/definition/pin.h"
#include "command/definition/stored.h"
#include "session/definitions.h"
#include "sql/definition.h"
#include "sql/expression_text.h"
#include "sql/marks.h"
#include "sql/quote.h"
#include "sql/types.h"

static silt_status check_parsed(const sql_definition_change *change, silt_error *err) {
    if (!change->flaw) return SILT_OK;
    *err = *change->flaw;
    return SILT_INVALID;
}

static engine_name name_of(const stored *it) {
    return (engine_name){it->place.database, it->place.schema, it->name};
}

static silt_status already_exists(const stored *it, silt_error *err) {
    return error_set(err, SILT_EXISTS, "Replace or drop it, or choose another name.",
                     "%s \"%.*s\" already exists", stored_word(it->kind), STR_ARG(it->name));
}

static silt_status put(command *c, const stored *it, str json, bool replace, silt_error *err) {
    silt_status status =
        definitions_put(c->session, &it->place, it->kind, it->name, json, replace, err);
    return status == SILT_EXISTS ? already_exists(it, err) : status;
}

/* Fails if what comes before stored definitions in a search has the name, unless that is the
 * session's own view or macro, which `*is_own` tells. */
static silt_status check_name(command *c, const stored *it, bool *is_own, silt_error *err) {
    if (it->kind == CATALOG_MACRO) {
        schema_name built_in = {0};
        TRY(pin_find_built_in(c, OBJECT_FUNCTION, it->name, &built_in, err));
        if (built_in.database.ptr)
            return error_set(err, SILT_EXISTS, "Choose another name.",
                             "\"%.*s\" is a built-in function, which a stored macro cannot replace",
                             STR_ARG(it->name));
        return catalogs_holds(c->engine, name_of(it), OBJECT_FUNCTION, is_own, err);
    }
    sql_table_ref full = {.parts = {it->place.database, it->place.schema, it->name},
                          .part_count = 3,
                          .text = it->name};
    name_meaning meaning;
    TRY(names_lookup(c->session, &full, LOOKUP_CREATE, &meaning, err));
    *is_own = meaning.kind == NAME_DUCKDB && !meaning.is_stored;
    if (meaning.kind != NAME_DELTA) return SILT_OK;
    return error_set(err, SILT_EXISTS, "DROP TABLE it first, or choose another name.",
                     "%.*s is a Delta table, not a view", STR_ARG(it->name));
}

/* Absent if Delta could not have them, for a type or for two of one name. */
static str delta_columns(arena *mem, const str_pairs *columns, const str_pairs *comments) {
    table_schema schema = {0};
    map names = {.mem = mem};
    for (size_t i = 0; i < columns->count; i++) {
        const str_pair *it = &columns->items[i];
        schema_field field = {.name = it->key, .nullable = true};
        silt_error ignored;
        if (map_get(&names, str_lower(mem, it->key)) ||
            sql_parse_type(mem, it->value, SQL_DUCKDB, &field.type, &ignored) != SILT_OK)
            return STR_NULL;
        map_put(&names, str_lower(mem, it->key), field.type);
        field_set_text(mem, &field, FIELD_COMMENT, str_pairs_get(comments, it->key));
        VEC_PUSH(mem, &schema.fields, field);
    }
    return columns->count ? schema_to_json(mem, &schema) : STR_NULL;
}

static silt_status prepare(command *c, stored *it, silt_error *err) {
    str_pairs columns;
    TRY(pin_definition(c, &it->place, it->kind, &it->record, err));
    silt_status status = stored_try(c, it, &columns, err);
    if (status == SILT_INVALID && !err->hint[0] &&
        sql_mentions(c->mem, it->record.sql, STR("PIVOT")))
        return error_set(err, status, "A PIVOT in a definition must list its values with IN (...).",
                         "%s", err->message);
    TRY(status);
    it->record.columns = delta_columns(c->mem, &columns, &it->record.column_comments);
    /* What could not be read back must not be stored. */
    it->json = definition_record_write(c->mem, &it->record);
    if (str_is_utf8(it->json)) return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "its text is not valid UTF-8");
}

static silt_status drop_own(command *c, const stored *it, silt_error *err) {
    strbuf name = {.mem = c->mem};
    sql_quote_names(&name, (str[]){it->place.database, it->place.schema, it->name}, 3);
    const char *full = strbuf_str(&name).ptr;
    return engine_exec(c->engine,
                       it->kind == CATALOG_VIEW
                           ? str_format(c->mem, "DROP VIEW %s", full)
                           : str_format(c->mem,
                                        "DROP MACRO IF EXISTS %s; DROP MACRO TABLE IF EXISTS %s",
                                        full, full),
                       err);
}

static silt_status create(command *c, const sql_definition_change *change, str spark_source,
                          stored *it, silt_error *err) {
    TRY(check_parsed(change, err));
    TRY(definitions_check_changeable(
        c->session, &it->place, it->name,
        it->kind == CATALOG_VIEW ? "CREATE PERSISTENT VIEW" : "CREATE PERSISTENT MACRO", err));
    catalog *owner = it->place.in->catalog;
    TRY(owner->ops->find_schema(owner, it->place.schema, c->mem, &it->place.schema, err));
    bool is_own;
    TRY(check_name(c, it, &is_own, err));
    if ((is_own || it->json.ptr) && !change->or_replace)
        return change->if_not_exists ? SILT_OK : already_exists(it, err);
    it->record = (definition_record){.is_spark = spark_source.ptr != NULL,
                                     .sql = sql_unmarked(c->mem, change->body, NULL),
                                     .source = spark_source,
                                     .aliases = change->aliases,
                                     .comment = change->comment,
                                     .column_comments = change->column_comments};
    silt_status status = prepare(c, it, err);
    if (status != SILT_OK)
        return error_prefix(err, status, "could not store %s %.*s", stored_word(it->kind),
                            STR_ARG(change->name.text));
    status = put(c, it, it->json, change->or_replace, err);
    if (status == SILT_EXISTS && change->if_not_exists) return SILT_OK;
    return status == SILT_OK && is_own ? drop_own(c, it, err) : status;
}

static bool asks_to_store(command *c, const sql_definition_change *change) {
    return change->persistent ||
           (!change->is_macro && session_settings(c->session)->persistent_views);
}

static silt_status create_if_asked(command *c, const sql_definition_change *change,
                                   str spark_source, stored *it, silt_error *err) {
    if (!definitions_kept_in(&it->place, it->kind))
        return error_set(
            err, SILT_UNSUPPORTED, "Name the warehouse: " WAREHOUSE_ALIAS ".main.<name>.",
            "\"%.*s\" cannot store a %s", STR_ARG(it->place.database), stored_word(it->kind));
    if (asks_to_store(c, change)) return create(c, change, spark_source, it, err);
    if (change->if_not_exists) return SILT_OK;
    return error_set(
        err, SILT_EXISTS, "CREATE OR REPLACE PERSISTENT replaces it, and CREATE TEMP hides it.",
        "a stored %s named %.*s already exists", stored_word(it->kind), STR_ARG(change->name.text));
}

/* The new name comes first, so that a crash leaves both and never neither. */
static silt_status rename_to(command *c, const stored *from, const sql_table_ref *name,
                             silt_error *err) {
    const str full[] = {from->place.database, from->place.schema};
    bool stays = name->part_count > 0;
    for (size_t i = 0; i + 1 < name->part_count; i++)
        stays &= str_eq_nocase(name->parts[i], full[SQL_NAME_PARTS - name->part_count + i]);
    if (!stays)
        return error_set(err, SILT_INVALID, "Create it there, and drop it here.",
                         "a %s cannot be renamed out of its schema", stored_word(from->kind));
    stored to = {.place = from->place, .kind = from->kind, .name = sql_table_label(name)};
    bool is_own;
    TRY(check_name(c, &to, &is_own, err));
    if (is_own) return already_exists(&to, err);
    TRY(put(c, &to, from->json, false, err));
    return definitions_drop(c->session, &from->place, from->kind, from->name, err);
}

static silt_status comment_on(command *c, const sql_definition_change *change, stored *it,
                              silt_error *err) {
    definition_record *record = &it->record;
    TRY(stored_read(c, it, err));
    if (change->column.ptr) {
        str_pairs columns;
        TRY(stored_try(c, it, &columns, err));
        const str_pair *column = columns.items, *end = column + columns.count;
        while (column < end && !str_eq_nocase(column->key, change->column)) column++;
        if (column == end)
            return error_set(err, SILT_NOT_FOUND, "DESCRIBE lists its columns.",
                             "view %.*s has no column \"%.*s\"", STR_ARG(change->name.text),
                             STR_ARG(change->column));
        str_pairs_remove(&record->column_comments, column->key);
        if (change->comment.ptr)
            str_pairs_set(c->mem, &record->column_comments, column->key, change->comment);
        record->columns = delta_columns(c->mem, &columns, &record->column_comments);
    } else {
        record->comment = change->comment;
    }
    return put(c, it, definition_record_write(c->mem, record), true, err);
}

static silt_status alter(command *c, const sql_definition_change *change, stored *it,
                         silt_error *err) {
    static const char *const statements[][2] = {
        [SQL_DROPS] = {"DROP VIEW", "DROP MACRO"},
        [SQL_RENAMES] = {"ALTER VIEW", "ALTER MACRO"},
        [SQL_COMMENTS] = {"COMMENT ON VIEW", "COMMENT ON MACRO"}};
    if (change->says_table && (change->action == SQL_DROPS || change->flaw))
        return error_set(err, SILT_INVALID, "DROP VIEW drops it, and OR REPLACE changes it.",
                         "%.*s is a view, not a Delta table", STR_ARG(change->name.text));
    TRY(check_parsed(change, err));
    TRY(definitions_check_changeable(c->session, &it->place, it->name,
                                     statements[change->action][it->kind], err));
    if (change->action == SQL_RENAMES) return rename_to(c, it, &change->new_name, err);
    if (change->action == SQL_COMMENTS) return comment_on(c, change, it, err);
    return definitions_drop(c->session, &it->place, it->kind, it->name, err);
}

static silt_status route(command *c, const sql_definition_change *change, stored *it, bool *is_ours,
                         silt_error *err) {
    *is_ours = false;
    if (change->action == SQL_NO_CHANGE) return SILT_OK;
    bool creates = change->action == SQL_CREATES;
    catalog_kind kind = change->is_macro ? CATALOG_MACRO : CATALOG_VIEW;
    silt_status status = stored_find(c, &change->name, kind, creates ? LOOKUP_CREATE : LOOKUP_ENTRY,
                                     !creates && !change->persistent, it, err);
    /* A plain macro needs no storage, which may be out of reach until a secret is made. */
    if (status != SILT_OK && creates && change->is_macro && !change->persistent) return SILT_OK;
    TRY(status);
    *is_ours = change->persistent || it->json.ptr ||
               (creates && asks_to_store(c, change) && definitions_kept_in(&it->place, kind));
    return SILT_OK;
}

silt_status definition_would_change(command *c, const sql_statement *statement, bool *out,
                                    silt_error *err) {
    sql_definition_change change = sql_parse_definition_change(c->mem, statement->text);
    stored it;
    return route(c, &change, &it, out, err);
}

silt_status definition_change(command *c, const sql_statement *statement, bool *done,
                              silt_error *err) {
    sql_definition_change change = sql_parse_definition_change(c->mem, statement->text);
    stored it;
    TRY(route(c, &change, &it, done, err));
    if (!*done) return SILT_OK;
    if (change.action == SQL_CREATES)
        return create_if_asked(c, &change, statement->spark_source, &it, err);
    if (it.json.ptr) return alter(c, &change, &it, err);
    return change.if_exists ? SILT_OK : stored_missing(it.kind, &change.name, err);
}
