/* action_parse.c: actions from JSON. */
#include "base/bounds.h"
#include "protocol/action_layout.h"

typedef struct {
    arena *mem;
    action_record record;
    strbuf unknown;
    silt_error *err;
} reader;

static const char *const kind_names[] = {
    [MEMBER_TEXT] = "a string",          [MEMBER_INT64] = "an integer",
    [MEMBER_INT32] = "a 32-bit integer", [MEMBER_BOOL] = "true or false",
    [MEMBER_PAIRS] = "an object",        [MEMBER_LIST] = "a list of strings",
    [MEMBER_OBJECT] = "an object",
};

static bool is_integer_within(yyjson_val *value, int64_t least, int64_t most) {
    if (yyjson_is_uint(value)) return yyjson_get_uint(value) <= (uint64_t)most;
    return yyjson_is_sint(value) && yyjson_get_sint(value) >= least;
}

static bool read_list(arena *mem, yyjson_val *value, str_list *out) {
    *out = (str_list){0};
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        if (!yyjson_is_str(item)) return false;
        VEC_PUSH(mem, out, json_str(item));
    }
    return yyjson_is_arr(value);
}

/* False if the value is of the wrong kind. */
static bool read_value(reader *r, const action_member *member, yyjson_val *value) {
    void *place = (char *)&r->record + member->offset;
    switch (member->kind) {
    case MEMBER_TEXT: *(str *)place = json_str(value); return yyjson_is_str(value);
    case MEMBER_INT64:
        if (!is_integer_within(value, INT64_MIN, INT64_MAX)) return false;
        *(int64_t *)place = yyjson_get_sint(value);
        return true;
    case MEMBER_INT32:
        if (!is_integer_within(value, INT32_MIN, INT32_MAX)) return false;
        *(int32_t *)place = (int32_t)yyjson_get_sint(value);
        return true;
    case MEMBER_BOOL: *(bool *)place = yyjson_is_true(value); return yyjson_is_bool(value);
    case MEMBER_PAIRS: *(str_pairs *)place = json_pairs(r->mem, value); return yyjson_is_obj(value);
    case MEMBER_LIST: return read_list(r->mem, value, place);
    case MEMBER_OBJECT: return yyjson_is_obj(value);
    default: return true;
    }
}

static void keep_unknown(strbuf *out, yyjson_val *key, yyjson_val *value) {
    if (out->len) strbuf_char(out, ',');
    json_quote(out, json_str(key));
    strbuf_char(out, ':');
    strbuf_add(out, json_write(out->mem, value));
}

static const action_member *find_member(const action_member *members, str key) {
    for (const action_member *member = members; member->key; member++)
        if (member->key[0] == key.ptr[0] && str_is(key, member->key)) return member;
    return NULL;
}

/* `unknown` is NULL where members that we do not know need not be kept. */
static silt_status read_object(reader *r, const char *name, const action_member *members,
                               yyjson_val *object, strbuf *unknown) {
    uint32_t seen = 0;
    yyjson_obj_iter items = yyjson_obj_iter_with(object);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&items));) {
        yyjson_val *value = yyjson_obj_iter_get_val(key);
        if (yyjson_is_null(value)) continue;
        const action_member *member = find_member(members, json_str(key));
        if (!member) {
            if (unknown) keep_unknown(unknown, key, value);
        } else if (read_value(r, member, value)) {
            seen |= UINT32_C(1) << (member - members);
            if (member->flag_offset) *(bool *)((char *)&r->record + member->flag_offset) = true;
            if (member->children) TRY(read_object(r, member->key, member->children, value, NULL));
        } else if (r->record.entry.kind != ACTION_COMMIT_INFO) {
            return error_set(r->err, SILT_CORRUPT, NULL, "%s.%s is not %s", name, member->key,
                             kind_names[member->kind]);
        }
    }
    for (const action_member *member = members; member->key; member++)
        if (member->presence == WHEN_REQUIRED && !(seen >> (member - members) & 1))
            return error_set(r->err, SILT_CORRUPT, NULL, "%s.%s is missing", name, member->key);
    return SILT_OK;
}

static silt_status attach_deletion_vector(reader *r, add_file *file) {
    dv_descriptor *dv = NEW(r->mem, dv_descriptor);
    *dv = r->record.dv;
    str type = r->record.dv_storage_type;
    if (!str_is(type, "u") && !str_is(type, "p") && !str_is(type, "i"))
        return error_set(r->err, SILT_CORRUPT, NULL,
                         "a deletion vector has the unknown storage type \"%.*s\"",
                         STR_ARG(str_clip(type, 20)));
    if (dv->offset < 0 || dv->size_in_bytes < 0 || dv->cardinality < 0)
        return error_set(r->err, SILT_CORRUPT, NULL,
                         "a deletion vector has a negative offset, size or cardinality");
    dv->storage_type = type.ptr[0];
    file->deletion_vector = dv;
    return SILT_OK;
}

static silt_status finish_file(reader *r, add_file *file) {
    if (file->path.len == 0 || memchr(file->path.ptr, '\0', file->path.len))
        return error_set(r->err, SILT_CORRUPT, NULL, "a file's path is empty or holds a NUL");
    if (file->size < 0)
        return error_set(r->err, SILT_CORRUPT, NULL, "file \"%.*s\" has a negative size",
                         STR_ARG(file->path));
    file_extras extras = r->record.extras;
    if (r->unknown.len) extras.unknown = strbuf_str(&r->unknown);
    if (extras.tags.count || extras.clustering_provider.ptr || extras.unknown.ptr) {
        file_extras *kept = NEW(r->mem, file_extras);
        *kept = extras;
        file->extras = kept;
    }
    return r->record.has_dv ? attach_deletion_vector(r, file) : SILT_OK;
}

static silt_status finish_metadata(reader *r, table_metadata *metadata) {
    if (r->unknown.len) metadata->unknown = strbuf_str(&r->unknown);
    str provider = r->record.format_provider;
    if (!provider.ptr || str_is_nocase(provider, "parquet")) return SILT_OK;
    return error_set(r->err, SILT_UNSUPPORTED, NULL,
                     "the table's data files are \"%.*s\", and silt reads only Parquet",
                     STR_ARG(str_clip(provider, 100)));
}

silt_status action_parse_body(arena *mem, action_kind kind, yyjson_val *body, action *out,
                              silt_error *err) {
    reader r;
    memset(&r, 0, sizeof r); /* an initialiser would clear only the union's first member */
    r.mem = r.unknown.mem = mem;
    r.err = err;
    action *entry = &r.record.entry;
    entry->kind = kind;
    bool is_file = kind == ACTION_ADD || kind == ACTION_REMOVE;
    if (is_file) entry->add.data_change = true;
    strbuf *unknown = is_file || kind == ACTION_METADATA ? &r.unknown : NULL;
    if (!yyjson_is_obj(body) && kind != ACTION_COMMIT_INFO && kind != ACTION_UNKNOWN)
        return error_set(err, SILT_CORRUPT, NULL, "%s is not an object", action_key(kind));
    TRY(read_object(&r, action_key(kind), action_members(kind), body, unknown));

    if (is_file) TRY(finish_file(&r, &entry->add));
    if (kind == ACTION_METADATA) TRY(finish_metadata(&r, &entry->metadata));
    if (kind == ACTION_COMMIT_INFO) entry->commit_info.json = body;
    if (kind == ACTION_REMOVE)
        entry->remove.extended_file_metadata = r.record.has_partition_values && r.record.has_size;
    *out = *entry;
    return SILT_OK;
}

typedef struct {
    arena *mem;
    bool reset_after_line;
    action_visitor visit;
    void *context;
} line_reader;

static silt_status parse_line(arena *mem, str line, yyjson_val **out, silt_error *err) {
    if (line.len > LIMIT_LOG_LINE_BYTES)
        return error_set(err, SILT_LIMIT, NULL, "it is longer than %zu bytes",
                         LIMIT_LOG_LINE_BYTES);
    TRY(json_parse(mem, line, YYJSON_READ_BIGNUM_AS_RAW, out, err));
    if (yyjson_is_obj(*out)) return SILT_OK;
    return error_set(err, SILT_CORRUPT, NULL, "it is not a JSON object");
}

static silt_status visit_line(const line_reader *lines, str line, size_t number, silt_error *err) {
    yyjson_val *object;
    silt_status status = parse_line(lines->mem, line, &object, err);
    if (status != SILT_OK) return error_prefix(err, status, "line %zu", number);
    yyjson_obj_iter items = yyjson_obj_iter_with(object);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&items));) {
        yyjson_val *body = yyjson_obj_iter_get_val(key);
        if (yyjson_is_null(body)) continue;
        action entry;
        status = action_parse_body(lines->mem, action_kind_of(json_str(key)), body, &entry, err);
        if (status != SILT_OK) return error_prefix(err, status, "line %zu", number);
        TRY(lines->visit(lines->context, &entry, err));
    }
    return SILT_OK;
}

static silt_status visit_lines(const line_reader *lines, str text, silt_error *err) {
    const str byte_order_mark = STR("\xEF\xBB\xBF");
    if (str_has_prefix(text, byte_order_mark)) text = str_skip(text, byte_order_mark.len);
    for (size_t number = 1; text.len > 0; number++) {
        str line, rest;
        text = str_cut(text, '\n', &line, &rest) ? rest : STR_NULL;
        if (str_trim(line).len == 0) continue;
        TRY(visit_line(lines, line, number, err));
        if (lines->reset_after_line) arena_reset(lines->mem);
    }
    return SILT_OK;
}

silt_status actions_visit(str text, action_visitor visit, void *context, silt_error *err) {
    line_reader lines = {arena_new(), true, visit, context};
    silt_status status = visit_lines(&lines, text, err);
    arena_free(lines.mem);
    return status;
}

typedef struct {
    arena *mem;
    action_list *out;
} collector;

static silt_status collect_action(void *context, const action *entry, silt_error *err) {
    (void)err;
    collector *c = context;
    if (entry->kind != ACTION_UNKNOWN) VEC_PUSH(c->mem, c->out, *entry);
    return SILT_OK;
}

silt_status actions_parse(arena *mem, str text, action_list *out, silt_error *err) {
    collector c = {mem, out};
    return visit_lines(&(line_reader){mem, false, collect_action, &c}, text, err);
}
