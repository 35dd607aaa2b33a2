/* JSON on its way to typed values: from_json, and variants. Each kernel gives JSON or text again,
 * of a kind that DuckDB's casts read as Spark would have read the original. */
#include "sql/spark/kernels/parts.h"

#include "base/json.h"
#include "sql/text.h"
#include "sql/types.h"

#include <stdlib.h>

enum { DOUBLE_DIGITS = 15 };

static str raw_text(yyjson_val *value) {
    return yyjson_is_raw(value) ? (str){yyjson_get_raw(value), yyjson_get_len(value)} : STR_NULL;
}

/* from_json. What does not fit its type is NULL, and so is an array or a map that holds such. */

static str conform_number(arena *mem, const data_type *type, yyjson_val *value) {
    str text = raw_text(value);
    decimal_digits d;
    scalar number;
    int128 unscaled = 0;
    if (type->kind <= TYPE_LONG)
        return text.ptr && scalar_parse(type, text, &number) && !strpbrk(str_cstr(mem, text), ".eE")
                   ? scalar_format(mem, &number)
                   : STR_NULL;
    if (type->kind != TYPE_DECIMAL && text.ptr && digits_parse(mem, text, &d))
        return scalar_format(
            mem, &(scalar){.kind = type->kind, .real = digits_real(mem, &d, type->kind)});
    if (!text.ptr) text = json_str(value);
    if (type->kind != TYPE_DECIMAL) {
        static const char *const words[] = {"NaN",      "+INF", "+Infinity",
                                            "Infinity", "-INF", "-Infinity"};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (str_is(text, words[i])) return text;
        return STR_NULL;
    }
    strbuf plain = {.mem = mem};
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] != ',') strbuf_char(&plain, text.ptr[i]);
    if (!digits_parse(mem, strbuf_str(&plain), &d)) return STR_NULL;
    digits_round(&d, type->scale, false);
    return digits_unscaled(&d, type->precision, type->scale, &unscaled)
               ? digits_plain(mem, &d, type->scale, false)
               : STR_NULL;
}

/* As text; absent if it does not fit. */
static str conform_atom(arena *mem, const data_type *type, yyjson_val *value) {
    int64_t seconds = 0;
    if (type->kind == TYPE_BOOLEAN)
        return yyjson_is_bool(value) ? json_write(mem, value) : STR_NULL;
    if (type->kind < TYPE_STRING) return conform_number(mem, type, value);
    if (type->kind == TYPE_STRING && !yyjson_is_str(value)) {
        strbuf text = {.mem = mem};
        spark_json_write(&text, value);
        return strbuf_str(&text);
    }
    if (type->kind == TYPE_TIMESTAMP && str_to_int64(raw_text(value), &seconds) &&
        !__builtin_mul_overflow(seconds, MICROS_PER_SECOND, &seconds))
        return scalar_format(mem, &(scalar){.kind = TYPE_TIMESTAMP, .integer = seconds});
    if (type->kind == TYPE_TIMESTAMP_NTZ && spark_time_has_zone(json_str(value))) return STR_NULL;
    return type->kind == TYPE_STRING || spark_respell_time(mem, type->kind, json_str(value)).ptr
               ? json_str(value)
               : STR_NULL;
}

static bool conform(strbuf *out, const data_type *type, yyjson_val *value);

static void conform_struct(strbuf *out, const data_type *type, yyjson_val *object) {
    for (size_t i = 0; i < type->fields.count; i++) {
        const schema_field *field = &type->fields.items[i];
        strbuf_char(out, i ? ',' : '{');
        json_quote(out, field->name);
        strbuf_char(out, ':');
        str kept = STR("null");
        yyjson_obj_iter members = yyjson_obj_iter_with(object);
        for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
            strbuf member = {.mem = out->mem};
            if (str_eq(json_str(key), field->name) &&
                conform(&member, field->type, yyjson_obj_iter_get_val(key)))
                kept = strbuf_str(&member);
        }
        strbuf_add(out, kept);
    }
    strbuf_char(out, '}');
}

static bool conform_items(strbuf *out, const data_type *type, yyjson_val *value) {
    bool is_array = type->kind == TYPE_ARRAY;
    if (is_array ? !yyjson_is_arr(value) : !yyjson_is_obj(value)) return false;
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    strbuf_char(out, is_array ? '[' : '{');
    for (size_t i = 0; i < yyjson_get_len(value); i++) {
        if (i) strbuf_char(out, ',');
        yyjson_val *item = is_array ? yyjson_arr_iter_next(&items) : yyjson_obj_iter_next(&members);
        if (!is_array) {
            json_quote(out, json_str(item));
            strbuf_char(out, ':');
            item = yyjson_obj_iter_get_val(item);
        }
        if (!conform(out, type->element, item)) return false;
    }
    strbuf_char(out, is_array ? ']' : '}');
    return true;
}

static bool conform(strbuf *out, const data_type *type, yyjson_val *value) {
    if (yyjson_is_null(value)) {
        strbuf_text(out, "null");
        return true;
    }
    if (type->kind == TYPE_STRUCT) {
        conform_struct(out, type, value);
        return yyjson_is_obj(value);
    }
    if (type_is_nested(type)) return conform_items(out, type, value);
    str text = conform_atom(out->mem, type, value);
    json_quote(out, text);
    return text.ptr;
}

/* JSON and a type. Every value that is not nested comes as a string. */
static silt_status json_conform(kernel_call *k) {
    if (!k->memo)
        TRY(sql_parse_type(k->lasting, k->args[1].bytes, SQL_SPARK, (data_type **)&k->memo,
                           k->err));
    const data_type *type = k->memo;
    yyjson_val *root = NULL;
    TRY(spark_json_read(k->mem, k->args[0].bytes, true, &root, k->err));
    if (kernel_trim(k->args[0].bytes).len == 0) return give_null(k);
    strbuf out = {.mem = k->mem};
    if (type->kind == TYPE_STRUCT) {
        conform_struct(&out, type, root);
    } else if (type->kind == TYPE_ARRAY && type->element->kind == TYPE_STRUCT &&
               yyjson_is_obj(root)) {
        strbuf_char(&out, '[');
        conform_struct(&out, type->element, root);
        strbuf_char(&out, ']');
    } else if (!type_is_nested(type) || !conform_items(&out, type, root)) {
        return give_null(k);
    }
    return give_text(k, strbuf_str(&out));
}

/* Variants. Spark sorts an object's keys, and keeps 1.50 as a decimal, which it prints as 1.5.
 * DuckDB makes a double of it: the same value, as long as it has few enough digits. */

static silt_status write_number(kernel_call *k, strbuf *out, str text, bool is_new) {
    decimal_digits d;
    int64_t whole = 0;
    if (!digits_parse(k->mem, text, &d))
        return error_set(k->err, SILT_UNSUPPORTED, NULL,
                         "a variant holds a number that JSON lacks");
    int64_t places = (int64_t)d.count - d.point;
    bool has_exponent = strpbrk(str_cstr(k->mem, text), "eE");
    if (!str_to_int64(text, &whole) && ((is_new && (d.count > DOUBLE_DIGITS || has_exponent)) ||
                                        d.point > 18 || d.point < -DOUBLE_DIGITS))
        return error_set(k->err, SILT_UNSUPPORTED, NULL,
                         "a variant cannot keep the number %.*s as Spark does",
                         STR_ARG(str_clip(text, 60)));
    d.is_negative &= d.count > 0;
    strbuf_add(out, digits_plain(k->mem, &d, places, false));
    return SILT_OK;
}

static int key_order(const void *a, const void *b) {
    return str_compare(json_str(*(yyjson_val *const *)a), json_str(*(yyjson_val *const *)b));
}

static silt_status write_variant(kernel_call *k, strbuf *out, yyjson_val *value, bool is_new) {
    if (yyjson_is_raw(value)) return write_number(k, out, raw_text(value), is_new);
    if (yyjson_is_str(value)) spark_json_quote(out, json_str(value), false);
    else if (!yyjson_is_ctn(value)) spark_json_write(out, value);
    if (!yyjson_is_ctn(value)) return SILT_OK;
    bool is_array = yyjson_is_arr(value);
    size_t count = yyjson_get_len(value);
    yyjson_val **parts = NEW_ARRAY(k->mem, yyjson_val *, count + 1);
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    for (size_t i = 0; i < count; i++)
        parts[i] = is_array ? yyjson_arr_iter_next(&items) : yyjson_obj_iter_next(&members);
    if (!is_array) qsort((void *)parts, count, sizeof(yyjson_val *), key_order);
    strbuf_char(out, is_array ? '[' : '{');
    for (size_t i = 0; i < count; i++) {
        if (i) strbuf_char(out, ',');
        if (!is_array && i && str_eq(json_str(parts[i - 1]), json_str(parts[i])))
            return error_set(k->err, SILT_INVALID, NULL,
                             "a variant cannot have the key \"%.*s\" twice",
                             STR_ARG(str_clip(json_str(parts[i]), 100)));
        if (!is_array) {
            spark_json_quote(out, json_str(parts[i]), false);
            strbuf_char(out, ':');
        }
        TRY(write_variant(k, out, is_array ? parts[i] : yyjson_obj_iter_get_val(parts[i]), is_new));
    }
    strbuf_char(out, is_array ? ']' : '}');
    return SILT_OK;
}

static silt_status give_variant(kernel_call *k, yyjson_val *root, bool is_new) {
    strbuf out = {.mem = k->mem};
    TRY(write_variant(k, &out, root, is_new));
    return give_text(k, strbuf_str(&out));
}

static silt_status read_strictly(kernel_call *k, yyjson_val **root) {
    silt_status status =
        json_parse(k->mem, k->args[0].bytes, YYJSON_READ_NUMBER_AS_RAW | YYJSON_READ_STOP_WHEN_DONE,
                   root, k->err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(k->err, status == SILT_CORRUPT ? SILT_INVALID : status,
                        "cannot make a variant");
}

static silt_status variant_json(kernel_call *k) {
    yyjson_val *root = NULL;
    TRY(read_strictly(k, &root));
    return give_variant(k, root, true);
}

static silt_status give_number(kernel_call *k, yyjson_val *root, int64_t to) {
    decimal_digits d;
    if (to > TYPE_STRING || !digits_parse(k->mem, raw_text(root), &d))
        return error_set(k->err, SILT_UNSUPPORTED, NULL,
                         "a number in a variant cannot be cast to this type");
    if (to == TYPE_BOOLEAN) return give_text(k, d.count ? STR("true") : STR("false"));
    return give_text(k, to <= TYPE_LONG && d.point < 40 ? digits_plain(k->mem, &d, 0, false)
                                                        : raw_text(root));
}

/* A variant's JSON, DuckDB's name for its type, and a type_kind. It gives what a cast from STRING
 * to that kind turns into Spark's value; for TYPE_VARIANT, Spark's JSON. */
static silt_status variant_text(kernel_call *k) {
    yyjson_val *root = NULL;
    int64_t to = k->args[2].integer;
    TRY(read_strictly(k, &root));
    if (yyjson_is_null(root)) return give_null(k);
    if (yyjson_is_str(root) && !sql_word_in(k->args[1].bytes, "VARCHAR DATE") &&
        (to < TYPE_DATE || to == TYPE_VARIANT))
        return error_set(k->err, SILT_UNSUPPORTED, NULL,
                         "a variant that holds a %.*s cannot be cast to this type",
                         STR_ARG(str_clip(k->args[1].bytes, 100)));
    if (yyjson_is_str(root) && to != TYPE_VARIANT) return give_text(k, json_str(root));
    if (to == TYPE_STRING || to == TYPE_VARIANT) return give_variant(k, root, false);
    if (yyjson_is_raw(root)) return give_number(k, root, to);
    if (yyjson_is_bool(root) && to < TYPE_STRING)
        return give_text(k, yyjson_is_true(root) ? STR("1") : STR("0"));
    return kernel_cannot_cast(k, "a value of this type");
}

const spark_kernel json_schema_kernels[] = {{"json_conform", "ss", KERNEL_TEXT, json_conform},
                                            {"variant_json", "s", KERNEL_TEXT, variant_json},
                                            {"variant_text", "ssl", KERNEL_TEXT, variant_text},
                                            {0}};
