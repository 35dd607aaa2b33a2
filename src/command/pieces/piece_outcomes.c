#include "command/pieces/piece_outcomes.h"

#include <inttypes.h>

#define ONE_EACH "Pass one outcome for each piece."

static silt_status gather_actions(arena *mem, str text, map *added, gathered *all,
                                  silt_error *err) {
    action_list actions = {0};
    TRY(actions_parse(mem, text, &actions, err));
    for (size_t i = 0; i < actions.count; i++) {
        action *entry = &actions.items[i];
        if (entry->kind == ACTION_CDC) VEC_PUSH(mem, &all->change_files, entry->cdc);
        if (entry->kind != ACTION_ADD && entry->kind != ACTION_REMOVE) continue;
        add_file *file = entry->kind == ACTION_ADD ? &entry->add : &entry->remove.file;
        map *seen = entry->kind == ACTION_ADD ? added : &all->removes;
        if (map_get(seen, file->path))
            return error_set(err, SILT_INVALID, ONE_EACH, "two outcomes have the file \"%.*s\"",
                             STR_ARG(file->path));
        map_put(seen, file->path, file);
        if (entry->kind == ACTION_ADD) VEC_PUSH(mem, &all->adds, *file);
        else VEC_PUSH(mem, &all->removals, entry->remove);
    }
    return SILT_OK;
}

static str_pairs add_metrics(arena *mem, const str_pairs *so_far, const str_pairs *more) {
    str_pairs sums = {0};
    for (size_t i = 0; i < so_far->count; i++) {
        str name = so_far->items[i].key;
        int64_t a, b, sum;
        if (str_to_int64(so_far->items[i].value, &a) &&
            str_to_int64(str_pairs_get(more, name), &b) && !__builtin_add_overflow(a, b, &sum))
            str_pairs_set(mem, &sums, name, str_format(mem, "%" PRId64, sum));
    }
    return sums;
}

static bool share_a_plan(const piece *a, const piece *b) {
    return a->kind == b->kind && str_eq(a->statement, b->statement) &&
           str_eq(a->location, b->location) && a->base_version == b->base_version &&
           str_eq(a->definition, b->definition) && a->now == b->now && a->count == b->count &&
           a->files_digest == b->files_digest;
}

/* Leaving a piece out would change some of the rows, and two of its attempts would insert twice. */
static silt_status check_off(const piece *one, bool *seen, size_t count, silt_error *err) {
    if (one->count != (int64_t)count)
        return error_set(err, SILT_INVALID, ONE_EACH,
                         "the plan has %" PRId64 " pieces, but there are %zu outcomes", one->count,
                         count);
    if (one->number < 0 || one->number >= one->count || seen[one->number])
        return error_set(err, SILT_INVALID, ONE_EACH, "two outcomes are of the same piece");
    seen[one->number] = true;
    return SILT_OK;
}

silt_status outcomes_gather(arena *mem, const char *const *outcomes, size_t count, gathered *out,
                            silt_error *err) {
    *out = (gathered){.removes.mem = mem};
    map added = {.mem = mem};
    bool *seen = NEW_ARRAY(mem, bool, count + 1);
    for (size_t i = 0; i < count; i++) {
        piece one;
        TRY(piece_parse(mem, str_from(outcomes[i]), &one, err));
        if ((one.kind != PIECE_OUTCOME && one.kind != PIECE_STAGED) ||
            (i > 0 && !share_a_plan(&one, &out->first)))
            return error_set(err, SILT_INVALID, NULL, "these are not the outcomes of one plan");
        if (one.count) TRY(check_off(&one, seen, count, err));
        if (i == 0 || one.number < out->first.number) out->first = one;
        TRY(gather_actions(mem, one.actions, &added, out, err));
        out->rows += one.rows;
        out->metrics = i ? add_metrics(mem, &out->metrics, &one.metrics) : one.metrics;
    }
    return SILT_OK;
}
