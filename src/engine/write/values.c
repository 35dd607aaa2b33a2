#include "engine/write/state.h"
#include "protocol/interval_type.h"
#include "sql/marks.h"
#include "sql/quote.h"
#include "sql/spark/stored.h"
#include "sql/type_text.h"
#include "sql/types.h"

#include <inttypes.h>

enum { SHOWN_CHARACTERS = 80 };

void guard_refuse(guard_list *guards, const char *condition, const char *message) {
    /* DuckDB reorders the sides of an AND, but never a CASE. */
    strbuf_format(&guards->sql, " WHEN CASE WHEN %s THEN %s%s) END THEN NULL", condition,
                  guards->refusal ? guards->refusal : "silt_refuse(", message);
}

const char *guarded(const guard_list *guards, const char *value) {
    if (guards->sql.len == 0) return value;
    return str_format(guards->sql.mem, "CASE%s ELSE %s END", strbuf_str(&guards->sql).ptr, value)
        .ptr;
}

const char *value_shown(arena *mem, const char *value) {
    return str_format(mem, "coalesce(left(CAST(%s AS VARCHAR), %d), 'NULL')", value,
                      SHOWN_CHARACTERS)
        .ptr;
}

static const char *field_of(arena *mem, const char *value, str name) {
    return str_format(mem, "struct_extract(%s, %s)", value, sql_text(mem, name)).ptr;
}

const char *value_at(arena *mem, const column_ref *column) {
    const char *value = sql_name(mem, column->names[0]);
    for (size_t i = 1; i < column->depth; i++) value = field_of(mem, value, column->names[i]);
    return value;
}

/* Casts. */

static str path_join(arena *mem, str path, str name) {
    return str_format(mem, "%.*s.%.*s", STR_ARG(path), STR_ARG(name));
}

/* DuckDB's cast would drop a field that the target lacks, without a word. */
static silt_status check_fields_kept(arena *mem, str path, const data_type *from,
                                     const data_type *to, silt_error *err) {
    if (from->kind != to->kind) return SILT_OK;
    if (from->key) TRY(check_fields_kept(mem, path, from->key, to->key, err));
    if (from->element) TRY(check_fields_kept(mem, path, from->element, to->element, err));
    for (size_t i = 0; i < from->fields.count; i++) {
        const schema_field *given = &from->fields.items[i];
        const schema_field *field = fields_find(&to->fields, given->name);
        if (!field)
            return error_set(
                err, SILT_INVALID, "To add it, write INSERT INTO ... WITH (mergeSchema = true).",
                "column \"%.*s\" has no field \"%.*s\"", STR_ARG(path), STR_ARG(given->name));
        TRY(check_fields_kept(mem, path_join(mem, path, field->name), given->type, field->type,
                              err));
    }
    return SILT_OK;
}

silt_status source_check_fields(arena *mem, const source_column *column, const schema_field *field,
                                silt_error *err) {
    if (column->type) return check_fields_kept(mem, field->name, column->type, field->type, err);
    if (!type_contains(field->type, TYPE_STRUCT) || !sql_type_names_fields(column->sql_type))
        return SILT_OK;
    const data_type *type = sql_type_with_intervals(mem, column->sql_type);
    if (type) return check_fields_kept(mem, field->name, type, field->type, err);
    return error_set(err, SILT_UNSUPPORTED, "Cast the value to the column's type first.",
                     "cannot match the fields of %.*s with those of column \"%.*s\"",
                     STR_ARG(column->sql_type), STR_ARG(field->name));
}

static bool cast_is_safe(const source_column *source, const data_type *to) {
    if (to->kind == TYPE_STRING) return true;
    /* The widest integers are the only types with values that their Delta type lacks. */
    if (!source->type || str_find(source->sql_type, STR("HUGEINT")) >= 0) return false;
    return type_equal(source->type, to) || type_can_widen(source->type, to);
}

const char *field_checked_cast(arena *mem, const schema_field *field, const char *value,
                               const char *refusal) {
    bool is_void = field->type->kind == TYPE_VOID;
    const char *cast = str_format(mem, "CAST(%s AS %s)", value, sql_type(mem, field->type)).ptr;
    str problem = str_format(mem, "\" does not fit column \"%.*s\" of type %s",
                             STR_ARG(field->name), is_void ? "VOID" : sql_type(mem, field->type));
    str message = str_format(mem, "'the value \"' || %s || %s", value_shown(mem, value),
                             sql_text(mem, problem));
    /* A cast that works may give NULL too, as that of JSON's null does. */
    str failed = str_format(mem, "try(%s IS NULL) IS NULL", cast);
    guard_list guards = {{.mem = mem}, refusal};
    guard_refuse(&guards, is_void ? "true" : failed.ptr, message.ptr);
    /* Unlike TRY_CAST, which blanks only the bad element of a list, try() fails as a whole. Outside
     * a CASE, DuckDB would hoist the repeated cast out of both. */
    return str_format(mem, "CASE WHEN %s IS NOT NULL THEN coalesce(try(%s), %s) END", value,
                      is_void ? "NULL" : cast, guarded(&guards, "NULL"))
        .ptr;
}

silt_status value_cast(arena *mem, const schema_field *field, const source_column *source,
                       const char *value, const char *refusal, const char **out, silt_error *err) {
    TRY(source_check_fields(mem, source, field, err));
    const char *type = sql_type(mem, field->type);
    bool is_void = field->type->kind == TYPE_VOID;
    if (!is_void && str_is(source->sql_type, type)) *out = value;
    else if (is_void || !cast_is_safe(source, field->type))
        *out = field_checked_cast(mem, field, value, refusal);
    else *out = str_format(mem, "CAST(%s AS %s)", value, type).ptr;
    return SILT_OK;
}

str field_cast_sql(arena *mem, const schema_field *field, str value) {
    if (field->type->kind == TYPE_STRING)
        return str_format(mem, "CAST(%.*s AS VARCHAR)", STR_ARG(value));
    str users = sql_mark_users(mem, value);
    return sql_mark_own(mem, str_format(mem, "list_transform([%.*s], lambda _silt_value: %s)[1]",
                                        STR_ARG(users),
                                        field_checked_cast(mem, field, "_silt_value", NULL)));
}

silt_status field_default_sql(arena *mem, const schema_field *field, str *out, silt_error *err) {
    str text = field_get_text(mem, field, FIELD_DEFAULT);
    sql_stored stored = {.duckdb = STR("NULL")};
    silt_status status = text.ptr ? sql_stored_from_spark(mem, text, NULL, &stored, err) : SILT_OK;
    if (status != SILT_OK)
        return error_prefix(err, status, "the default of column \"%.*s\"", STR_ARG(field->name));
    *out = str_format(mem, "CAST(%.*s AS %s)", STR_ARG(stored.duckdb), sql_type(mem, field->type));
    if (text.ptr) *out = sql_mark_own(mem, *out); /* VALUES puts it among the user's */
    return SILT_OK;
}

/* Nested values are taken apart and put together again, but only those with a part that changes. */

typedef struct {
    arena *mem;
    bool storing; /* value_stored, and not value_fitted */
    bool checks_as_spark;
    const char *refusal;
} rebuild;

typedef struct {
    const data_type *type;
    const char *value;
    str path; /* for messages */
    bool nullable;
    int depth;
} part;

static const char *rebuild_part(const rebuild *r, part p);

static part inner_part(const rebuild *r, const part *outer, str name, const data_type *type,
                       const char *value, bool nullable) {
    return (part){type, value, path_join(r->mem, outer->path, name), nullable, outer->depth + 1};
}

static const char *rebuild_struct(const rebuild *r, const part *p) {
    strbuf fields = {.mem = r->mem};
    bool changed = false;
    for (size_t i = 0; i < p->type->fields.count; i++) {
        const schema_field *field = &p->type->fields.items[i];
        if (r->storing && field->type->kind == TYPE_VOID) {
            changed = true;
            continue;
        }
        const char *before = field_of(r->mem, p->value, field->name);
        const char *after =
            rebuild_part(r, inner_part(r, p, field->name, field->type, before, field->nullable));
        changed |= after != before;
        strbuf_format(&fields, "%s%s := %s", fields.len ? ", " : "", sql_name(r->mem, field->name),
                      after);
    }
    if (!changed) return p->value;
    return str_format(r->mem, "CASE WHEN %s IS NOT NULL THEN struct_pack(%s) END", p->value,
                      strbuf_str(&fields).ptr)
        .ptr;
}

static const char *rebuild_array(const rebuild *r, const part *p) {
    const char *item = str_format(r->mem, "_silt_item%d", p->depth).ptr;
    const char *after = rebuild_part(
        r, inner_part(r, p, STR("element"), p->type->element, item, p->type->contains_null));
    if (after == item) return p->value;
    return str_format(r->mem, "list_transform(%s, lambda %s: %s)", p->value, item, after).ptr;
}

static const char *rebuild_map(const rebuild *r, const part *p) {
    const char *entry = str_format(r->mem, "_silt_entry%d", p->depth).ptr;
    const char *key = field_of(r->mem, entry, STR("key"));
    const char *value = field_of(r->mem, entry, STR("value"));
    const char *new_key = rebuild_part(r, inner_part(r, p, STR("key"), p->type->key, key, true));
    const char *new_value = rebuild_part(
        r, inner_part(r, p, STR("value"), p->type->element, value, p->type->contains_null));
    if (new_key == key && new_value == value) return p->value;
    return str_format(r->mem,
                      "map_from_entries(list_transform(map_entries(%s), "
                      "lambda %s: {'key': %s, 'value': %s}))",
                      p->value, entry, new_key, new_value)
        .ptr;
}

/* In standard SQL, spaces past the length are dropped, and only other characters are too many. */
static const char *fit_length(const rebuild *r, const part *p, guard_list *guards) {
    arena *mem = r->mem;
    const char *counted =
        r->checks_as_spark ? p->value : str_format(mem, "rtrim(%s, ' ')", p->value).ptr;
    int32_t most = p->type->max_length;
    str problem = str_format(mem, "\" is too long for column \"%.*s\" of type %s(%" PRId32 ")",
                             STR_ARG(p->path), p->type->is_char ? "CHAR" : "VARCHAR", most);
    guard_refuse(guards, str_format(mem, "length(%s) > %" PRId32, counted, most).ptr,
                 str_format(mem, "'the value \"' || %s || %s", value_shown(mem, p->value),
                            sql_text(mem, problem))
                     .ptr);
    if (p->type->is_char) return str_format(mem, "rpad(%s, %" PRId32 ", ' ')", p->value, most).ptr;
    return str_format(mem, "left(%s, %" PRId32 ")", p->value, most).ptr;
}

/* The months or microseconds that a file holds for an interval. */
static const char *interval_count(arena *mem, const part *p) {
    if (p->type->kind == TYPE_LONG) return str_format(mem, "epoch_us(%s)", p->value).ptr;
    return str_format(mem, "(12 * year(%s) + month(%s))", p->value, p->value).ptr;
}

/* DuckDB's one INTERVAL has months, days and a time, and a column has room for only some. */
static void fit_interval(arena *mem, const part *p, guard_list *guards) {
    interval_unit last = p->type->interval.last;
    const char *value = p->value, *count = interval_count(mem, p);
    str foreign = p->type->kind == TYPE_LONG
                      ? str_format(mem, "year(%s) <> 0 OR month(%s) <> 0", value, value)
                      : str_format(mem, "%s - to_months(CAST(%s AS INTEGER)) <> INTERVAL '0 days'",
                                   value, count);
    str problem = str_format(mem, "\" does not fit column \"%.*s\" of type %s", STR_ARG(p->path),
                             type_name(mem, p->type).ptr);
    str message = str_format(mem, "'the value \"' || %s || %s", value_shown(mem, value),
                             sql_text(mem, problem));
    int64_t step = last == UNIT_OF_SECONDS ? 1 : interval_unit_size(last);
    guard_refuse(guards,
                 str_format(mem, "%s OR %s %% %" PRId64 " <> 0", foreign.ptr, count, step).ptr,
                 message.ptr);
}

static bool has_required_field(const data_type *type) {
    for (size_t i = 0; i < type->fields.count; i++)
        if (!type->fields.items[i].nullable || has_required_field(type->fields.items[i].type))
            return true;
    return false;
}

static const char *rebuild_part(const rebuild *r, part p) {
    arena *mem = r->mem;
    guard_list guards = {{.mem = mem}, r->refusal};
    if (!r->storing && (!p.nullable || (r->checks_as_spark && has_required_field(p.type)))) {
        str message = str_format(mem, "NOT NULL constraint failed: column \"%.*s\" cannot be NULL",
                                 STR_ARG(p.path));
        guard_refuse(&guards, str_format(mem, "%s IS NULL", p.value).ptr, sql_text(mem, message));
    }
    const char *value = p.value;
    if (p.type->kind == TYPE_STRUCT) value = rebuild_struct(r, &p);
    else if (p.type->kind == TYPE_ARRAY) value = rebuild_array(r, &p);
    else if (p.type->kind == TYPE_MAP) value = rebuild_map(r, &p);
    else if (!r->storing && p.type->max_length > 0) value = fit_length(r, &p, &guards);
    else if (!r->storing && p.type->interval.first) fit_interval(mem, &p, &guards);
    else if (p.type->interval.first) value = interval_count(mem, &p);
    else if (r->storing && p.type->kind == TYPE_VARIANT) {
        /* Left to itself DuckDB would shred it, which takes a table feature of its own. */
        value = str_format(mem, "CASE WHEN %s IS NOT NULL THEN variant_to_parquet_variant(%s) END",
                           value, value)
                    .ptr;
    }
    return guarded(&guards, value);
}

const char *value_fitted(arena *mem, const write_target *table, const schema_field *field,
                         const char *value, const char *refusal) {
    part whole = {field->type, value, field->name, field->nullable, 0};
    /* The log cannot tell an empty partition value from NULL, so the checks must not either. */
    if (field->is_partition &&
        (field->type->kind == TYPE_STRING || field->type->kind == TYPE_BINARY))
        whole.value = str_format(mem, "nullif(%s, '')", value).ptr;
    rebuild fitting = {.mem = mem, .checks_as_spark = table->checks_as_spark, .refusal = refusal};
    return rebuild_part(&fitting, whole);
}

const char *value_stored(arena *mem, const data_type *type, const char *value) {
    return rebuild_part(&(rebuild){.mem = mem, .storing = true},
                        (part){.type = type, .value = value});
}
