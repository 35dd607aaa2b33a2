/* COPY INTO from JSON. Every record is looked at first, since a key may first appear in the last.
 */
#include "base/bounds.h"
#include "command/load/load.h"

typedef struct {
    load_column column;
    size_t index;
    bool is_text;               /* its cell is the value's text, and not its JSON */
    const load_layout *seen_in; /* the last file that has it */
} json_column;

/* The columns of all the files, so that files with different keys are still read together. */
typedef struct {
    VEC(json_column *) columns;
    map by_key, by_name;
    json_column stray; /* for keys that have none */
} json_columns;

typedef VEC(const json_column *) json_column_list;

/* Gives NULL for a malformed record. */
static silt_status take_object(load_reader *r, yyjson_val **out, silt_error *err) {
    *out = NULL;
    TRY(json_take_record(&r->input, &r->json, err));
    r->text = r->json.text;
    r->line = r->json.line;
    if (!r->text.ptr) return SILT_OK;
    yyjson_val *value = NULL;
    if (json_parse_exactly(r->scratch, r->text, &value, &r->flaw) != SILT_OK)
        r->fault = error_prefix(&r->flaw, SILT_CONSTRAINT, "Malformed JSON");
    else if (!yyjson_is_obj(value))
        r->fault = error_set(&r->flaw, SILT_CONSTRAINT, NULL, "the record is not a JSON object");
    else *out = value;
    return SILT_OK;
}

static silt_status find_column(load *l, str key, json_column **out, silt_error *err) {
    json_columns *all = l->shared;
    *out = map_get(&all->by_key, key);
    if (*out) return SILT_OK;
    if (all->by_key.count >= LIMIT_COLUMNS)
        return error_set(err, SILT_LIMIT, NULL, "the records have more keys than the limit of %d",
                         LIMIT_COLUMNS);
    key = str_copy(l->mem, key);
    load_target target = load_target_of(l, key);
    str name = str_lower(l->mem, target.name);
    *out = target.is_stray ? &all->stray : map_get(&all->by_name, name);
    if (!*out) {
        *out = NEW(l->mem, json_column);
        (*out)->index = all->columns.count;
        (*out)->is_text = target.field && target.field->type->kind == TYPE_STRING;
        (*out)->column =
            (load_column){target, load_cell(l, all->columns.count),
                          (*out)->is_text ? CELL_TEXT : CELL_JSON, .guess = load_guess(l, &target)};
        VEC_PUSH(l->mem, &all->columns, *out);
        map_put(&all->by_name, name, *out);
    }
    map_put(&all->by_key, key, *out);
    return SILT_OK;
}

static silt_status survey(load *l, load_reader *r, load_layout *out, silt_error *err) {
    json_columns *all = l->shared;
    json_column_list *present = NEW(l->mem, json_column_list);
    out->details = present;
    for (out->is_empty = true;; out->is_empty = false) {
        yyjson_val *object = NULL, *key, *value;
        size_t i, count;
        arena_reset(r->scratch);
        TRY(take_object(r, &object, err));
        if (!r->text.ptr) return SILT_OK;
        yyjson_obj_foreach(object, i, count, key, value) {
            json_column *c = NULL;
            TRY(find_column(l, json_str(key), &c, err));
            if (c == &all->stray) continue;
            if (c->seen_in != out) VEC_PUSH(l->mem, present, c);
            c->seen_in = out;
            if (c->column.guess)
                TRY(guess_add_json(c->column.guess, r->scratch, value, l->select_list.ptr, err));
        }
    }
}

static silt_status lay_out(load *l, const load_file *file, load_layout *out, silt_error *err) {
    if (!l->shared) {
        json_columns *all = l->shared = NEW(l->mem, json_columns);
        all->by_key.mem = all->by_name.mem = l->mem;
    }
    load_reader r;
    silt_status status = reader_open(l, file, out, &r, err);
    if (status == SILT_OK) status = survey(l, &r, out, err);
    arena_free(r.mem);
    return status;
}

/* A column that only other files have is NULL, unless it may get a value from elsewhere. */
static void complete(load *l, load_layout *layout) {
    const json_columns *all = l->shared;
    const json_column_list *present = layout->details;
    layout->width = all->columns.count;
    bool *is_present = NEW_ARRAY(l->mem, bool, layout->width);
    for (size_t i = 0; i < present->count; i++) is_present[present->items[i]->index] = true;
    for (size_t i = 0; i < layout->width; i++) {
        const load_column *column = &all->columns.items[i]->column;
        const schema_field *field = column->target.is_output ? column->target.field : NULL;
        if (is_present[i] || !field ||
            !(field->is_partition || field_is_computed(field) || field_has(field, FIELD_DEFAULT)))
            VEC_PUSH(l->mem, &layout->columns, *column);
    }
}

static void take_member(load_reader *r, str key, yyjson_val *value) {
    const json_columns *all = r->load->shared;
    const json_column *c = map_get(&all->by_key, key);
    if (yyjson_is_null(value)) return;
    bool has_column = c && c != &all->stray;
    if (has_column && !r->cells[c->index].ptr)
        r->cells[c->index] = c->is_text || yyjson_is_raw(value) ? json_plain_text(r->scratch, value)
                                                                : json_write(r->scratch, value);
    else if (r->load->rescued_column.ptr) reader_rescue(r, key, json_write(r->scratch, value));
    else if (!has_column) r->fault = load_refuse_stray(key, &r->flaw);
    else if (r->fault == SILT_OK)
        r->fault = error_set(&r->flaw, SILT_CONSTRAINT, NULL,
                             "column \"%.*s\" is given more than once", STR_ARG(key));
}

static silt_status next(load_reader *r, silt_error *err) {
    yyjson_val *object = NULL, *key, *value;
    size_t i, count;
    TRY(take_object(r, &object, err));
    yyjson_obj_foreach(object, i, count, key, value) take_member(r, json_str(key), value);
    return SILT_OK;
}

/* Text with no brace that opens a record is no JSON at all. */
static silt_status read_through(load_reader *r, silt_error *err) {
    bool has_text = false, has_object = false;
    for (;; has_text = true) {
        TRY(json_take_record(&r->input, &r->json, err));
        if (!r->json.text.ptr) break;
        has_object |= str_has_prefix(r->json.text, STR("{"));
    }
    return has_text && !has_object ? error_set(err, SILT_CORRUPT, NULL, "it holds no JSON object")
                                   : SILT_OK;
}

static silt_status check(load *l, const load_file *file, silt_error *err) {
    load_reader r;
    silt_status status = reader_open(l, file, &(load_layout){0}, &r, err);
    if (status == SILT_OK) status = read_through(&r, err);
    arena_free(r.mem);
    return status;
}

const load_format LOAD_JSON = {.name = "JSON",
                               .options = "encoding charset decimalSeparator multiLine",
                               .check = check,
                               .lay_out = lay_out,
                               .complete = complete,
                               .reader_sql = records_sql,
                               .trace = records_trace,
                               .next = next};
