/* The log at moments that SQL cannot reach: things that happen between two of its storage calls,
 * and commits that only a catalog knows of. Version n of each table here has n files. */
#include "base/clock.h"
#include "base/random.h"
#include "base/uri.h"
#include "log/commit.h"
#include "log/listing.h"

#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/stat.h>

#include <cmocka.h>

static arena *mem;
static store *disk;
static store_ops hooked_ops;
static store hooked = {&hooked_ops};
static log_cache *cache;
static delta_log *table;
static silt_error err;

/* Each runs once: before the log's next put, after it, or before it next reads a commit. */
static void (*before_put)(void), (*after_put)(void), (*before_read)(void);

#define EXPECT(status, call)                                                                       \
    do {                                                                                           \
        silt_status got_ = (call);                                                                 \
        if (got_ != (status)) fail_msg("status %d: %s", got_, got_ ? err.message : "no error");    \
    } while (0)

static void fire(void (**hook)(void)) {
    void (*once)(void) = *hook;
    *hook = NULL;
    if (once) once();
}

static silt_status hooked_get(store *s, store_read *reads, size_t count, arena *into,
                              silt_error *e) {
    (void)s;
    if (str_has_suffix(reads->location, STR(".json"))) fire(&before_read);
    return store_get_many(disk, reads, count, into, e);
}

static silt_status hooked_stat(store *s, str location, store_entry *out, silt_error *e) {
    (void)s;
    return store_stat(disk, location, out, e);
}

static silt_status hooked_list(store *s, str folder, const store_listing *how, arena *into,
                               store_entries *out, silt_error *e) {
    (void)s;
    return store_list(disk, folder, how, into, out, e);
}

static silt_status hooked_put_new(store *s, str location, str body, store_entry *out,
                                  silt_error *e) {
    (void)s;
    fire(&before_put);
    silt_status status = store_put_new(disk, location, body, out, e);
    fire(&after_put);
    return status;
}

static silt_status hooked_remove(store *s, str root, const str *locations, size_t count,
                                 silt_error *e) {
    (void)s;
    return store_delete(disk, root, locations, count, e);
}

static int set_up(void **state) {
    (void)state;
    hooked_ops = (store_ops){.get = hooked_get,
                             .stat = hooked_stat,
                             .list = hooked_list,
                             .put_new = hooked_put_new,
                             .remove = hooked_remove};
    mem = arena_new();
    disk = store_open(NULL);
    cache = log_cache_new(&hooked, NULL);
    str root;
    silt_status status = location_parse(mem, uuid_new(mem), &root, &err);
    table = log_open(cache, root);
    return status;
}

static int tear_down(void **state) {
    (void)state;
    silt_status status = store_remove_tree(disk, log_root(table), &err);
    arena_free(mem);
    log_cache_free(cache);
    store_close(disk);
    return status;
}

static str definition(const char *id) {
    return str_format(mem,
                      "{\"protocol\":{\"minReaderVersion\":1,\"minWriterVersion\":2}}\n"
                      "{\"metaData\":{\"id\":\"%s\",\"format\":{\"provider\":\"parquet\"},"
                      "\"partitionColumns\":[],"
                      "\"schemaString\":\"{\\\"type\\\":\\\"struct\\\",\\\"fields\\\":[]}\"}}\n",
                      id);
}

static str add(const char *name, int64_t number) {
    return str_format(mem,
                      "{\"add\":{\"path\":\"%s%" PRId64 "\",\"size\":1,\"partitionValues\":{}}}\n",
                      name, number);
}

static void write_aged(str location, str body, int64_t age_ms) {
    EXPECT(SILT_OK, store_put(disk, location, body, &err));
    struct timespec then = {.tv_sec = (clock_now_ms() - age_ms) / MS_PER_SECOND};
    assert_int_equal(utimensat(AT_FDCWD, location.ptr, (struct timespec[]){then, then}, 0), 0);
}

static void write_commits(const char *id, int64_t first, int64_t last, int64_t age_ms) {
    for (int64_t version = first; version <= last; version++)
        write_aged(log_commit_location(table, version, mem),
                   version ? add(id, version) : definition(id), age_ms);
}

static void write_checkpoint(int64_t version) {
    strbuf lines = {.mem = mem};
    strbuf_add(&lines, definition("t"));
    for (int64_t i = 1; i <= version; i++) strbuf_add(&lines, add("t", i));
    const char *suffix = str_format(mem, ".checkpoint.%s.json", uuid_new(mem).ptr).ptr;
    write_aged(log_version_path(table, version, suffix, mem), strbuf_str(&lines), 0);
    write_aged(log_path(table, LAST_CHECKPOINT, mem),
               str_format(mem, "{\"version\":%" PRId64 "}", version), 0);
}

static void remove_commits(int64_t first, int64_t last) {
    for (int64_t version = first; version <= last; version++) {
        str location = log_commit_location(table, version, mem);
        EXPECT(SILT_OK, store_delete(disk, log_root(table), &location, 1, &err));
    }
}

static bool has_commit(int64_t version) {
    store_entry entry;
    return store_stat(disk, log_commit_location(table, version, mem), &entry, &err) == SILT_OK;
}

static snapshot *latest(const log_tail *tail, int64_t expected) {
    snapshot *snap = NULL;
    const file_list *files = NULL;
    EXPECT(SILT_OK, log_latest(table, tail, &snap, &err));
    EXPECT(SILT_OK, snapshot_files(snapshot_keep(snap, mem), &files, &err));
    assert_int_equal(snapshot_version(snap), expected);
    assert_int_equal(file_list_count(files), expected);
    return snap;
}

/* What other processes do while ours stands still at version 2. */
static int64_t first_removed, first_kept;

static void move_on_and_clean_up(void) {
    write_commits("t", 3, 6, MS_PER_HOUR);
    write_checkpoint(first_kept);
    remove_commits(first_removed, first_kept - 1);
}

static void test_a_writer_that_stalls_in_its_put_takes_its_commit_back(void **state) {
    (void)state;
    const int64_t cleanups[][2] = {{0, 6}, {0, 4}, {3, 6}, {3, 4}};
    for (size_t i = 0; i < COUNT_OF(cleanups); i++) {
        EXPECT(SILT_OK, store_remove_tree(disk, log_root(table), &err));
        write_commits("t", 0, 2, MS_PER_DAY);
        snapshot *base = latest(NULL, 2);
        first_removed = cleanups[i][0];
        first_kept = cleanups[i][1];
        before_put = move_on_and_clean_up;

        EXPECT(SILT_CONFLICT, log_put_commit(table, base, add("ours", 3), &err));

        assert_false(has_commit(3));
        latest(NULL, 6);
    }
}

static void test_a_stalled_creator_does_not_make_version_0_again(void **state) {
    (void)state;
    first_removed = 0;
    first_kept = 5;
    before_put = move_on_and_clean_up;

    EXPECT(SILT_CONFLICT, log_put_commit(table, NULL, definition("ours"), &err));
    EXPECT(SILT_EXISTS, log_put_commit(table, NULL, definition("ours"), &err));

    assert_false(has_commit(0));
}

static void build_on_ours_and_clean_up(void) {
    write_commits("t", 4, 6, -2 * MS_PER_SECOND);
    write_checkpoint(first_kept);
    remove_commits(0, first_kept - 1);
}

static void test_a_commit_that_others_built_on_is_never_called_lost(void **state) {
    (void)state;
    for (first_kept = 3; first_kept <= 4; first_kept++) {
        EXPECT(SILT_OK, store_remove_tree(disk, log_root(table), &err));
        write_commits("t", 0, 2, MS_PER_DAY);
        snapshot *base = latest(NULL, 2);
        after_put = build_on_ours_and_clean_up;

        EXPECT(first_kept == 3 ? SILT_OK : SILT_OUTCOME_UNKNOWN,
               log_put_commit(table, base, add("t", 3), &err));

        latest(NULL, 6);
    }
}

static void make_the_table_again(void) {
    EXPECT(SILT_OK, store_remove_tree(disk, log_root(table), &err));
    write_commits("another", 0, first_kept, 0);
}

static void test_a_commit_does_not_stay_in_a_table_that_was_made_again(void **state) {
    (void)state;
    for (first_kept = 0; first_kept <= 2; first_kept++) {
        EXPECT(SILT_OK, store_remove_tree(disk, log_root(table), &err));
        write_commits("t", 0, 2, 0);
        snapshot *base = latest(NULL, 2);
        before_put = make_the_table_again;

        EXPECT(SILT_CONFLICT, log_put_commit(table, base, add("ours", 3), &err));

        assert_false(has_commit(3));
        latest(NULL, first_kept);
    }
}

static void test_a_load_survives_a_clean_up_after_its_listing(void **state) {
    (void)state;
    write_commits("t", 0, 2, 0);
    first_removed = 0;
    first_kept = 5;
    before_read = move_on_and_clean_up;
    latest(NULL, 6);
}

static void test_the_catalog_has_the_last_word(void **state) {
    (void)state;
    write_commits("t", 0, 2, 0);
    write_aged(log_commit_location(table, 3, mem), STR("not what was ratified"), 0);
    write_aged(log_commit_location(table, 6, mem), STR("not ratified at all"), 0);
    log_tail tail = {.latest_version = 4};
    for (int64_t version = 5; version >= 3; version--) {
        str location = log_path(
            table, str_format(mem, STAGED_FOLDER "/%020" PRId64 ".x.json", version).ptr, mem);
        write_aged(location, add("t", version), 0);
        VEC_PUSH(mem, &tail.commits,
                 (ratified_commit){version, location, (int64_t)add("t", version).len, 0});
    }

    latest(&tail, 4);
    tail.latest_version = 5;
    action_list actions;
    EXPECT(SILT_OK, log_read_commit(latest(&tail, 5), 3, mem, &actions, &err));
    assert_string_equal(actions.items->add.path.ptr, "t3");

    snapshot *snap;
    EXPECT(SILT_NOT_FOUND, log_at_version(table, &tail, 6, &snap, &err));
    tail.latest_version = 7;
    EXPECT(SILT_CORRUPT, log_latest(table, &tail, &snap, &err));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_a_writer_that_stalls_in_its_put_takes_its_commit_back),
        TEST(test_a_stalled_creator_does_not_make_version_0_again),
        TEST(test_a_commit_that_others_built_on_is_never_called_lost),
        TEST(test_a_commit_does_not_stay_in_a_table_that_was_made_again),
        TEST(test_a_load_survives_a_clean_up_after_its_listing),
        TEST(test_the_catalog_has_the_last_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
