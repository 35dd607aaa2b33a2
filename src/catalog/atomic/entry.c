#include "catalog/atomic/entry.h"

#include "base/json.h"

#include <inttypes.h>
#include <zlib.h>

enum { ENTRY_FORMAT = 1 };

static const char *const modes[] = {[ATOMIC_OFF] = "off",
                                    [ATOMIC_SWITCHING] = "switching",
                                    [ATOMIC_ON] = "on",
                                    [ATOMIC_LEAVING] = "leaving"};
static const char *const standings[] = {[ATOMIC_LIVE] = "live",
                                        [ATOMIC_DROPPED] = "dropped",
                                        [ATOMIC_DOOMED] = "doomed",
                                        [ATOMIC_GONE] = "gone"};

static int64_t checksum(str line) {
    return (int64_t)crc32_z(0, (const Bytef *)line.ptr, line.len);
}

static void write_text(strbuf *out, const char *key, str value) {
    if (!value.ptr) return;
    strbuf_format(out, ",\"%s\":", key);
    json_quote(out, value);
}

static void write_table(strbuf *out, const atomic_table *table) {
    strbuf_format(out, "{\"standing\":\"%s\"", standings[table->standing]);
    write_text(out, "folder", table->folder);
    write_text(out, "name", table->name);
    strbuf_format(out, ",\"joined\":%" PRId64 ",\"version\":%" PRId64, table->joined,
                  table->version);
    write_text(out, "staged", table->staged);
    if (table->staged.ptr) strbuf_format(out, ",\"size\":%" PRId64, table->size);
    if (table->standing != ATOMIC_LIVE)
        strbuf_format(out, ",\"droppedAt\":%" PRId64, table->dropped_ms);
    strbuf_char(out, '}');
}

str atomic_entry_text(arena *mem, const atomic_entry *entry) {
    strbuf out = {.mem = mem};
    strbuf_format(&out,
                  "{\"format\":%d,\"version\":%" PRId64 ",\"timestamp\":%" PRId64
                  ",\"mode\":\"%s\",\"since\":%" PRId64,
                  ENTRY_FORMAT, entry->version, entry->timestamp_ms, modes[entry->mode],
                  entry->since);
    write_text(&out, "id", entry->id);
    write_text(&out, "previousId", entry->previous_id);
    write_text(&out, "operation", entry->operation);
    write_text(&out, "userName", entry->user_name);
    strbuf_text(&out, ",\"tables\":[");
    for (size_t i = 0; i < entry->tables.count; i++) {
        if (i > 0) strbuf_char(&out, ',');
        write_table(&out, &entry->tables.items[i]);
    }
    strbuf_text(&out, "],\"definitions\":[");
    for (size_t i = 0; i < entry->definitions.count; i++) {
        const atomic_definition *definition = &entry->definitions.items[i];
        strbuf_text(&out, i > 0 ? ",{\"kind\":" : "{\"kind\":");
        json_quote(&out, definition->kind);
        write_text(&out, "name", definition->name);
        write_text(&out, "text", definition->text);
        strbuf_char(&out, '}');
    }
    strbuf_text(&out, "]}");
    strbuf_format(&out, "\n{\"crc32\":%" PRId64 "}\n", checksum(strbuf_str(&out)));
    return strbuf_str(&out);
}

/* The index of `word`; -1 if it is none of them. */
static int choice(str word, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (str_is(word, words[i])) return (int)i;
    return -1;
}

static bool is_version(int64_t number) {
    return number >= 0 && number < INT64_MAX / 2;
}

static bool parse_table(yyjson_val *json, atomic_table *out) {
    int standing = choice(json_get_str(json, "standing"), standings, COUNT_OF(standings));
    *out = (atomic_table){.folder = json_get_str(json, "folder"),
                          .name = json_get_str(json, "name"),
                          .standing = standing < 0 ? ATOMIC_GONE : (atomic_standing)standing,
                          .joined = json_get_int(json, "joined", -1),
                          .dropped_ms = json_get_int(json, "droppedAt", 0),
                          .version = json_get_int(json, "version", -1),
                          .staged = json_get_str(json, "staged"),
                          .size = json_get_int(json, "size", 0)};
    return standing >= 0 && out->folder.len && out->name.len && is_version(out->version) &&
           is_version(out->joined) && str_find_last(out->staged, '/') < 0;
}

static bool parse_body(arena *mem, yyjson_val *root, atomic_entry *out) {
    int mode = choice(json_get_str(root, "mode"), modes, COUNT_OF(modes));
    *out = (atomic_entry){.version = json_get_int(root, "version", -1),
                          .timestamp_ms = json_get_int(root, "timestamp", -1),
                          .id = json_get_str(root, "id"),
                          .previous_id = json_get_str(root, "previousId"),
                          .operation = json_get_str(root, "operation"),
                          .user_name = json_get_str(root, "userName"),
                          .mode = mode < 0 ? ATOMIC_OFF : (atomic_mode)mode,
                          .since = json_get_int(root, "since", -1)};
    yyjson_val *tables = yyjson_obj_get(root, "tables"), *item;
    yyjson_val *definitions = yyjson_obj_get(root, "definitions");
    for (yyjson_arr_iter at = yyjson_arr_iter_with(tables); (item = yyjson_arr_iter_next(&at));) {
        atomic_table table;
        if (!parse_table(item, &table)) return false;
        VEC_PUSH(mem, &out->tables, table);
    }
    for (yyjson_arr_iter at = yyjson_arr_iter_with(definitions);
         (item = yyjson_arr_iter_next(&at));) {
        atomic_definition definition = {json_get_str(item, "kind"), json_get_str(item, "name"),
                                        json_get_str(item, "text")};
        if (!definition.kind.len || !definition.name.len) return false;
        VEC_PUSH(mem, &out->definitions, definition);
    }
    return mode >= 0 && is_version(out->version) && is_version(out->timestamp_ms) && out->id.len &&
           yyjson_is_arr(tables) && yyjson_is_arr(definitions);
}

silt_status atomic_entry_parse(arena *mem, str text, atomic_entry *out, silt_error *err) {
    str body, trailer;
    yyjson_val *root;
    if (!str_cut(text, '\n', &body, &trailer) || json_parse(mem, trailer, 0, &root, err) != SILT_OK)
        return error_set(err, SILT_CORRUPT, NULL, "it does not end in a checksum");
    if (json_get_int(root, "crc32", -1) != checksum(body))
        return error_set(err, SILT_CORRUPT, NULL, "it does not match its checksum");
    TRY(json_parse(mem, body, 0, &root, err));
    int64_t format = json_get_int(root, "format", 0);
    if (format != ENTRY_FORMAT)
        return error_set(err, SILT_UNSUPPORTED, "A newer silt may have written it.",
                         "it is in format %" PRId64 ", and silt reads format %d", format,
                         ENTRY_FORMAT);
    if (parse_body(mem, root, out)) return SILT_OK;
    return error_set(err, SILT_CORRUPT, NULL, "a field is missing, or makes no sense");
}
