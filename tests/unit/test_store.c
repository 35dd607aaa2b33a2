/* The store's contract. With a URL as its argument, the part that holds for object stores too runs
 * there, with credentials from the environment. */
#include "base/clock.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/uri.h"
#include "store/store.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static const char *base = ".";
static arena *mem;
static store *files;
static str root;
static silt_error err;

#define EXPECT(status, call)                                                                       \
    do {                                                                                           \
        silt_status got_ = (call);                                                                 \
        if (got_ != (status)) fail_msg("status %d: %s", got_, got_ ? err.message : "no error");    \
    } while (0)

static int set_up(void **state) {
    (void)state;
    mem = arena_new();
    files = store_open(NULL);
    return location_parse(mem, str_format(mem, "%s/%s", base, uuid_new(mem).ptr), &root, &err);
}

static int tear_down(void **state) {
    (void)state;
    silt_status status = store_remove_tree(files, root, &err);
    store_close(files);
    arena_free(mem);
    return status;
}

static str at(const char *name) {
    return location_join(mem, root, str_from(name));
}

static void put(const char *name, const char *body) {
    EXPECT(SILT_OK, store_put_new(files, at(name), str_from(body), NULL, &err));
}

static const char *content(const char *name) {
    str body = STR_NULL;
    EXPECT(SILT_OK, store_get(files, at(name), mem, &body, &err));
    return body.ptr;
}

/* Folders, which end in "/", are left out of recursive listings: not every store has them. */
static const char *names(const char *folder, store_listing how) {
    store_entries found = {0};
    EXPECT(SILT_OK, store_list(files, at(folder), &how, mem, &found, &err));
    strbuf text = {.mem = mem};
    for (const store_entry *e = found.items; e && e < found.items + found.count; e++)
        if (!e->is_folder || e->is_link || !how.recursive)
            strbuf_format(&text, "%s%.*s%s", text.len ? "," : "", STR_ARG(e->name),
                          e->is_link     ? "@"
                          : e->is_folder ? "/"
                                         : "");
    return strbuf_str(&text).ptr;
}

static const store_listing everything = {.recursive = true};

static void test_a_new_file_never_replaces_another(void **state) {
    (void)state;
    put("_delta_log/1", "first");
    EXPECT(SILT_EXISTS, store_put_new(files, at("_delta_log/1"), STR("second"), NULL, &err));
    assert_string_equal(content("_delta_log/1"), "first");
    EXPECT(SILT_OK, store_put(files, at("_delta_log/1"), STR(""), &err));
    assert_string_equal(content("_delta_log/1"), "");
}

static silt_status race(void *context, size_t item, size_t worker, silt_error *error) {
    (void)worker;
    const char body = (char)('a' + item), *path = context;
    silt_status status = store_put_new(files, str_from(path), (str){&body, 1}, NULL, error);
    if (status != SILT_OK) return status == SILT_EXISTS ? SILT_OK : status;
    arena *own = arena_new();
    status = store_put(files, str_format(own, "%s-%c", path, body), STR("won"), error);
    arena_free(own);
    return status;
}

static void test_one_of_many_racing_writers_wins(void **state) {
    (void)state;
    EXPECT(SILT_OK, parallel_for(16, 16, race, (void *)at("a/b/prize").ptr, &err));
    assert_string_equal(names("a/b", everything),
                        str_format(mem, "prize,prize-%s", content("a/b/prize")).ptr);
}

static void test_ranges_and_missing_files(void **state) {
    (void)state;
    put("digits", "0123456789");
    store_read reads[] = {
        {.location = at("digits"), .offset = 2, .length = 3},
        {.location = at("digits"), .offset = 7},
        {.location = at("digits"), .offset = 8, .length = INT64_C(1) << 40},
        {.location = at("digits"), .offset = 50, .length = 1},
        {.location = at("missing"), .optional = true},
    };
    EXPECT(SILT_OK, store_get_many(files, reads, COUNT_OF(reads), mem, &err));
    const char *const expected[] = {"234", "789", "89", ""};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(reads[i].body.ptr, expected[i]);
    assert_null(reads[4].body.ptr);

    reads[4].optional = false;
    EXPECT(SILT_NOT_FOUND, store_get_many(files, reads, COUNT_OF(reads), mem, &err));
    assert_non_null(strstr(err.message, at("missing").ptr));
    EXPECT(SILT_NOT_FOUND, store_stat(files, at("missing"), &reads[0].entry, &err));
    reads[0].offset = INT64_MAX;
    EXPECT(SILT_CORRUPT, store_get_many(files, reads, 1, mem, &err));
}

static void test_listings(void **state) {
    (void)state;
    const char *const made[] = {"t/3", "t/1", "t/2", "t/sub/deep/x", "t2/other"};
    for (size_t i = 0; i < COUNT_OF(made); i++) put(made[i], "x");
    assert_string_equal(names("t", (store_listing){0}), "1,2,3,sub/");
    assert_string_equal(names("t", everything), "1,2,3,sub/deep/x");
    assert_string_equal(names("t", (store_listing){.start_after = STR("2")}), "3,sub/");
    assert_string_equal(names("t", (store_listing){.start_after = STR("1"), .limit = 1}), "2");
    assert_string_equal(names("t", (store_listing){.limit = 2}), "1,2");
    assert_string_equal(names("missing", everything), "");
}

static void test_odd_names_stay_what_they_are(void **state) {
    (void)state;
    const char *const odd[] = {"%41", "a b+c", "k=1&x=<y>", "q?x#z", "~'\";*[", "ñ/😀"};
    str locations[COUNT_OF(odd)];
    for (size_t i = 0; i < COUNT_OF(odd); i++) {
        put(odd[i], odd[i]);
        assert_string_equal(content(odd[i]), odd[i]);
        locations[i] = at(odd[i]);
    }
    assert_string_equal(names("", everything), "%41,a b+c,k=1&x=<y>,q?x#z,~'\";*[,ñ/😀");
    assert_string_equal(names("ñ", everything), "😀");
    EXPECT(SILT_OK, store_delete(files, root, locations, COUNT_OF(locations), &err));
    assert_string_equal(names("", everything), "");
}

static void test_a_tag_follows_a_file_until_it_is_made_again(void **state) {
    (void)state;
    store_entry written = {0}, found = {0};
    store_entries listed = {0};
    store_read read = {.location = at("f")};
    EXPECT(SILT_OK, store_put_new(files, at("f"), STR("old"), &written, &err));
    EXPECT(SILT_OK, store_stat(files, at("f"), &found, &err));
    EXPECT(SILT_OK, store_list(files, root, NULL, mem, &listed, &err));
    EXPECT(SILT_OK, store_get_many(files, &read, 1, mem, &err));
    const store_entry views[] = {found, listed.items[0], read.entry};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        assert_int_equal(views[i].tag, written.tag);
        assert_int_equal(views[i].size, 3);
        assert_int_equal(views[i].modified_ms / 1000, found.modified_ms / 1000);
    }
    EXPECT(SILT_OK, store_delete(files, root, &read.location, 1, &err));
    EXPECT(SILT_OK, store_put_new(files, at("f"), STR("newer"), &found, &err));
    assert_int_not_equal(found.tag, written.tag);
}

static void test_copy_makes_a_new_file_only(void **state) {
    (void)state;
    put("from", "body");
    put("taken", "other");
    EXPECT(SILT_OK, store_copy(files, at("from"), at("new/to"), &err));
    EXPECT(SILT_EXISTS, store_copy(files, at("from"), at("taken"), &err));
    EXPECT(SILT_NOT_FOUND, store_copy(files, at("missing"), at("to"), &err));
    assert_string_equal(content("new/to"), "body");
    assert_string_equal(names("", everything), "from,new/to,taken");
}

static void test_deletes_stay_below_their_root(void **state) {
    (void)state;
    put("t/in", "x");
    put("t2/out", "x");
    const char *const outside[] = {"t2/out", "t/../t2/out", "t"};
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        const str doomed[] = {at("t/in"), at(outside[i])};
        EXPECT(SILT_DENIED, store_delete(files, at("t"), doomed, 2, &err));
    }
    assert_string_equal(names("", everything), "t/in,t2/out");
    const str missing[] = {at("t/gone"), at("t/no/such/folder")};
    EXPECT(SILT_OK, store_delete(files, at("t"), missing, 2, &err));
    EXPECT(SILT_OK, store_remove_tree(files, at("t"), &err));
    assert_string_equal(names("", everything), "t2/out");
}

static void test_no_symbolic_link_leads_a_delete_outside(void **state) {
    (void)state;
    put("t/own", "x");
    put("precious/deep/file", "x");
    assert_int_equal(symlink(at("precious").ptr, at("t/folder").ptr), 0);
    assert_int_equal(symlink(at("precious/deep/file").ptr, at("t/file").ptr), 0);
    assert_int_equal(symlink(at("precious").ptr, at("alias").ptr), 0);
    assert_string_equal(names("t", everything), "file@,folder@,own");

    str through = at("t/folder/deep/file"), link = at("t/file");
    EXPECT(SILT_DENIED, store_delete(files, at("t"), &through, 1, &err));
    EXPECT(SILT_OK, store_delete(files, at("t"), &link, 1, &err));
    EXPECT(SILT_OK, store_remove_tree(files, at("t"), &err));
    EXPECT(SILT_OK, store_remove_tree(files, at("alias"), &err));
    assert_string_equal(names("", (store_listing){0}), "precious/");
    assert_string_equal(names("", everything), "precious/deep/file");
}

static void test_only_empty_folders_are_deleted(void **state) {
    (void)state;
    put("full/file", "x");
    EXPECT(SILT_OK, store_make_folder(files, at("empty/inner"), &err));
    const str folders[] = {at("empty/inner"), at("empty"), at("full")};
    EXPECT(SILT_OK, store_delete(files, root, folders, COUNT_OF(folders), &err));
    assert_string_equal(names("", (store_listing){0}), "full/");
    EXPECT(SILT_IO, store_make_folder(files, at("full/file"), &err));
}

static void test_a_file_is_no_older_than_a_time_taken_before_it(void **state) {
    (void)state;
    for (int i = 0; i < 5; i++) {
        store_entry entry = {0};
        int64_t before = clock_now_ms();
        EXPECT(SILT_OK, store_put_new(files, at(uuid_new(mem).ptr), STR("x"), &entry, &err));
        assert_in_range(entry.modified_ms, before, clock_now_ms());
    }
}

static void test_what_is_not_a_file_is_refused(void **state) {
    (void)state;
    str body;
    put("huge", "");
    assert_int_equal(mkfifo(at("pipe").ptr, 0600), 0);
    assert_int_equal(truncate(at("huge").ptr, (off_t)1 << 40), 0);
    EXPECT(SILT_IO, store_get(files, at("pipe"), mem, &body, &err));
    EXPECT(SILT_IO, store_get(files, root, mem, &body, &err));
    EXPECT(SILT_LIMIT, store_get(files, at("huge"), mem, &body, &err));
    EXPECT(SILT_INVALID,
           store_get(files, location_join(mem, root, STR("huge\0x")), mem, &body, &err));
    EXPECT(SILT_UNSUPPORTED, store_get(files, STR("hdfs://cluster/t"), mem, &body, &err));
}

static void test_a_range_fills_the_callers_buffer_and_no_more(void **state) {
    (void)state;
    put("digits", "0123456789");
    char room[] = "..........";
    store_read reads[] = {{.location = at("digits"), .offset = 2, .length = 3, .into = room},
                          {.location = at("digits"), .offset = 8, .length = 4, .into = room + 5}};
    EXPECT(SILT_OK, store_get_many(files, reads, COUNT_OF(reads), NULL, &err));
    assert_string_equal(room, "234..89...");
    assert_ptr_equal(reads[1].body.ptr, room + 5);
    assert_int_equal(reads[1].body.len, 2);
}

static store_upload *upload(const char *name, store_upload_kind kind, const char *start) {
    store_upload *u = NULL;
    EXPECT(SILT_OK, store_upload_open(files, at(name), kind, &u, &err));
    EXPECT(SILT_OK, store_upload_write(u, str_from(start), &err));
    return u;
}

static void test_an_upload_is_finished_or_leaves_nothing(void **state) {
    (void)state;
    store_entry made, seen;
    store_upload *u = upload("a/b/kept", UPLOAD_UNIQUE, "one ");
    EXPECT(SILT_OK, store_upload_write(u, STR("two"), &err));
    EXPECT(SILT_OK, store_upload_finish(u, &made, &err));
    EXPECT(SILT_OK, store_stat(files, at("a/b/kept"), &seen, &err));
    assert_true(made.size == 7 && made.tag == seen.tag);

    store_upload_abort(upload("a/b/dropped", UPLOAD_UNIQUE, "x"));
    store_upload_abort(upload("a/b/kept", UPLOAD_REPLACE, "x"));
    u = upload("a/b/kept", UPLOAD_REPLACE, "three");
    assert_string_equal(content("a/b/kept"), "one two");
    EXPECT(SILT_OK, store_upload_finish(u, NULL, &err));
    assert_string_equal(content("a/b/kept"), "three");
    assert_string_equal(names("a/b", (store_listing){0}), "kept");
}

static void test_a_new_upload_never_replaces_a_file(void **state) {
    (void)state;
    for (int parked = 0; parked < 2; parked++) {
        const char *name = parked ? "new/in parts" : "new/whole";
        store_upload *first = upload(name, UPLOAD_NEW, "first");
        if (parked) EXPECT(SILT_OK, store_upload_park(first, &err));
        store_entry made, seen;
        EXPECT(SILT_NOT_FOUND, store_stat(files, at(name), &seen, &err));
        EXPECT(SILT_OK, store_upload_finish(first, &made, &err));
        store_upload *second = upload(name, UPLOAD_NEW, "second");
        if (parked) EXPECT(SILT_OK, store_upload_park(second, &err));
        EXPECT(SILT_EXISTS, store_upload_finish(second, NULL, &err));
        assert_string_equal(content(name), "first");
        EXPECT(SILT_OK, store_stat(files, at(name), &seen, &err));
        assert_true(made.size == seen.size && made.tag == seen.tag);
    }
    assert_string_equal(names("new", (store_listing){.prefix = STR("wh")}), "whole");
}

static void test_more_uploads_than_descriptors(void **state) {
    (void)state;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, usual.rlim_max}), 0);
    store_upload *open[100];
    for (size_t i = 0; i < COUNT_OF(open); i++)
        open[i] = upload(str_format(mem, "%zu", i).ptr, UPLOAD_UNIQUE, "a");
    for (size_t i = 0; i < COUNT_OF(open); i++) {
        EXPECT(SILT_OK, store_upload_write(open[i], STR("b"), &err));
        EXPECT(SILT_OK, store_upload_finish(open[i], NULL, &err));
    }
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_string_equal(content("99"), "ab");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int count, char **arguments) {
    const struct CMUnitTest anywhere[] = {
        TEST(test_a_new_file_never_replaces_another),
        TEST(test_one_of_many_racing_writers_wins),
        TEST(test_ranges_and_missing_files),
        TEST(test_a_range_fills_the_callers_buffer_and_no_more),
        TEST(test_an_upload_is_finished_or_leaves_nothing),
        TEST(test_a_new_upload_never_replaces_a_file),
        TEST(test_listings),
        TEST(test_odd_names_stay_what_they_are),
        TEST(test_a_tag_follows_a_file_until_it_is_made_again),
        TEST(test_copy_makes_a_new_file_only),
        TEST(test_deletes_stay_below_their_root),
    };
    const struct CMUnitTest on_disk[] = {
        TEST(test_no_symbolic_link_leads_a_delete_outside),
        TEST(test_only_empty_folders_are_deleted),
        TEST(test_a_file_is_no_older_than_a_time_taken_before_it),
        TEST(test_more_uploads_than_descriptors),
        TEST(test_what_is_not_a_file_is_refused),
    };
    if (count > 1) base = arguments[1];
    int failures = cmocka_run_group_tests(anywhere, NULL, NULL);
    return count > 1 ? failures : failures + cmocka_run_group_tests(on_disk, NULL, NULL);
}
