/* Commits in orders and with failures that no sequence of statements can arrange. */
#include "base/random.h"
#include "base/uri.h"
#include "protocol/definition.h"
#include "txn/txn.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static arena *mem;
static store *files;
static log_cache *logs;
static delta_log *table;
static silt_error err;

static void must(silt_status status) {
    if (status != SILT_OK) fail_msg("status %d: %s", status, err.message);
}

static snapshot *latest(void) {
    snapshot *found = NULL;
    must(log_latest(table, NULL, &found, &err));
    return snapshot_keep(found, mem);
}

static txn *begin(committer *catalog) {
    return txn_begin(table, latest(), &(txn_options){.committer = catalog, .retries = 3});
}

static silt_status finish(txn *t, const txn_change *change) {
    txn_outcome outcome;
    must(txn_stage(t, change, &err));
    silt_status status = txn_commit(t, &outcome, &err);
    txn_free(t);
    return status;
}

static str location_of(const char *name) {
    return location_join(mem, log_root(table), str_from(name));
}

static bool exists(const char *name) {
    store_entry entry;
    silt_error ignored;
    return store_stat(files, location_of(name), &entry, &ignored) == SILT_OK;
}

static add_file file_named(const char *name, bool data_change) {
    return (add_file){
        .path = str_from(name), .stats = STR("{\"numRecords\":9}"), .data_change = data_change};
}

static txn_change append(txn *t, const char *name, bool data_change) {
    must(store_put(files, location_of(name), STR("rows"), &err));
    txn_own_file(t, location_of(name));
    txn_change change = {.operation = "WRITE"};
    VEC_PUSH(mem, &change.adds, file_named(name, data_change));
    return change;
}

static txn_change compact_first(txn *t) {
    txn_change change = append(t, "compacted", false);
    add_file first = file_named("first", true);
    VEC_PUSH(mem, &change.removes, remove_file_of(&first, 1, false));
    return change;
}

static txn_change delete_from_first(txn *t) {
    add_file first = file_named("first", true);
    txn_change change = {.operation = "DELETE"};
    VEC_PUSH(mem, &change.removes, remove_file_of(&first, 1, true));
    roaring64_bitmap_t *rows = dv_new_bitmap(mem);
    roaring64_bitmap_add(rows, 4);
    dv_file vectors = dv_file_new(mem);
    must(dv_file_add(&vectors, rows, &first.deletion_vector, &err));
    must(txn_put_vectors(t, &vectors, &err));
    VEC_PUSH(mem, &change.adds, first);
    return change;
}

/* A table at version 0, whose one file is "first". */
static int set_up(void **state) {
    (void)state;
    mem = arena_new();
    files = store_open(NULL);
    logs = log_cache_new(files, NULL);
    str root = STR_NULL;
    must(location_parse(mem, uuid_new(mem), &root, &err));
    table = log_open(logs, root);

    table_definition definition = definition_new(mem);
    VEC_PUSH(mem, &definition.schema->fields,
             (schema_field){.name = STR("id"), .type = type_new(mem, TYPE_LONG), .nullable = true});
    must(definition_set_property(mem, &definition, STR("delta.enableDeletionVectors"), STR("true"),
                                 &err));
    must(definition_finish(mem, &definition, &err));
    txn *t = txn_begin(table, NULL, &(txn_options){0});
    txn_change change = append(t, "first", true);
    change.metadata = definition.metadata;
    change.protocol = definition.protocol;
    return finish(t, &change);
}

static int tear_down(void **state) {
    (void)state;
    silt_status status = store_remove_tree(files, log_root(table), &err);
    arena_free(mem);
    log_cache_free(logs);
    store_close(files);
    return status;
}

static void test_a_compaction_does_not_bring_back_a_row_deleted_meanwhile(void **state) {
    (void)state;
    txn *compaction = begin(NULL), *deletion = begin(NULL);
    txn_change compacted = compact_first(compaction), deleted = delete_from_first(deletion);
    must(finish(deletion, &deleted));
    assert_int_equal(finish(compaction, &compacted), SILT_CONFLICT);
    assert_non_null(strstr(err.message, "version 1 (DELETE)"));
    assert_false(exists("compacted"));
}

static void test_a_compaction_follows_an_append(void **state) {
    (void)state;
    txn *compaction = begin(NULL), *insertion = begin(NULL);
    txn_read(compaction, NULL);
    txn_change compacted = compact_first(compaction), inserted = append(insertion, "more", true);
    must(finish(insertion, &inserted));
    must(finish(compaction, &compacted));
    assert_int_equal(snapshot_version(latest()), 2);
}

static void test_a_domain_has_one_writer_at_a_time(void **state) {
    (void)state;
    txn *first = begin(NULL), *second = begin(NULL);
    txn_change change = {.operation = "CLUSTER BY"};
    VEC_PUSH(mem, &change.domains,
             (domain_metadata){.domain = STR("org.example"), .configuration = STR("{}")});
    must(finish(first, &change));
    assert_int_equal(finish(second, &change), SILT_CONFLICT);
}

/* A catalog that gives every commit the same answer. */
typedef struct {
    committer base;
    silt_status answer;
    int attempts;
} stubborn_catalog;

static silt_status answer_commit(committer *c, const commit_attempt *attempt,
                                 upkeep_options *upkeep, silt_error *error) {
    (void)attempt, (void)upkeep;
    stubborn_catalog *catalog = (stubborn_catalog *)c;
    catalog->attempts++;
    return error_set(error, catalog->answer, NULL, "the catalog's answer");
}

static silt_status no_tail(committer *c, arena *scratch, const log_tail **out, silt_error *error) {
    (void)c, (void)scratch, (void)error;
    *out = NULL;
    return SILT_OK;
}

static void test_files_go_only_when_the_commit_surely_failed(void **state) {
    (void)state;
    static const struct {
        silt_status answer, outcome;
        int attempts;
        bool files_stay;
    } cases[] = {
        {SILT_IO, SILT_IO, 1, false},
        {SILT_EXISTS, SILT_CONFLICT, 4, false},
        {SILT_OUTCOME_UNKNOWN, SILT_OUTCOME_UNKNOWN, 1, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stubborn_catalog catalog = {{.commit = answer_commit, .tail = no_tail}, cases[i].answer, 0};
        txn *t = begin(&catalog.base);
        txn_change change = append(t, "more", true);
        assert_int_equal(finish(t, &change), cases[i].outcome);
        assert_int_equal(catalog.attempts, cases[i].attempts);
        assert_int_equal(exists("more"), cases[i].files_stay);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_a_compaction_does_not_bring_back_a_row_deleted_meanwhile),
        TEST(test_a_compaction_follows_an_append),
        TEST(test_a_domain_has_one_writer_at_a_time),
        TEST(test_files_go_only_when_the_commit_surely_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
