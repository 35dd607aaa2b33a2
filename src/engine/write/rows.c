/* Makes a source's rows fit a table, in layers of SELECT: match and cast, enforce NOT NULL and
 * lengths, generate, then check whole rows. A layer with nothing to do is left out. */
#include "engine/write/state.h"
#include "protocol/property.h"
#include "sql/quote.h"
#include "sql/spark/stored.h"

#define UNMATCHED SIZE_MAX

typedef struct {
    writer *writer;
    arena *mem;
    const field_list *fields;
    const row_source *source;
    const row_mapping *mapping;
    /* For each of the table's columns and then each carried one: */
    size_t count;
    const char **names;  /* quoted */
    size_t *given;       /* its position in the source, or UNMATCHED */
    const char **values; /* its expression in the next layer; NULL to pass it on */
    str query;
} conforming;

static bool is_identity(const schema_field *field) {
    return field_has(field, FIELD_IDENTITY_START);
}

bool field_is_computed(const schema_field *field) {
    return is_identity(field) || field_has(field, FIELD_GENERATED);
}

silt_status field_check_settable(const schema_field *field, silt_error *err) {
    if (!is_identity(field) || field_get_bool(field, FIELD_IDENTITY_ALLOW_INSERT)) return SILT_OK;
    return error_set(err, SILT_CONSTRAINT, "Leave the column out, or give DEFAULT.",
                     "column \"%.*s\" is GENERATED ALWAYS AS IDENTITY, and takes no value",
                     STR_ARG(field->name));
}

/* Matching the source's columns with the table's. */

static silt_status match_names(conforming *k, const str_list *names, silt_error *err) {
    map places = {.mem = k->mem};
    for (size_t i = 0; i < k->count; i++) {
        str name = i < k->fields->count ? k->fields->items[i].name
                                        : k->mapping->carried.items[i - k->fields->count];
        map_put(&places, str_lower(k->mem, name), &k->given[i]);
    }
    for (size_t i = 0; i < names->count; i++) {
        size_t *given = map_get(&places, str_lower(k->mem, names->items[i]));
        if (!given)
            return error_set(err, SILT_INVALID,
                             "To add it, write INSERT INTO ... WITH (mergeSchema = true).",
                             "table \"%.*s\" has no column \"%.*s\"",
                             STR_ARG(k->writer->target.name), STR_ARG(names->items[i]));
        if (*given != UNMATCHED)
            return error_set(err, SILT_INVALID, NULL, "column \"%.*s\" is given more than once",
                             STR_ARG(names->items[i]));
        *given = i;
    }
    return SILT_OK;
}

str_list columns_not_computed(arena *mem, const table_schema *schema) {
    str_list names = {0};
    for (size_t i = 0; i < schema->fields.count; i++)
        if (!field_is_computed(&schema->fields.items[i]))
            VEC_PUSH(mem, &names, schema->fields.items[i].name);
    return names;
}

str_list columns_by_position(arena *mem, const table_schema *schema, size_t count) {
    str_list names = columns_not_computed(mem, schema);
    if (names.count == count) return names;
    names.count = 0;
    for (size_t i = 0; i < schema->fields.count; i++)
        VEC_PUSH(mem, &names, schema->fields.items[i].name);
    return names;
}

static silt_status match_positions(conforming *k, size_t supplied, silt_error *err) {
    str_list names = columns_by_position(k->mem, k->writer->target.schema, supplied);
    if (names.count == supplied) return match_names(k, &names, err);
    return error_set(err, SILT_INVALID, "List the columns after the table's name, or use BY NAME.",
                     "table \"%.*s\" has %zu columns but %zu values were supplied",
                     STR_ARG(k->writer->target.name), names.count, supplied);
}

static silt_status match_columns(conforming *k, silt_error *err) {
    const str_list *listed = &k->mapping->columns;
    if (k->mapping->by_name) {
        str_list names = {0};
        for (size_t i = 0; i < k->source->columns.count; i++)
            VEC_PUSH(k->mem, &names, k->source->columns.items[i].name);
        return match_names(k, &names, err);
    }
    size_t supplied = k->source->columns.count - k->mapping->carried.count;
    for (size_t i = 0; i < k->mapping->carried.count; i++)
        k->given[k->fields->count + i] = supplied + i;
    if (listed->count == 0) return match_positions(k, supplied, err);
    if (listed->count != supplied)
        return error_set(err, SILT_INVALID, NULL,
                         "%zu columns of table \"%.*s\" are listed but %zu values were supplied",
                         listed->count, STR_ARG(k->writer->target.name), supplied);
    return match_names(k, listed, err);
}

/* Identity columns. */

static silt_status counter_start(identity_counter *counter, silt_error *err) {
    const schema_field *field = counter->field;
    int64_t mark = 0;
    if (!field_get_int(field, FIELD_IDENTITY_START, &counter->first) ||
        !field_get_int(field, FIELD_IDENTITY_STEP, &counter->step) || counter->step == 0)
        return error_set(err, SILT_CORRUPT, NULL,
                         "identity column \"%.*s\" has no valid start and step",
                         STR_ARG(field->name));
    if (!field_get_int(field, FIELD_IDENTITY_HIGH_WATER_MARK, &mark)) return SILT_OK;
    /* The mark need not be one of the column's steps, but the next value must. */
    int128 distance = (int128)mark - counter->first;
    if (distance != 0 && (distance > 0) != (counter->step > 0)) return SILT_OK;
    int128 next = counter->first + (distance / counter->step + 1) * counter->step;
    counter->exhausted = next > INT64_MAX || next < INT64_MIN;
    counter->first = (int64_t)next;
    return SILT_OK;
}

static silt_status identity_sql(writer *w, const schema_field *field, const char **out,
                                silt_error *err) {
    identity_counter *counter = NULL;
    for (size_t i = 0; i < w->counters.count; i++)
        if (w->counters.items[i]->field == field) counter = w->counters.items[i];
    if (!counter) {
        counter = NEW(w->mem, identity_counter);
        counter->field = field;
        TRY(counter_start(counter, err));
        hooks_add_counter(w->engine, counter);
        VEC_PUSH(w->mem, &w->counters, counter);
    }
    *out = str_format(w->mem, "silt_next_identity(%zu)", counter->slot).ptr;
    return SILT_OK;
}

bool writer_drew_identities(const writer *w) {
    for (size_t i = 0; i < w->counters.count; i++)
        if (w->counters.items[i]->drawn > 0) return true;
    return false;
}

void writer_mark_identities(const writer *w, arena *mem, table_schema *schema) {
    for (size_t i = 0; i < w->counters.count; i++) {
        const identity_counter *counter = w->counters.items[i];
        if (counter->drawn == 0) continue;
        int128 last = counter->first + (int128)(counter->drawn - 1) * counter->step;
        field_set_int(mem, fields_find(&schema->fields, counter->field->name),
                      FIELD_IDENTITY_HIGH_WATER_MARK, (int64_t)last);
    }
}

/* The layers. */

/* Puts `k->values` on top of the query so far, which goes by `alias`. */
static void add_layer(conforming *k, const char *alias) {
    bool needed = false;
    strbuf sql = {.mem = k->mem};
    for (size_t i = 0; i < k->count; i++) {
        bool changed = k->values[i] && k->values[i] != k->names[i];
        strbuf_text(&sql, i ? ", " : "SELECT ");
        if (changed) strbuf_format(&sql, "%s AS ", k->values[i]);
        strbuf_text(&sql, k->names[i]);
        needed |= changed;
        k->values[i] = NULL;
    }
    if (!needed) return;
    strbuf_text(&sql, " FROM (");
    strbuf_add(&sql, k->query);
    strbuf_format(&sql, ") AS %s", alias);
    k->query = strbuf_str(&sql);
}

/* A carried column keeps its name, by which a refusal may call it. */
static const char *source_value(const conforming *k, size_t position) {
    for (size_t i = k->fields->count; k->mapping->refusal && i < k->count; i++)
        if (k->given[i] == position) return k->names[i];
    return str_format(k->mem, "_silt_c%zu", position).ptr;
}

static silt_status first_value(conforming *k, size_t index, const char **out, silt_error *err) {
    const schema_field *field = &k->fields->items[index];
    size_t given = k->given[index];
    if (given == UNMATCHED) {
        if (is_identity(field)) return identity_sql(k->writer, field, out, err);
        str fallback;
        TRY(field_default_sql(k->mem, field, &fallback, err));
        *out = fallback.ptr;
        return SILT_OK;
    }
    TRY(value_cast(k->mem, field, &k->source->columns.items[given], source_value(k, given),
                   k->mapping->refusal, out, err));
    if (!k->mapping->fill_nulls) return field_check_settable(field, err);
    if (!is_identity(field)) return SILT_OK;
    const char *next = NULL;
    TRY(identity_sql(k->writer, field, &next, err));
    *out = str_format(k->mem, "coalesce(%s, %s)", *out, next).ptr;
    return SILT_OK;
}

static silt_status cast_layer(conforming *k, silt_error *err) {
    for (size_t i = 0; i < k->count; i++) {
        if (i < k->fields->count) TRY(first_value(k, i, &k->values[i], err));
        else k->values[i] = k->given[i] == UNMATCHED ? "NULL" : source_value(k, k->given[i]);
    }
    /* By position, since a query's columns may share a name. */
    strbuf alias = {.mem = k->mem};
    strbuf_text(&alias, "_silt_source");
    for (size_t i = 0; i < k->source->columns.count; i++)
        strbuf_format(&alias, "%s%s", i ? ", " : "(", source_value(k, i));
    if (k->source->columns.count > 0) strbuf_char(&alias, ')');
    add_layer(k, strbuf_str(&alias).ptr);
    return SILT_OK;
}

static void fit_layer(conforming *k) {
    for (size_t i = 0; i < k->fields->count; i++) {
        const schema_field *field = &k->fields->items[i];
        if (!field_has(field, FIELD_GENERATED))
            k->values[i] =
                value_fitted(k->mem, &k->writer->target, field, k->names[i], k->mapping->refusal);
    }
    add_layer(k, "_silt_rows");
}

static silt_status translate(const conforming *k, str subject, str spark, sql_stored *out,
                             silt_error *err) {
    silt_status status = sql_stored_from_spark(k->mem, spark, k->writer->target.schema, out, err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "cannot enforce %.*s of table \"%.*s\"", STR_ARG(subject),
                        STR_ARG(k->writer->target.name));
}

static silt_status generated_value(conforming *k, size_t index, silt_error *err) {
    arena *mem = k->mem;
    const schema_field *field = &k->fields->items[index];
    const char *name = k->names[index];
    sql_stored stored;
    TRY(translate(k, str_format(mem, "generated column \"%.*s\"", STR_ARG(field->name)),
                  field_get_text(mem, field, FIELD_GENERATED), &stored, err));
    const char *value =
        str_format(mem, "CAST(%.*s AS %s)", STR_ARG(stored.duckdb), sql_type(mem, field->type)).ptr;
    guard_list guards = {{.mem = mem}, k->mapping->refusal};
    if (k->given[index] != UNMATCHED) {
        str differs = str_format(mem, "%s IS DISTINCT FROM %s%s%s", name, value,
                                 k->mapping->fill_nulls ? " AND NULL IS DISTINCT FROM " : "",
                                 k->mapping->fill_nulls ? name : "");
        str problem = str_format(mem, "generated column \"%.*s\" must be %.*s, which is ",
                                 STR_ARG(field->name), STR_ARG(stored.spark));
        str message = str_format(mem, "%s || %s || ', not ' || %s", sql_text(mem, problem),
                                 value_shown(mem, value), value_shown(mem, name));
        guard_refuse(&guards, differs.ptr, message.ptr);
    }
    value = value_fitted(mem, &k->writer->target, field, value, k->mapping->refusal);
    k->values[index] = guarded(&guards, value);
    return SILT_OK;
}

static silt_status generate_layer(conforming *k, silt_error *err) {
    for (size_t i = 0; i < k->fields->count; i++)
        if (field_has(&k->fields->items[i], FIELD_GENERATED)) TRY(generated_value(k, i, err));
    add_layer(k, "_silt_rows");
    return SILT_OK;
}

/* In Delta, unlike in SQL, a condition that is NULL fails too. */
static silt_status add_check(const conforming *k, str subject, str spark, guard_list *guards,
                             silt_error *err) {
    arena *mem = k->mem;
    sql_stored stored;
    TRY(translate(k, subject, spark, &stored, err));
    strbuf message = {.mem = mem};
    sql_quote_text(&message, str_format(mem, "%.*s (%.*s) is violated by a row", STR_ARG(subject),
                                        STR_ARG(spark)));
    for (size_t i = 0; i < stored.columns.count; i++) {
        const str_list *path = &stored.columns.items[i];
        str label = str_format(mem, "%s%s = ", i ? ", " : " with ",
                               str_join(mem, path->items, path->count, ".").ptr);
        column_ref column = {.names = path->items, .depth = path->count};
        strbuf_format(&message, " || %s || %s", sql_text(mem, label),
                      value_shown(mem, value_at(mem, &column)));
    }
    guard_refuse(guards, str_format(mem, "%.*s IS NOT TRUE", STR_ARG(stored.duckdb)).ptr,
                 strbuf_str(&message).ptr);
    return SILT_OK;
}

static silt_status add_invariants(const conforming *k, const field_list *fields, guard_list *guards,
                                  silt_error *err) {
    for (size_t i = 0; i < fields->count; i++) {
        const schema_field *field = &fields->items[i];
        str invariant;
        TRY(field_invariant(k->mem, field, &invariant, err));
        if (invariant.ptr)
            TRY(add_check(k, str_format(k->mem, "the invariant on \"%.*s\"", STR_ARG(field->name)),
                          invariant, guards, err));
        TRY(add_invariants(k, &field->type->fields, guards, err));
    }
    return SILT_OK;
}

static silt_status check_layer(conforming *k, silt_error *err) {
    arena *mem = k->mem;
    guard_list guards = {{.mem = mem}, k->mapping->refusal};
    TRY(add_invariants(k, k->fields, &guards, err));
    str_pairs constraints = property_constraints(mem, k->writer->target.metadata);
    for (size_t i = 0; i < constraints.count; i++)
        TRY(add_check(k,
                      str_format(mem, "CHECK constraint %.*s", STR_ARG(constraints.items[i].key)),
                      constraints.items[i].value, &guards, err));
    /* DuckDB drops what no output depends on, so the checks ride on a column that is written. */
    size_t carrier = 0;
    while (carrier + 1 < k->fields->count && (k->fields->items[carrier].is_partition ||
                                              k->fields->items[carrier].type->kind == TYPE_VOID))
        carrier++;
    k->values[carrier] = guarded(&guards, k->names[carrier]);
    add_layer(k, "_silt_rows");

    str condition = k->mapping->condition;
    if (!condition.ptr) return SILT_OK;
    guards.sql = (strbuf){.mem = mem};
    str message = str_format(mem, "a new row does not meet the REPLACE WHERE condition (%.*s)",
                             STR_ARG(condition));
    guard_refuse(&guards, str_format(mem, "(%.*s) IS NOT TRUE", STR_ARG(condition)).ptr,
                 sql_text(mem, message));
    k->values[carrier] = guarded(&guards, k->names[carrier]);
    add_layer(k, sql_name(mem, k->mapping->label));
    return SILT_OK;
}

silt_status writer_rows(writer *w, const row_source *source, const row_mapping *mapping, str *out,
                        silt_error *err) {
    const field_list *fields = &w->target.schema->fields;
    if (fields->count == 0)
        return error_set(err, SILT_INVALID,
                         "To add them, write INSERT INTO ... WITH (mergeSchema = true) BY NAME.",
                         "table \"%.*s\" has no columns", STR_ARG(w->target.name));
    conforming k = {.writer = w,
                    .mem = w->mem,
                    .fields = fields,
                    .source = source,
                    .mapping = mapping,
                    .count = fields->count + mapping->carried.count,
                    .query = source->query};
    k.names = NEW_ARRAY(w->mem, const char *, k.count);
    k.values = NEW_ARRAY(w->mem, const char *, k.count);
    k.given = NEW_ARRAY(w->mem, size_t, k.count);
    for (size_t i = 0; i < k.count; i++) {
        k.names[i] =
            sql_name(w->mem, i < fields->count ? fields->items[i].name
                                               : mapping->carried.items[i - fields->count]);
        k.given[i] = UNMATCHED;
    }
    TRY(match_columns(&k, err));
    TRY(cast_layer(&k, err));
    fit_layer(&k);
    TRY(generate_layer(&k, err));
    TRY(check_layer(&k, err));
    *out = k.query;
    return SILT_OK;
}
