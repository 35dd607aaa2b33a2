#include "protocol/partition.h"
#include "scan/state.h"

scan_use *scan_use_new(scan *s, size_t choice) {
    if (choice && choice >= s->choices.count) return NULL;
    scan_use *use = NEW(s->table.mem, scan_use);
    *use = (scan_use){.scan = s, .choice = choice ? s->choices.items[choice] : NULL};
    VEC_PUSH(s->table.mem, &s->uses, use);
    return use;
}

size_t scan_use_choice(const scan_use *use) {
    return use->choice ? use->choice->number : 0;
}

scan *scan_use_scan(const scan_use *use) {
    return use->scan;
}

/* Equal choices are one, so that the planner can tell when two parts of a query are the same. */
static const scan_choice *choice_of(scan *s, const predicate *condition, position_list files) {
    for (size_t i = 0; i < s->choices.count; i++) {
        const scan_choice *known = s->choices.items[i];
        if (known->files.count == files.count && predicate_equal(known->condition, condition) &&
            (files.count == 0 ||
             memcmp(known->files.items, files.items, files.count * sizeof *files.items) == 0))
            return known;
    }
    scan_choice *choice = NEW(s->table.mem, scan_choice);
    *choice = (scan_choice){s->choices.count, condition, files};
    VEC_PUSH(s->table.mem, &s->choices, choice);
    return choice;
}

silt_status scan_use_plan(scan_use *use, silt_error *err) {
    scan *s = use->scan;
    if (s->choices.count == 0) {
        TRY(scan_load_files(s, err));
        position_list files = {NEW_ARRAY(s->table.mem, size_t, s->file_count + 1), s->file_count,
                               s->file_count};
        for (size_t i = 0; i < files.count; i++) files.items[i] = i;
        TRY(scan_select_files(s, &files, s->options.filter, s->table.mem, &files, err));
        choice_of(s, s->options.filter, files);
    }
    if (!use->choice) use->choice = s->choices.items[0];
    use->is_planned = true;
    return SILT_OK;
}

static bool has_conjunct(const predicate *known, const predicate *wanted) {
    if (!known || known->op != PREDICATE_AND) return predicate_equal(known, wanted);
    for (size_t i = 0; i < known->count; i++)
        if (has_conjunct(known->children[i], wanted)) return true;
    return false;
}

const predicate *predicate_beyond(arena *mem, const predicate *condition, const predicate *known) {
    if (!condition || condition->op != PREDICATE_AND)
        return has_conjunct(known, condition) ? NULL : condition;
    const predicate **parts = NEW_ARRAY(mem, const predicate *, condition->count);
    for (size_t i = 0; i < condition->count; i++)
        parts[i] = predicate_beyond(mem, condition->children[i], known);
    return predicate_join(mem, PREDICATE_AND, parts, condition->count);
}

silt_status scan_use_narrow(scan_use *use, const term *condition, silt_error *err) {
    TRY(scan_use_plan(use, err));
    scan *s = use->scan;
    if (!s->table.skipping) return SILT_OK;
    arena *mem = s->table.mem, *scratch = arena_new();
    const predicate *known = use->choice->condition;
    const predicate *more = predicate_copy(
        mem, predicate_beyond(scratch, term_to_predicate(s, condition, scratch), known));
    arena_free(scratch);
    if (!more) return SILT_OK;
    position_list files;
    TRY(scan_select_files(s, &use->choice->files, more, mem, &files, err));
    use->choice = choice_of(s, predicate_and(mem, known, more), files);
    return SILT_OK;
}

bool scan_is_partition_column(const scan *s, size_t column) {
    return column < s->columns.count && s->columns.items[column].origin == ORIGIN_PARTITION;
}

typedef struct {
    const scan *scan;
    const size_t *columns;
    size_t count;
    partition_judge *judge;
    void *context;
    map verdicts; /* by the logged text of the values */
    strbuf key;
    scalar *values;
} partition_trial;

static silt_status judge_file(partition_trial *t, size_t file, bool *wanted, silt_error *err) {
    static bool verdicts[] = {false, true};
    const scan_column *columns = t->scan->columns.items;
    t->key.len = 0;
    strbuf_char(&t->key, '/');
    for (size_t i = 0; i < t->count; i++) {
        str text = partition_text(scan_file_partition(t->scan, file),
                                  columns[t->columns[i]].field->physical_name);
        strbuf_add(&t->key, (str){(const char *)&text.len, sizeof text.len});
        strbuf_add(&t->key, text);
    }
    bool *verdict = map_get(&t->verdicts, strbuf_str(&t->key));
    if (!verdict) {
        TRY(monitor_check(t->scan->table.watch, err));
        for (size_t i = 0; i < t->count; i++)
            TRY(scan_logged_value(t->scan, &columns[t->columns[i]], file, t->key.mem, &t->values[i],
                                  err));
        verdict = &verdicts[t->judge(t->context, t->values)];
        map_put(&t->verdicts, str_copy(t->key.mem, strbuf_str(&t->key)), verdict);
    }
    *wanted = *verdict;
    return SILT_OK;
}

silt_status scan_use_judge_partitions(scan_use *use, const size_t *columns, size_t count,
                                      partition_judge *judge, void *context, silt_error *err) {
    TRY(scan_use_plan(use, err));
    scan *s = use->scan;
    if (!s->table.skipping) return SILT_OK;
    arena *scratch = arena_new();
    partition_trial trial = {
        s, columns, count, judge, context, {.mem = scratch}, {.mem = scratch}, NULL};
    trial.values = NEW_ARRAY(scratch, scalar, count + 1);
    position_list kept = {0};
    silt_status status = SILT_OK;
    const str_pairs *last = NULL;
    bool wanted = true;
    for (size_t i = 0; i < use->choice->files.count && status == SILT_OK; i++) {
        size_t file = use->choice->files.items[i];
        if (scan_file_partition(s, file) != last) status = judge_file(&trial, file, &wanted, err);
        last = scan_file_partition(s, file);
        if (wanted) VEC_PUSH(s->table.mem, &kept, file);
    }
    arena_free(scratch);
    if (status == SILT_OK) use->choice = choice_of(s, use->choice->condition, kept);
    return status;
}

void scan_use_order(scan_use *use, size_t column, bool descending) {
    use->is_ordered = column < use->scan->table.schema->fields.count;
    use->order_column = column;
    use->descending = descending;
}
