#include "sql/spark/query/notes.h"

#include "sql/quote.h"

static const char *const prefixes[] = {[NOTE_SETTING] = "spark setting ",
                                       [NOTE_VARIABLE] = "spark variable ",
                                       [NOTE_FUNCTION] = "spark function ",
                                       [NOTE_VIEW_TABLE] = "spark table ",
                                       [NOTE_VIEW_TYPES] = "spark types "};

static silt_status load(translation *t) {
    if (t->has_notes) return SILT_OK;
    str_list cells = {0};
    TRY(t->host->run(t->host->context,
                     STR("SELECT name, value FROM system.main.duckdb_variables() "
                         "WHERE starts_with(name, 'spark ') ORDER BY name ASC"),
                     &cells, t->err));
    t->notes = (str_pairs){0};
    for (size_t i = 0; i < cells.count; i += 2)
        VEC_PUSH(t->mem, &t->notes, (str_pair){cells.items[i], cells.items[i + 1]});
    t->has_notes = true;
    return SILT_OK;
}

silt_status notes_list(translation *t, note_kind kind, str_pairs *out) {
    TRY(load(t));
    str prefix = str_from(prefixes[kind]);
    for (size_t i = 0; i < t->notes.count; i++) {
        str_pair note = t->notes.items[i];
        if (str_has_prefix(note.key, prefix))
            VEC_PUSH(t->mem, out, (str_pair){str_skip(note.key, prefix.len), note.value});
    }
    return SILT_OK;
}

silt_status notes_get(translation *t, note_kind kind, str name, str *text) {
    TRY(load(t));
    str prefix = str_from(prefixes[kind]);
    *text = STR_NULL;
    for (size_t i = 0; i < t->notes.count; i++) {
        str key = t->notes.items[i].key;
        if (str_has_prefix(key, prefix) && str_eq_nocase(str_skip(key, prefix.len), name))
            *text = t->notes.items[i].value;
    }
    return SILT_OK;
}

silt_status notes_set(translation *t, note_kind kind, str name, str text) {
    const char *key = sql_name(t->mem, str_format(t->mem, "%s%.*s", prefixes[kind], STR_ARG(name)));
    t->has_notes = false;
    return t->host->run(
        t->host->context,
        text.ptr ? str_format(t->mem, "SET VARIABLE %s = %s", key, sql_text(t->mem, text))
                 : str_format(t->mem, "RESET VARIABLE %s", key),
        NULL, t->err);
}

silt_status notes_view_key(translation *t, str view, str *out) {
    str_list cells = {0};
    TRY(t->host->run(
        t->host->context,
        str_format(t->mem,
                   "SELECT md5(sql) FROM system.main.duckdb_views() WHERE database_name = 'temp' "
                   "AND lower(view_name) = lower(%s)",
                   sql_text(t->mem, view)),
        &cells, t->err));
    *out = cells.count ? cells.items[0] : STR("");
    return SILT_OK;
}
