#include "catalog/definition_record.h"

#include "base/json.h"

#include <inttypes.h>

enum { RECORD_FORMAT = 1 };

str definition_record_write(arena *mem, const definition_record *record) {
    const str_pair texts[] = {{STR("dialect"), record->is_spark ? STR("spark") : STR("duckdb")},
                              {STR("schema"), record->schema},
                              {STR("sql"), record->sql},
                              {STR("source"), record->source},
                              {STR("comment"), record->comment},
                              {STR("columns"), record->columns}};
    strbuf json = {.mem = mem};
    strbuf_format(&json, "{\"format\":%d", RECORD_FORMAT);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!texts[i].value.ptr) continue;
        strbuf_format(&json, ",\"%s\":", texts[i].key.ptr);
        json_quote(&json, texts[i].value);
    }
    if (record->aliases.count) {
        strbuf_text(&json, ",\"aliases\":");
        json_quote_list(&json, record->aliases.items, record->aliases.count);
    }
    if (record->column_comments.count) {
        strbuf_text(&json, ",\"columnComments\":");
        json_quote_pairs(&json, &record->column_comments);
    }
    strbuf_text(&json, "}\n");
    return strbuf_str(&json);
}

static silt_status damaged(const char *member, silt_error *err) {
    return error_set(err, SILT_CORRUPT, NULL, "its \"%s\" is missing or malformed", member);
}

static silt_status parse_aliases(arena *mem, yyjson_val *list, str_list *out, silt_error *err) {
    if (list && !yyjson_is_arr(list)) return damaged("aliases", err);
    yyjson_arr_iter items = yyjson_arr_iter_with(list);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        if (!json_str(item).len) return damaged("aliases", err);
        VEC_PUSH(mem, out, json_str(item));
    }
    return SILT_OK;
}

silt_status definition_record_parse(arena *mem, str json, definition_record *out, silt_error *err) {
    yyjson_val *root;
    TRY(json_parse(mem, json, 0, &root, err));
    int64_t format = json_get_int(root, "format", 0);
    str dialect = json_get_str(root, "dialect");
    if (format < RECORD_FORMAT) return damaged("format", err);
    if (format > RECORD_FORMAT)
        return error_set(err, SILT_UNSUPPORTED, NULL, "it is in format %" PRId64 ", not %d", format,
                         RECORD_FORMAT);
    if (!dialect.len) return damaged("dialect", err);
    *out = (definition_record){.is_spark = str_is(dialect, "spark"),
                               .schema = json_get_str(root, "schema"),
                               .sql = json_get_str(root, "sql"),
                               .source = json_get_str(root, "source"),
                               .comment = json_get_str(root, "comment"),
                               .column_comments =
                                   json_pairs(mem, yyjson_obj_get(root, "columnComments")),
                               .columns = json_get_str(root, "columns")};
    if (!out->is_spark && !str_is(dialect, "duckdb"))
        return error_set(err, SILT_UNSUPPORTED, NULL, "its dialect \"%.*s\" is unknown",
                         STR_ARG(dialect));
    if (!out->schema.len) return damaged("schema", err);
    if (out->is_spark ? !out->source.len : !out->sql.len)
        return damaged(out->is_spark ? "source" : "sql", err);
    return parse_aliases(mem, yyjson_obj_get(root, "aliases"), &out->aliases, err);
}
