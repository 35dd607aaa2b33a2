/* parquet.`dir`: the files that Spark would read there, with the columns that it would find. */
#include "sql/quote.h"
#include "sql/spark/query/state.h"

#define NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

typedef struct {
    translation *t;
    str at, path;
    strbuf files;
    str first;
    str_list partition_names;
    VEC(type_kind) partition_kinds; /* DOUBLE for any that silt does not work out */
} folder;

static type_kind kind_of(str value) {
    int64_t number;
    scalar date;
    if (str_is(value, NULL_PARTITION)) return TYPE_VOID;
    if (str_to_int64(value, &number)) return number == (int32_t)number ? TYPE_INTEGER : TYPE_LONG;
    if (value.len == strlen("yyyy-MM-dd") &&
        scalar_parse(&(data_type){.kind = TYPE_DATE}, value, &date))
        return TYPE_DATE;
    size_t digits = 0;
    while (digits < value.len && strchr("0123456789+-.eE", value.ptr[digits])) digits++;
    bool is_time =
        digits == strlen("yyyy-MM-dd") && value.len > digits && strchr(" %", value.ptr[digits]);
    return (digits == value.len && scalar_parse(&(data_type){.kind = TYPE_DOUBLE}, value, &date)) ||
                   is_time
               ? TYPE_DOUBLE
               : TYPE_STRING;
}

static type_kind wider_kind(type_kind a, type_kind b) {
    if (a == b || b == TYPE_VOID) return a;
    if (a == TYPE_VOID) return b;
    if (a == TYPE_STRING || b == TYPE_STRING) return TYPE_STRING;
    if (a == TYPE_DOUBLE || b == TYPE_DOUBLE) return TYPE_DOUBLE;
    return a == TYPE_DATE || b == TYPE_DATE ? TYPE_STRING : TYPE_LONG;
}

static silt_status refuse(const folder *d, const char *why) {
    return query_fail(d->t, d->at, SILT_UNSUPPORTED, "Use read_parquet in the default dialect.",
                      "cannot read parquet.`%.*s` as Spark would: %s", STR_ARG(d->path), why);
}

/* `inside` is the file's path below the folder. */
static silt_status add_file(folder *d, str file, str inside) {
    str_pairs partitions = {0};
    for (bool is_folder = true; is_folder;) {
        str part;
        str_pair partition;
        is_folder = str_cut(inside, '/', &part, &inside);
        bool is_partition = str_cut(part, '=', &partition.key, &partition.value);
        if (str_is(part, "_delta_log")) return refuse(d, "it is a Delta table");
        if (str_has_prefix(part, STR(".")) || (str_has_prefix(part, STR("_")) && !is_partition))
            return SILT_OK;
        if (is_folder && !is_partition) return refuse(d, "it has a folder that is no partition");
        if (is_folder) VEC_PUSH(d->t->mem, &partitions, partition);
    }
    for (size_t i = 0; !d->first.ptr && i < partitions.count; i++) {
        VEC_PUSH(d->t->mem, &d->partition_names, partitions.items[i].key);
        VEC_PUSH(d->t->mem, &d->partition_kinds, TYPE_VOID);
    }
    if (partitions.count != d->partition_names.count) return refuse(d, "its partitions differ");
    for (size_t i = 0; i < partitions.count; i++) {
        if (!str_eq(partitions.items[i].key, d->partition_names.items[i]))
            return refuse(d, "its partitions differ");
        d->partition_kinds.items[i] =
            wider_kind(d->partition_kinds.items[i], kind_of(partitions.items[i].value));
    }
    if (!d->first.ptr) d->first = file;
    strbuf_format(&d->files, "%s%s", d->files.len ? ", " : "", sql_text(d->t->mem, file));
    return SILT_OK;
}

static silt_status glob(translation *t, str pattern, str_list *out) {
    return t->host->run(t->host->context,
                        str_format(t->mem,
                                   "SELECT file FROM system.main.glob(%s) ORDER BY file ASC",
                                   sql_text(t->mem, pattern)),
                        out, t->err);
}

static silt_status list_files(folder *d) {
    translation *t = d->t;
    str path = d->path;
    while (path.len > 1 && path.ptr[path.len - 1] == '/') path.len--;
    if (str_has_prefix(path, STR("file:/")))
        path = str_skip(path, strlen(str_has_prefix(path, STR("file:///")) ? "file://" : "file:"));
    str_list files = {0};
    TRY(glob(t, str_format(t->mem, "%.*s/**", STR_ARG(path)), &files));
    if (files.count &&
        (strpbrk(str_cstr(t->mem, path), "*?[{") || !str_has_prefix(files.items[0], path)))
        return refuse(d, "it is a pattern of folders");
    for (size_t i = 0; i < files.count; i++)
        TRY(add_file(d, files.items[i], str_skip(files.items[i], path.len + 1)));
    if (!files.count) TRY(glob(t, path, &files));
    for (size_t i = 0, count = d->first.ptr ? 0 : files.count; i < count; i++) {
        str file = files.items[i];
        if (file.len > path.len && str_has_prefix(file, path) && file.ptr[path.len] == '/')
            continue;
        TRY(add_file(d, file, str_skip(file, (size_t)(str_find_last(file, '/') + 1))));
    }
    if (d->first.ptr) return SILT_OK;
    return query_fail(t, d->at, SILT_NOT_FOUND, NULL, "there are no data files at \"%.*s\"",
                      STR_ARG(d->path));
}

/* Spark writes its instants as INT96, in which DuckDB sees no time zone. */
static silt_status select_stored(folder *d, strbuf *items) {
    translation *t = d->t;
    const char *first = sql_text(t->mem, d->first);
    spark_table stored;
    str_list instants = {0};
    TRY(t->host->describe(
        t->host->context,
        str_format(t->mem, "FROM system.main.read_parquet(%s, hive_partitioning = false)", first),
        &stored, t->err));
    TRY(t->host->run(
        t->host->context,
        str_format(t->mem, "SELECT name FROM system.main.parquet_schema(%s) WHERE type = 'INT96'",
                   first),
        &instants, t->err));
    size_t found = 0;
    for (size_t i = 0; i < stored.fields.count; i++) {
        const schema_field *field = &stored.fields.items[i];
        bool is_instant = false;
        for (size_t k = 0; k < instants.count; k++)
            is_instant |= str_eq(instants.items[k], field->name);
        is_instant &= field->type && field->type->kind == TYPE_TIMESTAMP_NTZ;
        for (size_t k = 0; k < d->partition_names.count; k++)
            if (str_eq_nocase(d->partition_names.items[k], field->name))
                return refuse(d, "a partition column is in the files too");
        found += is_instant;
        str name = str_from(sql_name(t->mem, field->name));
        query_add_item(
            items, is_instant ? str_format(t->mem, "timezone('UTC', %s)", name.ptr) : name, name);
    }
    return found == instants.count ? SILT_OK : refuse(d, "it has an INT96 inside another column");
}

silt_status files_translate(translation *t, str at, str format, str path, relation *out) {
    if (!str_is_nocase(format, "parquet"))
        return query_fail(t, at, SILT_UNSUPPORTED, "Load them into a table with COPY INTO.",
                          "reading %.*s files is not supported in the Spark dialect",
                          STR_ARG(format));
    folder d = {.t = t, .at = at, .path = path, .files.mem = t->mem};
    strbuf items = {.mem = t->mem};
    TRY(list_files(&d));
    TRY(select_stored(&d, &items));
    for (size_t i = 0; i < d.partition_names.count; i++) {
        type_kind kind = d.partition_kinds.items[i];
        if (kind == TYPE_DOUBLE || kind == TYPE_VOID)
            return refuse(&d, "a partition column is not of whole numbers, dates or strings");
        const char *name = sql_name(t->mem, d.partition_names.items[i]);
        query_add_item(&items,
                       str_format(t->mem, "CAST(nullif(%s, '" NULL_PARTITION "') AS %s)", name,
                                  sql_type(t->mem, type_new(t->mem, kind))),
                       str_from(name));
    }
    str query =
        str_format(t->mem, "(SELECT %s FROM system.main.read_parquet([%s], %s))",
                   strbuf_str(&items).ptr, strbuf_str(&d.files).ptr,
                   d.partition_names.count ? "hive_partitioning = true, hive_types_autocast = false"
                                           : "hive_partitioning = false");
    spark_table table;
    TRY(t->host->describe(t->host->context, query, &table, t->err));
    t->temporary = at; /* the SQL lists the files of today */
    return table_read(t, at, &table, query.ptr, out);
}
