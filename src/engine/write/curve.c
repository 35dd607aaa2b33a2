/* Each column's value becomes its rank in a sample, so that skewed columns and all types weigh the
 * same. The ranks are a point in a cube, and a row's key is how far along the curve that lies. */
#include "engine/write/curve.h"

#include "engine/write/state.h"

#include <stdlib.h>

enum { SAMPLE_ROWS = 16384, MOST_BITS = 14, KEY_BITS = 63, STRING_PREFIX = 100 };

typedef struct {
    str *keys; /* the sample's distinct sort keys, ascending */
    uint32_t *ranks;
    size_t count;
} axis;

struct curve {
    curve_kind kind;
    axis axes[CURVE_MOST_COLUMNS];
    size_t axis_count;
    int bits; /* of each rank */
};

static axis axis_from_sample(arena *mem, const engine_rows *sample, size_t column, int bits) {
    size_t total = sample->row_count;
    axis a = {NEW_ARRAY(mem, str, total + 1), NEW_ARRAY(mem, uint32_t, total + 1), 0};
    for (size_t row = 0; row < total; row++) a.keys[row] = engine_cell(sample, row, column);
    qsort(a.keys, total, sizeof *a.keys, str_order);
    for (size_t from = 0, to = 0; from < total; from = to) {
        while (to < total && str_eq(a.keys[to], a.keys[from])) to++;
        a.keys[a.count] = a.keys[from];
        /* The middle of the run, so that a column of two values is split by the first bit. */
        a.ranks[a.count++] = (uint32_t)(((from + to) << bits) / (2 * total));
    }
    return a;
}

/* That of the last sampled key which is not above `key`. */
static uint32_t axis_rank(const axis *a, str key) {
    size_t low = 0;
    for (size_t high = a->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (str_compare(a->keys[middle], key) <= 0) low = middle;
        else high = middle;
    }
    return a->ranks[low];
}

/* Skilling's transform ("Programming the Hilbert curve", 2004): afterwards the interleaved bits of
 * `point` are its Hilbert index. */
static void hilbert_transform(uint32_t *point, size_t count, int bits) {
    uint32_t top = UINT32_C(1) << (bits - 1), flip = 0;
    for (uint32_t bit = top; bit > 1; bit >>= 1) {
        for (size_t i = 0; i < count; i++) {
            uint32_t below = bit - 1;
            uint32_t swapped = point[i] & bit ? 0 : (point[0] ^ point[i]) & below;
            point[0] ^= point[i] & bit ? below : swapped;
            point[i] ^= swapped;
        }
    }
    for (size_t i = 1; i < count; i++) point[i] ^= point[i - 1];
    for (uint32_t bit = top; bit > 1; bit >>= 1)
        if (point[count - 1] & bit) flip ^= bit - 1;
    for (size_t i = 0; i < count; i++) point[i] ^= flip;
}

bool curve_locate(const curve *c, duckdb_data_chunk keys, int64_t *out) {
    if (!c || duckdb_data_chunk_get_column_count(keys) != c->axis_count) return false;
    duckdb_vector columns[CURVE_MOST_COLUMNS];
    for (size_t i = 0; i < c->axis_count; i++) columns[i] = duckdb_data_chunk_get_vector(keys, i);
    for (size_t row = 0, rows = duckdb_data_chunk_get_size(keys); row < rows; row++) {
        uint32_t point[CURVE_MOST_COLUMNS] = {0};
        for (size_t i = 0; i < c->axis_count; i++)
            point[i] = axis_rank(&c->axes[i], duck_text_at(columns[i], row));
        if (c->kind == CURVE_HILBERT) hilbert_transform(point, c->axis_count, c->bits);
        uint64_t position = 0;
        for (int bit = c->bits - 1; bit >= 0; bit--)
            for (size_t i = 0; i < c->axis_count; i++)
                position = position << 1 | (point[i] >> bit & 1);
        out[row] = (int64_t)position;
    }
    return true;
}

/* Blobs that sort by their bytes as the columns' values do. Without the empty string, a short key
 * would come as a BIGINT. */
static const char *sort_keys(arena *mem, const column_list *columns) {
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < columns->count; i++) {
        const char *value = value_at(mem, &columns->items[i]);
        if (columns->items[i].type->kind == TYPE_STRING)
            value = str_format(mem, "left(%s, %d)", value, STRING_PREFIX).ptr;
        strbuf_format(&sql, "%screate_sort_key(%s, 'ASC NULLS FIRST', '', 'ASC NULLS FIRST')",
                      i ? ", " : "", value);
    }
    return strbuf_str(&sql).ptr;
}

silt_status curve_order(engine *e, curve_kind kind, const column_list *columns, const char *rows,
                        const char **out, silt_error *err) {
    arena *mem = engine_statement_memory(e);
    if (columns->count == 1) {
        *out = value_at(mem, &columns->items[0]);
        return SILT_OK;
    }
    if (columns->count > CURVE_MOST_COLUMNS)
        return error_set(err, SILT_LIMIT, NULL, "rows can be ordered by at most %d columns",
                         CURVE_MOST_COLUMNS);
    const char *keys = sort_keys(mem, columns);
    str sql = str_format(
        mem, "SELECT %s FROM %s AS _silt_rows USING SAMPLE reservoir(%d ROWS) REPEATABLE (1)", keys,
        rows, SAMPLE_ROWS);
    arena *own = hooks_curve_memory(e);
    engine_rows sample;
    TRY(engine_query(e, sql, own, &sample, err));

    curve *c = NEW(own, curve);
    *c =
        (curve){.kind = kind, .axis_count = columns->count, .bits = KEY_BITS / (int)columns->count};
    if (c->bits > MOST_BITS) c->bits = MOST_BITS;
    for (size_t i = 0; i < columns->count; i++)
        c->axes[i] = axis_from_sample(own, &sample, i, c->bits);
    hooks_use_curve(e, c);
    *out = str_format(mem, "silt_curve(%s)", keys).ptr;
    return SILT_OK;
}
