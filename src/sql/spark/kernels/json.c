/* JSON as Spark's library reads and writes it, and the paths of get_json_object. */
#include "sql/spark/kernels/parts.h"

#include "base/json.h"

#include <math.h>

/* Paths. */

bool spark_json_take_step(str *path, spark_json_step *out) {
    *out = (spark_json_step){0};
    if (!path->ptr) return false;
    str inside;
    if (str_has_prefix(*path, STR("."))) {
        size_t end = 1;
        while (end < path->len && path->ptr[end] != '.' && path->ptr[end] != '[') end++;
        out->name = str_slice(*path, 1, end);
        *path = str_skip(*path, end);
        out->is_bare = true;
    } else if (str_has_prefix(*path, STR("['"))) {
        if (!str_cut(str_skip(*path, 2), '\'', &out->name, &inside) ||
            !str_has_prefix(inside, STR("]")) || str_find(out->name, STR("?")) >= 0)
            return false;
        *path = str_skip(inside, 1);
    } else {
        return str_has_prefix(*path, STR("[")) && str_cut(str_skip(*path, 1), ']', &inside, path) &&
               inside.len > 0 && inside.ptr[0] >= '0' && str_to_int64(inside, &out->position);
    }
    /* Spark passes over spaces before a name. */
    return out->name.len > 0 && (unsigned char)out->name.ptr[0] > ' ' && out->name.ptr[0] != '*';
}

/* Splits a path at its [*]. Without one, `*each` is absent. */
static bool split_path(str path, str *before, str *each) {
    if (!kernel_accept(&path, '$')) return false;
    *before = path;
    *each = STR_NULL;
    for (spark_json_step step = {.name = STR("")}; path.len > 0;) {
        /* After a position, or after another, Spark gives it other rules. */
        if (!each->ptr && step.name.ptr && str_has_prefix(path, STR("[*]"))) {
            before->len -= path.len;
            *each = path = str_skip(path, strlen("[*]"));
        } else if (!spark_json_take_step(&path, &step)) {
            return false;
        }
    }
    return true;
}

bool spark_json_path_is_known(str path) {
    str before, each;
    return split_path(path, &before, &each);
}

/* Of members with one name, the first that gives something counts. A null member gives nothing. */
static yyjson_val *follow(yyjson_val *value, str path, bool any_case) {
    spark_json_step step;
    if (!value || path.len == 0) return value;
    if (!spark_json_take_step(&path, &step)) return NULL;
    if (!step.name.ptr) return follow(yyjson_arr_get(value, (size_t)step.position), path, any_case);
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        yyjson_val *member = yyjson_obj_iter_get_val(key);
        bool is_named = any_case && step.is_bare ? str_eq_nocase(json_str(key), step.name)
                                                 : str_eq(json_str(key), step.name);
        if (!is_named || yyjson_is_null(member)) continue;
        yyjson_val *found = follow(member, path, any_case);
        if (found) return found;
    }
    return NULL;
}

/* Reading. Spark also takes 'single quotes', and control characters inside strings. */

static str as_strict_json(arena *mem, str text) {
    strbuf out = {.mem = mem};
    char quote = 0;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (quote && c == '\\' && i + 1 < text.len) {
            if (text.ptr[++i] != '\'') strbuf_char(&out, '\\');
            strbuf_char(&out, text.ptr[i]);
        } else if (quote ? c == quote : c == '"' || c == '\'') {
            quote = (char)(quote ? 0 : c);
            strbuf_char(&out, '"');
        } else if (quote && (c == '"' || (unsigned char)c < ' ')) {
            strbuf_format(&out, "\\u%04X", c);
        } else {
            strbuf_char(&out, c);
        }
    }
    return strbuf_str(&out);
}

/* Writing, as Spark's JSON library does. */

void spark_json_quote(strbuf *out, str text, bool escapes_surrogates) {
    static const char named[] = "\"\\\b\t\n\f\r", letters[] = "\"\\btnfr";
    const unsigned char *bytes = (const unsigned char *)text.ptr;
    strbuf_char(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        const char *escape = bytes[i] ? strchr(named, bytes[i]) : NULL;
        if (escape) {
            strbuf_format(out, "\\%c", letters[escape - named]);
        } else if (bytes[i] < ' ') {
            strbuf_format(out, "\\u%04X", bytes[i]);
        } else if (bytes[i] < 0xF0 || !escapes_surrogates || i + 3 >= text.len) {
            strbuf_char(out, text.ptr[i]);
        } else { /* four bytes of UTF-8 become a pair of surrogates */
            unsigned point = bytes[i] & 0x07;
            for (int more = 0; more < 3; more++) point = point << 6 | (bytes[++i] & 0x3F);
            point -= 0x10000;
            strbuf_format(out, "\\u%04X\\u%04X", 0xD800 | point >> 10, 0xDC00 | (point & 0x3FF));
        }
    }
    strbuf_char(out, '"');
}

static void write_number(strbuf *out, str text) {
    scalar value;
    if (!strpbrk(str_cstr(out->mem, text), ".eE"))
        strbuf_add(out, str_is(text, "-0") ? STR("0") : text);
    else if (scalar_parse(&(data_type){.kind = TYPE_DOUBLE}, text, &value))
        strbuf_add(out, spark_show(out->mem, &value));
    else strbuf_text(out, text.ptr[0] == '-' ? "\"-Infinity\"" : "\"Infinity\"");
}

void spark_json_write(strbuf *out, yyjson_val *value) {
    if (yyjson_is_str(value)) spark_json_quote(out, json_str(value), true);
    else if (yyjson_is_raw(value))
        write_number(out, (str){yyjson_get_raw(value), yyjson_get_len(value)});
    else if (!yyjson_is_ctn(value)) strbuf_add(out, json_write(out->mem, value));
    if (!yyjson_is_ctn(value)) return;
    bool is_array = yyjson_is_arr(value);
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    strbuf_char(out, is_array ? '[' : '{');
    for (size_t i = 0; i < yyjson_get_len(value); i++) {
        if (i) strbuf_char(out, ',');
        yyjson_val *item = is_array ? yyjson_arr_iter_next(&items) : yyjson_obj_iter_next(&members);
        if (!is_array) {
            spark_json_quote(out, json_str(item), true);
            strbuf_char(out, ':');
            item = yyjson_obj_iter_get_val(item);
        }
        spark_json_write(out, item);
    }
    strbuf_char(out, is_array ? ']' : '}');
}

silt_status spark_json_read(arena *mem, str json, bool takes_nan, yyjson_val **out,
                            silt_error *err) {
    *out = NULL;
    json = str_trim(as_strict_json(mem, json));
    /* What follows the value is never looked at, if it stands apart from a number or a word. */
    bool is_word = json.len > 0 && !strchr("{[\"", json.ptr[0]);
    for (size_t i = 0; is_word && i < json.len; i++)
        if ((unsigned char)json.ptr[i] <= ' ') json.len = i;
    yyjson_read_flag flags = YYJSON_READ_NUMBER_AS_RAW | (is_word ? 0 : YYJSON_READ_STOP_WHEN_DONE);
    if (takes_nan) flags |= YYJSON_READ_ALLOW_INF_AND_NAN;
    silt_status status = json_parse(mem, json, flags, out, err);
    /* Spark's parser goes deeper than ours, and takes half of a surrogate pair. */
    if (status == SILT_CORRUPT && !strstr(err->message, "surrogate")) return SILT_OK;
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, SILT_UNSUPPORTED, "cannot give Spark's value for this JSON");
}

/* The kernels. One match of a [*] comes as it is, and more come as an array. */

static silt_status give_each(kernel_call *k, yyjson_val *array, str path) {
    strbuf text = {.mem = k->mem};
    size_t count = 0;
    yyjson_arr_iter items = yyjson_arr_iter_with(array);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        if (!(item = follow(item, path, false))) continue;
        strbuf_char(&text, count++ ? ',' : '[');
        spark_json_write(&text, item);
    }
    if (count == 0) return give_null(k);
    if (count > 1) strbuf_char(&text, ']');
    return give_text(k, str_skip(strbuf_str(&text), count == 1));
}

static silt_status give_value(kernel_call *k, yyjson_val *value) {
    if (yyjson_is_str(value)) return give_text(k, json_str(value));
    strbuf text = {.mem = k->mem};
    spark_json_write(&text, value);
    return give_text(k, strbuf_str(&text));
}

/* JSON, a path, and whether this is column:path, for which bare names match in any case. */
static silt_status json_get(kernel_call *k) {
    str before, each;
    yyjson_val *found = NULL;
    if (!split_path(k->args[1].bytes, &before, &each))
        return error_set(k->err, SILT_UNSUPPORTED, NULL, "the JSON path '%.*s' is not supported",
                         STR_ARG(str_clip(k->args[1].bytes, 100)));
    TRY(spark_json_read(k->mem, k->args[0].bytes, false, &found, k->err));
    found = follow(found, before, k->args[2].integer);
    if (!found || (k->args[2].integer && yyjson_is_null(found))) return give_null(k);
    return each.ptr ? give_each(k, found, each) : give_value(k, found);
}

/* For json_tuple, in which the last member of that name counts, unless it is null. */
static silt_status json_member(kernel_call *k) {
    yyjson_val *root = NULL, *found = NULL;
    TRY(spark_json_read(k->mem, k->args[0].bytes, false, &root, k->err));
    yyjson_obj_iter members = yyjson_obj_iter_with(root);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        yyjson_val *member = yyjson_obj_iter_get_val(key);
        if (str_eq(json_str(key), k->args[1].bytes) && !yyjson_is_null(member)) found = member;
    }
    return found ? give_value(k, found) : give_null(k);
}

static silt_status json_length(kernel_call *k) {
    yyjson_val *root = NULL;
    TRY(spark_json_read(k->mem, k->args[0].bytes, false, &root, k->err));
    return yyjson_is_arr(root) ? give_long(k, (int64_t)yyjson_arr_size(root)) : give_null(k);
}

/* It gives the keys as a JSON array. */
static silt_status json_keys(kernel_call *k) {
    yyjson_val *root = NULL;
    TRY(spark_json_read(k->mem, k->args[0].bytes, false, &root, k->err));
    if (!yyjson_is_obj(root)) return give_null(k);
    str_list keys = {0};
    yyjson_obj_iter members = yyjson_obj_iter_with(root);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));)
        VEC_PUSH(k->mem, &keys, json_str(key));
    strbuf text = {.mem = k->mem};
    json_quote_list(&text, keys.items, keys.count);
    return give_text(k, strbuf_str(&text));
}

static silt_status json_scalar(kernel_call *k) {
    const scalar *value = &k->args[0];

    bool is_real = value->kind == TYPE_FLOAT || value->kind == TYPE_DOUBLE;
    str text = spark_java_text(k->mem, value);
    if (is_real ? isfinite(value->real) : value->kind < TYPE_STRING) return give_text(k, text);
    strbuf quoted = {.mem = k->mem};
    spark_json_quote(&quoted, text, false);
    return give_text(k, strbuf_str(&quoted));
}

const spark_kernel json_kernels[] = {
    {"json_get", "ssl", KERNEL_TEXT, json_get},     {"json_member", "ss", KERNEL_TEXT, json_member},
    {"json_length", "s", KERNEL_LONG, json_length}, {"json_keys", "s", KERNEL_TEXT, json_keys},
    {"json_scalar", "*", KERNEL_TEXT, json_scalar}, {0}};
