#include "command/definition/stored.h"

#include "base/map.h"
#include "command/definition/pin.h"
#include "command/insert/consumption.h"
#include "session/definitions.h"
#include "session/tables.h"
#include "sql/quote.h"

const char *stored_word(catalog_kind kind) {
    return kind == CATALOG_MACRO ? "macro" : "view";
}

silt_status stored_find(command *c, const sql_table_ref *name, catalog_kind kind,
                        lookup_purpose purpose, bool own_first, stored *out, silt_error *err) {
    schema_names places = {0};
    *out = (stored){.kind = kind};
    if (!name->part_count) return SILT_OK;
    out->name = name->parts[name->part_count - 1];
    TRY(names_places(c->session, name, purpose, &places, err));
    for (size_t i = 0; i < places.count && !out->json.ptr; i++) {
        bool is_own = false;
        out->place = places.items[i];
        if (own_first)
            TRY(catalogs_holds(
                c->engine, (engine_name){out->place.database, out->place.schema, out->name},
                kind == CATALOG_MACRO ? OBJECT_FUNCTION : OBJECT_TABLE, &is_own, err));
        if (is_own) return SILT_OK;
        TRY(definitions_get(c->session, &out->place, kind, out->name, &out->json, err));
    }
    return SILT_OK;
}

silt_status stored_missing(catalog_kind kind, const sql_table_ref *name, silt_error *err) {
    return error_set(err, SILT_NOT_FOUND,
                     kind == CATALOG_MACRO ? "SHOW MACROS lists them." : "SHOW VIEWS lists them.",
                     "there is no stored %s named %.*s", stored_word(kind), STR_ARG(name->text));
}

silt_status stored_list(command *c, const schema_name *place, catalog_kind kind, str_list *out,
                        silt_error *err) {
    TRY(definitions_list(c->session, place, kind, out, err));
    if (kind == CATALOG_MACRO || !out->count) return SILT_OK;
    catalog_entries tables;
    map candidates = {.mem = c->mem};
    TRY(tables_list(c->session, place, false, c->mem, &tables, err));
    for (size_t i = 0; i < tables.count; i++)
        map_put(&candidates, str_lower(c->mem, tables.items[i].name), &tables.items[i]);
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        named_table *table;
        str name = out->items[i];
        if (!map_get(&candidates, str_lower(c->mem, name)) ||
            tables_by_name(c->session, place, name, LOOKUP_ENTRY, &table, err) != SILT_OK)
            out->items[kept++] = name;
    }
    out->count = kept;
    return SILT_OK;
}

silt_status stored_read(command *c, stored *it, silt_error *err) {
    silt_status status = definition_record_parse(c->mem, it->json, &it->record, err);
    if (status == SILT_OK) return SILT_OK;
    return error_set(
        err, status,
        status == SILT_UNSUPPORTED ? "A newer silt may have written it."
                                   : "Restore its file from a backup, or replace or drop it.",
        "could not read the stored %s \"%.*s\" of schema \"%.*s\": %s", stored_word(it->kind),
        STR_ARG(it->name), STR_ARG(it->place.schema), err->message);
}

static void add_name(strbuf *out, const definition_record *record, str name) {
    if (record->is_spark) sql_quote_spark_name(out, name);
    else sql_quote_name(out, name);
}

str stored_statement(arena *mem, const stored *it) {
    const definition_record *record = &it->record;
    strbuf text = {.mem = mem};
    strbuf_format(&text, "CREATE %s%s ", record->is_spark ? "" : "PERSISTENT ",
                  it->kind == CATALOG_MACRO ? "MACRO" : "VIEW");
    add_name(&text, record, it->place.schema);
    strbuf_char(&text, '.');
    add_name(&text, record, it->name);
    for (size_t i = 0; i < record->aliases.count; i++) {
        str comment = str_pairs_get(&record->column_comments, record->aliases.items[i]);
        strbuf_text(&text, i ? ", " : " (");
        add_name(&text, record, record->aliases.items[i]);
        if (comment.ptr) strbuf_format(&text, " COMMENT %s", sql_text(mem, comment));
    }
    if (record->aliases.count) strbuf_char(&text, ')');
    if (it->kind == CATALOG_VIEW && record->comment.ptr)
        strbuf_format(&text, " COMMENT %s", sql_text(mem, record->comment));
    if (it->kind == CATALOG_VIEW) strbuf_text(&text, " AS ");
    strbuf_add(&text, record->is_spark ? record->source : record->sql);
    return strbuf_str(&text);
}

/* --- For DuckDB --- */

static engine_definition *for_engine(arena *mem, const stored *it) {
    stored *kept = NEW(mem, stored);
    engine_definition *definition = NEW(mem, engine_definition);
    *kept = *it;
    *definition = (engine_definition){.name = {it->place.database, it->place.schema, it->name},
                                      .is_macro = it->kind == CATALOG_MACRO,
                                      .statement = stored_statement(mem, it),
                                      .comment = it->record.comment,
                                      .column_comments = it->record.column_comments,
                                      .detail = kept};
    return definition;
}

silt_status stored_try(command *c, const stored *it, str_pairs *columns, silt_error *err) {
    consumption *taken = consumption_of(c);
    if (taken) taken->definitions_on_trial++;
    silt_status status = catalogs_try_definition(c->engine, for_engine(c->mem, it), columns, err);
    if (taken) taken->definitions_on_trial--;
    return status;
}

static silt_status list(void *context, engine_name schema, bool macros, str_list *out,
                        silt_error *err) {
    command c = command_new(context);
    schema_name place = names_place(c.session, schema.database, schema.schema);
    return stored_list(&c, &place, macros ? CATALOG_MACRO : CATALOG_VIEW, out, err);
}

static silt_status find(void *context, engine_name name, bool macro, engine_definition **out,
                        silt_error *err) {
    command c = command_new(context);
    stored it = {.place = names_place(c.session, name.database, str_copy(c.mem, name.schema)),
                 .kind = macro ? CATALOG_MACRO : CATALOG_VIEW,
                 .name = str_copy(c.mem, name.table)};
    *out = NULL;
    TRY(definitions_get(c.session, &it.place, it.kind, it.name, &it.json, err));
    if (!it.json.ptr) return SILT_OK;
    TRY(stored_read(&c, &it, err));
    *out = for_engine(c.mem, &it);
    return SILT_OK;
}

static silt_status expand(void *context, const engine_definition *definition, str *sql,
                          silt_error *err) {
    command c = command_new(context);
    const stored *it = definition->detail;
    const str_list *aliases = &it->record.aliases;
    schema_name home = names_place(c.session, it->place.database, it->record.schema);
    str body = it->record.sql;
    if (!body.ptr)
        return error_set(err, SILT_UNSUPPORTED, "Read it with the engine that made it.",
                         "view \"%.*s\" is in another engine's SQL", STR_ARG(it->name));
    TRY(pin_spell_out(&c, &home, it->kind, body, &body, err));
    strbuf text = {.mem = c.mem};
    if (it->kind == CATALOG_MACRO) {
        strbuf_text(&text, "CREATE MACRO ");
        sql_quote_names(&text, (str[]){it->place.database, it->place.schema, it->name}, 3);
    }
    strbuf_format(&text, aliases->count ? "FROM (%.*s\n) AS " : "%.*s", STR_ARG(body));
    for (size_t i = 0; i < aliases->count; i++)
        strbuf_format(&text, "%s%s%s%s", i ? "" : sql_name(c.mem, it->name), i ? ", " : "(",
                      sql_name(c.mem, aliases->items[i]), i + 1 < aliases->count ? "" : ")");
    return command_bind(&c, strbuf_str(&text), sql, err);
}

const engine_definitions stored_lookups = {list, find, expand};
