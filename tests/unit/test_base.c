/* Text, time, locations and containers. */
#include "base/clock.h"
#include "base/json.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/uri.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static int new_arena(void **state) {
    *state = arena_new();
    return 0;
}

static int free_arena(void **state) {
    arena_free(*state);
    return 0;
}

static void integers_parse_whole_or_not_at_all(void **state) {
    (void)state;
    int64_t value = 0;
    assert_true(str_to_int64(STR("-9223372036854775808"), &value));
    assert_true(value == INT64_MIN);
    static const char *const refused[] = {"", "-", "1 ", "1.0", "9223372036854775808"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(str_to_int64(str_from(refused[i]), &value));
}

static void only_well_formed_utf8_passes(void **state) {
    (void)state;
    assert_true(str_is_utf8(STR("a\xC3\xB1\xE2\x82\xAC\xF0\x9F\x98\x80")));
    static const char *const refused[] = {"\x80",     "\xC3",         "\xC3\x28",
                                          "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) assert_false(str_is_utf8(str_from(refused[i])));
    assert_int_equal(str_clip(STR("a\xE2\x82\xAC"), 3).len, 1);
}

static void timestamps_round_trip_around_the_epoch(void **state) {
    static const char *const cases[][2] = {
        {"1969-12-31 23:59:58.25", "1969-12-31T23:59:58.250000"},
        {"2031-03-04T01:00+09:00", "2031-03-03T16:00:00.000000"},
        {"1880-01-01T00:00:00.1234567-00:25:21", "1880-01-01T00:25:21.123456"},
        {"2000-02-29", "2000-02-29T00:00:00.000000"},
        {"-0044-03-15T00:00:00Z", "-0044-03-15T00:00:00.000000"},
        {"+10000-01-01", "+10000-01-01T00:00:00.000000"},
    };
    int64_t micros = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(timestamp_parse(str_from(cases[i][0]), &micros));
        assert_string_equal(timestamp_format(*state, micros, 'T', 6).ptr, cases[i][1]);
    }
    static const char *const refused[] = {"1900-02-29", "2031-13-01", "2031-01-01 24:00",
                                          "2031-01-01x", "9999999-01-01"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(timestamp_parse(str_from(refused[i]), &micros));
}

static void a_location_has_one_spelling(void **state) {
    static const char *const typed[][2] = {
        {"/a//b/./c/../", "/a/b"},
        {"/../..", "/"},
        {"/5%25", "/5%25"},
        {"file:///a%20b/", "/a b"},
        {"file:/a", "/a"},
        {"file://localhost/a", "/a"},
        {"S3://Bucket/k/../..", "s3://Bucket"},
    };
    for (size_t i = 0; i < COUNT_OF(typed); i++) {
        str location = STR_NULL;
        silt_error error;
        assert_int_equal(location_parse(*state, str_from(typed[i][0]), &location, &error), SILT_OK);
        assert_string_equal(location.ptr, typed[i][1]);
    }
    static const char *const logged[][2] = {
        {"p=%2541/f", "s3://b/t/p=%41/f"}, {"p=9:30/f", "s3://b/t/p=9:30/f"},
        {"%2E%2E/u/f", "s3://b/u/f"},      {"/u/f", "s3://b/u/f"},
        {"file:///u/5%", "/u/5%"},
    };
    for (size_t i = 0; i < COUNT_OF(logged); i++)
        assert_string_equal(location_resolve(*state, STR("s3://b/t"), str_from(logged[i][0])).ptr,
                            logged[i][1]);
    assert_string_equal(location_to_uri(*state, STR("s3://a%41/b c")).ptr, "s3://a%2541/b%20c");
    assert_false(location_within(STR("/a/t"), STR("/a/t2/f"), NULL));
    assert_true(str_is(location_parent(STR("s3://b")), "s3://b"));
}

static void a_map_finds_what_is_left_after_removals(void **state) {
    enum { COUNT = 5000 };
    map m = {.mem = *state};
    str_list keys = {0};
    for (int i = 0; i < COUNT; i++) VEC_PUSH(*state, &keys, str_format(*state, "%d", i));
    for (size_t i = 0; i < COUNT; i++) map_put(&m, keys.items[i], &keys.items[i]);
    for (size_t i = 0; i < COUNT; i += 2)
        assert_ptr_equal(map_remove(&m, keys.items[i]), &keys.items[i]);
    for (size_t i = 0; i < COUNT; i++)
        assert_ptr_equal(map_get(&m, keys.items[i]), i % 2 ? &keys.items[i] : NULL);
    assert_int_equal(m.count, COUNT / 2);
}

static void json_past_the_depth_limit_is_refused(void **state) {
    strbuf text = {.mem = *state};
    for (int i = 0; i < 200000; i++) strbuf_char(&text, i < 100000 ? '[' : ']');
    yyjson_val *root;
    silt_error error;
    assert_int_equal(json_parse(*state, strbuf_str(&text), 0, &root, &error), SILT_LIMIT);
}

static silt_status fail_from_fifty(void *context, size_t item, size_t worker, silt_error *err) {
    (void)context, (void)worker;
    return item < 50 ? SILT_OK : error_set(err, SILT_CORRUPT, NULL, "item %zu", item);
}

static void parallel_work_reports_its_first_failure(void **state) {
    (void)state;
    silt_error error;
    assert_int_equal(parallel_for(1000, 8, fail_from_fifty, NULL, &error), SILT_CORRUPT);
    assert_string_equal(error.message, "item 50");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_parse_whole_or_not_at_all),
        cmocka_unit_test(only_well_formed_utf8_passes),
        cmocka_unit_test(timestamps_round_trip_around_the_epoch),
        cmocka_unit_test(a_location_has_one_spelling),
        cmocka_unit_test(a_map_finds_what_is_left_after_removals),
        cmocka_unit_test(json_past_the_depth_limit_is_refused),
        cmocka_unit_test(parallel_work_reports_its_first_failure),
    };
    return cmocka_run_group_tests(tests, new_arena, free_arena);
}
