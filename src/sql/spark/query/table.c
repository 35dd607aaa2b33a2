/* What FROM names: tables, views, WITH queries and table functions. */
#include "sql/quote.h"
#include "sql/spark/query/notes.h"

#define FILE_FORMATS "PARQUET CSV JSON ORC AVRO TEXT BINARYFILE XML"

static bool is_path(str at, const str_list *path) {
    str last = path->items[path->count - 1];
    return path->count == 2 &&
           (memchr(last.ptr, '/', last.len) || (at.len && at.ptr[at.len - 1] == '`'));
}

silt_status table_name(translation *t, str at, const str_list *path, sql_table_ref *out) {
    *out = (sql_table_ref){.text = at};
    if (is_path(at, path) && str_is_nocase(path->items[0], "delta")) {
        out->path = path->items[1];
        return SILT_OK;
    }
    if (path->count > SQL_NAME_PARTS)
        return query_fail(t, at, SILT_INVALID, NULL, "a table's name has at most three parts");
    for (; out->part_count < path->count; out->part_count++)
        out->parts[out->part_count] = path->items[out->part_count];
    return t->host->rename(t->host->context, out, false, t->err);
}

/* A temporary view's columns may have types that DuckDB does not tell from others. */
static silt_status restore_types(translation *t, spark_table *view) {
    str_pairs all = {0};
    str key, text = STR_NULL;
    data_type *row;
    TRY(notes_list(t, NOTE_VIEW_TYPES, &all));
    if (all.count) TRY(notes_view_key(t, view->name.parts[view->name.part_count - 1], &key));
    if (all.count) text = str_pairs_get(&all, key);
    if (!text.ptr) return SILT_OK;
    parser p = parser_start_spark(t->mem, text, t->err);
    TRY(spark_parse_type(&p, &row));
    for (size_t i = 0; i < row->fields.count && i < view->fields.count; i++) {
        view->fields.items[i].type = row->fields.items[i].type;
        view->sql_types.items[i] = str_from(sql_type(t->mem, row->fields.items[i].type));
    }
    return SILT_OK;
}

silt_status table_find(translation *t, const sql_table_ref *name, spark_table *out) {
    silt_status status = t->host->table(t->host->context, name, out, t->err);
    if (status != SILT_OK) {
        spark_locate_error(&(spark_scope){.mem = t->mem, .err = t->err, .text = t->text},
                           name->text);
        return status;
    }
    if (out->is_temporary) t->temporary = name->text;
    t->may_collate |= out->is_view;
    return out->is_view && out->is_temporary ? restore_types(t, out) : SILT_OK;
}

const char *table_sql(translation *t, const sql_table_ref *name) {
    strbuf sql = {.mem = t->mem};
    if (name->part_count) {
        sql_quote_names(&sql, name->parts, name->part_count);
    } else {
        strbuf_text(&sql, "delta.");
        sql_quote_spark_name(&sql, name->path);
    }
    return strbuf_str(&sql).ptr;
}

str_list table_qualifier(translation *t, const spark_table *table) {
    const sql_table_ref *name = &table->name;
    str_list qualifier = {0};
    if (!name->part_count) {
        VEC_PUSH(t->mem, &qualifier, STR("delta"));
        VEC_PUSH(t->mem, &qualifier, name->path);
    }
    for (size_t i = 0; i < name->part_count; i++) VEC_PUSH(t->mem, &qualifier, name->parts[i]);
    if (name->part_count == SQL_NAME_PARTS && str_is(name->parts[0], "warehouse")) {
        qualifier.items[0] = STR("spark_catalog");
        if (str_is(name->parts[1], "main")) qualifier.items[1] = STR("default");
    }
    return qualifier;
}

static silt_status add_metadata(translation *t, const char *from, strbuf *items, relation *out) {
    spark_table described;
    TRY(t->host->describe(t->host->context, str_format(t->mem, "SELECT _metadata FROM %s", from),
                          &described, t->err));
    const data_type *type = described.fields.items[0].type;
    if (!type) return SILT_OK;
    query_column column = query_new_column(t, STR("_metadata"), type);
    column.visibility = COLUMN_HIDDEN;
    query_add_item(items, STR("_metadata"), column.value.sql);
    VEC_PUSH(t->mem, &out->columns, column);
    return SILT_OK;
}

/* A view's SQL suits the types of the day when it was made, and must not run on others. */
static str stored_value(translation *t, const spark_table *table, size_t index) {
    arena *mem = t->mem;
    const schema_field *field = &table->fields.items[index];
    const char *name = sql_name(mem, field->name), *type = sql_type(mem, field->type);
    const char *found = table->is_delta ? type : str_cstr(mem, table->sql_types.items[index]);
    str value =
        strcmp(found, type) == 0 ? str_from(name) : str_format(mem, "CAST(%s AS %s)", name, type);
    t->reads_instants |= t->mentions && type_contains(field->type, TYPE_TIMESTAMP);
    if (!t->mentions || type_is_nested(field->type) || field->type->kind == TYPE_VOID ||
        field->type->collation.ptr)
        return value;
    str message = str_format(
        mem, "a view reads column \"%.*s\", whose type is no longer %s; create the view again",
        STR_ARG(field->name), type_name(mem, field->type).ptr);
    return str_format(mem,
                      "CASE WHEN typeof(%s) = typeof(CAST(NULL AS %s)) THEN %s ELSE error(%s) END",
                      name, found, value.ptr, sql_text(mem, message));
}

silt_status table_read(translation *t, str at, const spark_table *table, const char *from,
                       relation *out) {
    arena *mem = t->mem;
    strbuf items = {.mem = mem}, names = {.mem = mem};
    bool has_metadata = t->wants_metadata && table->is_delta && table->name.part_count &&
                        table->name.as_of.kind == SQL_AS_OF_NONE &&
                        !fields_find(&table->fields, STR("_metadata"));
    bool is_plain = table->is_delta && !t->is_for_view && !has_metadata;
    *out = (relation){0};
    for (size_t i = 0; i < table->fields.count; i++) {
        const schema_field *field = &table->fields.items[i];
        if (!field->type)
            return query_fail(t, at, SILT_UNSUPPORTED, "Cast it in a view, in the default dialect.",
                              "column `%.*s` is of type %.*s, which Spark lacks",
                              STR_ARG(field->name), STR_ARG(table->sql_types.items[i]));
        query_column column = query_new_column(t, field->name, field->type);
        column.origin = field;
        if (t->names_made >= t->mention_count || t->mentions[t->names_made] > 1)
            query_add_item(&items, stored_value(t, table, i), column.value.sql);
        strbuf_format(&names, "%s%s", i ? ", " : "", column.value.sql.ptr);
        VEC_PUSH(mem, &out->columns, column);
    }
    if (!items.len) strbuf_text(&items, "1 AS _silt_nothing");
    if (has_metadata) TRY(add_metadata(t, from, &items, out));
    /* With nothing between them, the log can answer an aggregate over the table. */
    out->from = is_plain ? str_format(mem, "%s AS %s(%s)", from, query_new_name(t).ptr,
                                      strbuf_str(&names).ptr)
                         : str_format(mem, "(SELECT %s FROM %s)", strbuf_str(&items).ptr, from);
    return SILT_OK;
}

static silt_status read_described(translation *t, str at, str from, relation *out) {
    spark_table table;
    TRY(t->host->describe(t->host->context, str_format(t->mem, "FROM %s", from.ptr), &table,
                          t->err));
    t->may_collate = true;
    return table_read(t, at, &table, from.ptr, out);
}

/* --- Names --- */

static silt_status read_cte(translation *t, const spark_source *source, query_cte *cte,
                            relation *out) {
    if (cte->is_barred)
        return query_fail(t, source->span, SILT_UNSUPPORTED,
                          "Write a plain UNION ALL, whose last query alone reads itself.",
                          "this form of a recursive query is not supported");
    cte->is_read = true;
    selection all = relation_select_all(
        t, &(relation){.from = str_from(cte->sql_name), .columns = cte->columns});
    *out = selection_as_relation(t, &all);
    for (size_t i = 0; i < out->columns.count; i++) out->columns.items[i].qualifier = source->path;
    return SILT_OK;
}

static silt_status read_named(translation *t, const spark_source *source, relation *out) {
    const str_list *path = &source->path;
    query_cte *cte = path->count == 1 && !source->moment ? t->ctes : NULL;
    while (cte && !str_eq_nocase(cte->name, path->items[0])) cte = cte->earlier;
    if (cte) return read_cte(t, source, cte, out);
    if (is_path(source->span, path) && sql_word_in(path->items[0], FILE_FORMATS) && !source->moment)
        return files_translate(t, source->span, path->items[0], path->items[1], out);
    sql_table_ref name;
    TRY(table_name(t, source->span, path, &name));
    if (source->moment) {
        spark_value moment;
        TRY(query_constant(t, source->moment, &moment));
        frame f;
        frame_start(&f, t, NULL, NULL);
        if (source->as_of == SQL_AS_OF_TIMESTAMP)
            TRY(spark_cast(&f.scope, source->span, type_new(t->mem, TYPE_TIMESTAMP),
                           SPARK_CAST_EXPLICIT, &moment));
        name.as_of = (sql_as_of){source->as_of, moment.sql};
    }
    spark_table table;
    TRY(table_find(t, &name, &table));
    const char *from = table_sql(t, &table.name);
    if (source->moment)
        from = str_format(t->mem, "%s %s AS OF (%.*s)", from,
                          source->as_of == SQL_AS_OF_VERSION ? "VERSION" : "TIMESTAMP",
                          STR_ARG(name.as_of.expression))
                   .ptr;
    TRY(table_read(t, source->span, &table, from, out));
    str_list qualifier = table_qualifier(t, &table);
    for (size_t i = 0; i < out->columns.count; i++) out->columns.items[i].qualifier = qualifier;
    return SILT_OK;
}

/* --- Table functions --- */

static silt_status read_range(frame *f, const spark_node *call, relation *out) {
    translation *t = f->t;
    const data_type *type = type_new(t->mem, TYPE_LONG);
    if (call->args.count < 1 || call->args.count > 4)
        return query_fail(t, call->span, SILT_INVALID, NULL, "range takes one to four arguments");
    str_list arguments = {0};
    for (size_t i = 0; i < call->args.count && i < 3; i++) {
        spark_value value;
        TRY(query_constant(t, call->args.items[i], &value));
        TRY(spark_cast(&f->scope, call->span, type, SPARK_CAST_EXPLICIT, &value));
        VEC_PUSH(t->mem, &arguments, value.sql);
    }
    query_column id = query_new_column(t, STR("id"), type);
    VEC_PUSH(t->mem, &out->columns, id);
    out->from = str_format(t->mem, "system.main.range(%s) AS %s(%s)",
                           str_join(t->mem, arguments.items, arguments.count, ", ").ptr,
                           query_new_name(t).ptr, id.value.sql.ptr);
    return SILT_OK;
}

static silt_status changed_table(translation *t, str at, const spark_value *given, str *sql) {
    str text;
    str_list path = {0};
    sql_table_ref name;
    spark_table table;
    TRY(query_evaluate(t, given, &text));
    spark_parser s = {.p = parser_start_spark(t->mem, text, t->err)};
    if (spark_parse_path(&s, &path) != SILT_OK || s.p.token.kind != TOKEN_END)
        return query_fail(t, at, SILT_INVALID, "For a folder, use table_changes_by_path.",
                          "'%.*s' is not a table's name", STR_ARG(text));
    TRY(table_name(t, at, &path, &name));
    TRY(table_find(t, &name, &table));
    *sql = str_from(sql_text(t->mem, str_from(table_sql(t, &table.name))));
    return SILT_OK;
}

static silt_status read_changes(translation *t, const spark_node *call, relation *out) {
    str_list arguments = {0};
    for (size_t i = 0; i < call->args.count; i++) {
        spark_value value;
        TRY(query_constant(t, call->args.items[i], &value));
        if (i == 0 && !str_is(call->text, "table_changes_by_path"))
            TRY(changed_table(t, call->span, &value, &value.sql));
        VEC_PUSH(t->mem, &arguments, value.sql);
    }
    return read_described(
        t, call->span,
        str_format(t->mem, "%.*s(%.*s)", STR_ARG(call->text),
                   STR_ARG(str_join(t->mem, arguments.items, arguments.count, ", "))),
        out);
}

static silt_status read_call(translation *t, const spark_node *call, frame *outer, relation *out) {
    frame f;
    frame_start(&f, t, NULL, outer);
    if (str_is(call->text, "range")) return read_range(&f, call, out);
    if (sql_word_in(call->text, "TABLE_CHANGES TABLE_CHANGES_BY_PATH NEW_CHANGES"))
        return read_changes(t, call, out);
    if (!node_is_generator(call))
        return query_fail(t, call->span, SILT_UNSUPPORTED, NULL,
                          "the table function %.*s is not supported in the Spark dialect",
                          STR_ARG(call->text));
    generation g;
    TRY(generator_translate(&f, call, false, &(str_list){0}, &g));
    relation_generate(t, out, &g);
    return SILT_OK;
}

silt_status table_translate(translation *t, const spark_source *source, frame *outer,
                            relation *out) {
    if (source->kind == SPARK_FROM_TABLE) return read_named(t, source, out);
    if (source->kind == SPARK_FROM_CALL) return read_call(t, source->call, outer, out);
    sql_table_ref name;
    TRY(table_name(t, source->span, &source->path, &name));
    return read_described(
        t, source->span,
        str_format(t->mem, "(DESCRIBE %.*s %s)", STR_ARG(source->report), table_sql(t, &name)),
        out);
}
