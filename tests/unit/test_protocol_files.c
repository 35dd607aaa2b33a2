/* Partition values, statistics, predicates and deletion vectors: what the log says of one file. */
#include "protocol/deletion_vector.h"
#include "protocol/partition.h"
#include "protocol/predicate.h"
#include "protocol/stats.h"
#include "protocol_checks.h"

static column_ref column_of(const char *type_text) {
    static const str name = {"a", 1};
    data_type *type = NEW(mem, data_type);
    assert_true(type_from_log_name(str_from(type_text), type));
    return (column_ref){&name, &name, 1, .type = type};
}

static scalar value_of(const column_ref *column, const char *text) {
    scalar value;
    if (!scalar_parse(column->type, str_from(text), &value)) fail_msg("cannot read %s", text);
    return value;
}

static void partition_values_take_their_canonical_text(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"decimal(6,3)", "2.5", "2.500"},
        {"decimal(12,12)", "0E-12", "0.000000000000"},
        {"decimal(38,0)", "-99999999999999999999999999999999999999",
         "-99999999999999999999999999999999999999"},
        {"float", "0.1", "0.1"},
        {"double", "1.0E2", "100.0"},
        {"double", "0.30000000000000004", "0.30000000000000004"},
        {"double", "-inf", "-Infinity"},
        {"boolean", "TRUE", "true"},
        {"timestamp", "2031-03-04 01:00:00+09", "2031-03-03T16:00:00.000000Z"},
        {"timestamp_ntz", "1969-12-31 23:59:58.25", "1969-12-31 23:59:58.250000"},
        {"byte", "128", NULL},
        {"decimal(3,1)", "100", NULL},
        {"decimal(3,1)", "0.05", NULL},
        {"decimal(38,0)", "1e38", NULL},
        {"float", "1e39", NULL},
        {"date", "2031-02-30", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scalar value;
        str text;
        silt_status status =
            partition_parse(column_of(cases[i][0]).type, str_from(cases[i][1]), &value, &err);
        if (!cases[i][2]) {
            assert_refused(status, SILT_CORRUPT, cases[i][1]);
            continue;
        }
        assert_ok(status);
        assert_ok(partition_format(mem, &value, &text, &err));
        assert_text(text, cases[i][2]);
    }
}

static void folder_names_are_escaped_and_short_enough(void **state) {
    (void)state;
    str_pair values[] = {{STR("a=b"), STR("u/v 5%+ñ")}, {STR("n"), STR_NULL}};
    assert_text(partition_folder(mem, &(str_pairs){values, 2, 2}),
                "a%3Db=u%2Fv 5%25+ñ/n=__HIVE_DEFAULT_PARTITION__");
    strbuf long_value = {.mem = mem};
    for (int i = 0; i < 300; i++) strbuf_text(&long_value, "😀/");
    values[0].value = strbuf_str(&long_value);
    str folder = partition_folder(mem, &(str_pairs){values, 1, 1});
    assert_true(folder.len <= 255 && str_is_utf8(folder));

    str text;
    scalar not_text = {TYPE_BINARY, .bytes = STR("\xC3\x28")};
    assert_refused(partition_format(mem, &not_text, &text, &err), SILT_CONSTRAINT, "UTF-8");
}

#define M32 "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"

static void bounds_rule_out_only_what_cannot_be_there(void **state) {
    (void)state;
    static const struct {
        const char *type, *min, *max, *value;
        predicate_op op;
        bool may_match;
    } cases[] = {
        {"long", "1", "5", "5", PREDICATE_GE, true},
        {"long", "1", "5", "5", PREDICATE_GT, false},
        {"long", "1", "5", "1", PREDICATE_LT, false},
        {"long", "3", "3", "3", PREDICATE_NE, false},
        {"long", "3", "null", "3", PREDICATE_NE, true},
        {"long", "9", "1", "5", PREDICATE_EQ, true},
        /* NaN is above everything, and Parquet's bounds leave it out. */
        {"double", "2.0", "2.0", "50", PREDICATE_GT, true},
        {"double", "2.0", "2.0", "2", PREDICATE_NE, true},
        {"double", "2.0", "2.0", "NaN", PREDICATE_EQ, true},
        {"double", "2.0", "2.0", "50", PREDICATE_EQ, false},
        {"double", "'NaN'", "'NaN'", "1", PREDICATE_LT, true},
        {"double", "0.0", "1.0", "-0.0", PREDICATE_LE, true},
        {"float", "0.1", "0.1", "0.1", PREDICATE_EQ, true},
        /* Strings are cut, and the maximum raised wrongly or not at all. */
        {"string", "'" M32 "'", "'" M32 "'", M32 "z", PREDICATE_EQ, true},
        {"string", "'" M32 "'", "'" M32 "\\ufffd'", M32 "😀z", PREDICATE_EQ, true},
        {"string", "'a'", "'c'", "d", PREDICATE_GE, false},
        {"string", "'a\\nb'", "'a\\nb'", "a\nb", PREDICATE_EQ, true},
        {"string", "'abc'", "'abd'", "ab", PREDICATE_PREFIX, true},
        {"string", "'abc'", "'abd'", "aa", PREDICATE_PREFIX, false},
        {"string", "'abc'", "'abd'", "ac", PREDICATE_PREFIX, false},
        /* Timestamps are cut to milliseconds, and old zone offsets to minutes. */
        {"timestamp", "null", "'2031-03-04T08:00:00.250Z'", "2031-03-04 08:00:00.2505",
         PREDICATE_GT, true},
        {"timestamp", "null", "'2031-03-04T08:00:00.250Z'", "2031-03-04 08:00:00.251", PREDICATE_GE,
         false},
        {"timestamp", "'1900-01-01T00:00:00.000+00:19'", "null", "1899-12-31 23:40:28",
         PREDICATE_EQ, true},
        {"timestamp_ntz", "'2031-03-04'", "'2031-03-04'", "2031-03-05", PREDICATE_EQ, false},
        /* Some writers pass decimals through a double. */
        {"decimal(38,4)", "1.2345678901234567e19", "1.2345678901234567e19",
         "12345678901234567890.0001", PREDICATE_EQ, true},
        {"decimal(38,0)", "0", "9223372036854775807", "1e30", PREDICATE_EQ, true},
        {"decimal(5,2)", "0.1", "0.29999999999999993", "0.30", PREDICATE_EQ, true},
        {"decimal(5,2)", "0E-12", "0.30", "0.31", PREDICATE_EQ, false},
        {"binary", "'a'", "'a'", "b", PREDICATE_EQ, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        column_ref column = column_of(cases[i].type);
        add_file file = {.stats =
                             json(str_format(mem, "{'minValues':{'a':%s},'maxValues':{'a':%s}}",
                                             cases[i].min, cases[i].max)
                                      .ptr)};
        const predicate *condition =
            predicate_compare(mem, &column, cases[i].op, value_of(&column, cases[i].value));
        if (predicate_may_match(predicate_copy(mem, condition), &file, mem) != cases[i].may_match)
            fail_msg("case %zu: %s against %s", i, cases[i].value, file.stats.ptr);
    }
}

static void a_float_bound_still_holds_once_the_column_is_double(void **state) {
    (void)state;
    column_ref column = column_of("double");
    column.was_widened = true;
    add_file file = {.stats = json("{'minValues':{'a':0.1},'maxValues':{'a':0.1}}")};
    scalar stored = {TYPE_DOUBLE, .real = 0.1F};
    assert_true(
        predicate_may_match(predicate_compare(mem, &column, PREDICATE_EQ, stored), &file, mem));
}

static void null_counts_speak_only_when_they_say_none_or_all(void **state) {
    (void)state;
    static const struct {
        const char *stats;
        bool may_be_null, may_have_value;
    } cases[] = {
        {"{'numRecords':2,'nullCount':{'a':0}}", false, true},
        {"{'numRecords':2,'nullCount':{'a':1}}", true, true},
        {" { 'nullCount' : { 'b':{'a':0}, '\\u0061' : 2 } , 'numRecords' : 2 }", true, false},
        {"{'nullCount':{'a':2}}", true, true},
        {"{'numRecords':2,'nullCount':{'a.b':0,'A':0}}", true, true},
        {"{'numRecords':2,'nullCount':{'a':0", true, true},
        {"", true, true},
    };
    column_ref column = column_of("long");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        add_file file = {.stats = json(cases[i].stats)};
        assert_int_equal(predicate_may_match(predicate_is_null(mem, &column, true), &file, mem),
                         cases[i].may_be_null);
        assert_int_equal(predicate_may_match(predicate_is_null(mem, &column, false), &file, mem),
                         cases[i].may_have_value);
    }
}

static void what_is_not_understood_rules_nothing_out(void **state) {
    (void)state;
    column_ref column = column_of("long");
    column.is_partition = true;
    str_pair value = {STR("a"), STR("7")};
    add_file file = {.partition_values = {&value, 1, 1}};
    scalar list[] = {value_of(&column, "9"), scalar_null(column.type), value_of(&column, "7")};
    const predicate *misses = predicate_in(mem, &column, list, 2);
    assert_true(predicate_may_match(predicate_in(mem, &column, list, 3), &file, mem));
    assert_false(predicate_may_match(predicate_and(mem, misses, NULL), &file, mem));
    assert_true(predicate_may_match(predicate_or(mem, misses, NULL), &file, mem));
    assert_null(predicate_compare(mem, &column, PREDICATE_EQ, (scalar){TYPE_DOUBLE, .real = 1}));
    value.value = STR("seven");
    assert_true(predicate_may_match(misses, &file, mem));
}

static void written_statistics_are_nested_cut_and_valid(void **state) {
    (void)state;
    table_schema *schema;
    assert_ok(schema_parse(mem,
                           json("{'fields':[{'name':'s','type':{'type':'struct','fields':["
                                "{'name':'t','type':'string'},{'name':'f','type':'double'}]}},"
                                "{'name':'s.t','type':'timestamp'},"
                                "{'name':'d','type':'decimal(38,4)'}]}"),
                           &schema, &err));
    column_list columns = stats_columns(mem, schema, &(table_metadata){0}, NULL);
    static const char *const texts[] = {M32 "😀z", "inf", "1969-12-31 23:59:59.9995",
                                        "12345678901234567890.0001"};
    column_stats values[COUNT_OF(texts)];
    assert_int_equal(columns.count, COUNT_OF(texts));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        scalar value = value_of(&columns.items[i], texts[i]);
        values[i] = (column_stats){value, value, 0, false, true, i == 1, false};
    }
    str stats = stats_write(mem, 1, &columns, values);
    const char *bounds = "'minValues':{},'maxValues':{'s':{'t':'" M32 "\xF4\x8F\xBF\xBF'},"
                         "'s.t':'1969-12-31T23:59:59.999Z','d':12345678901234567890.0001},"
                         "'nullCount':{'s':{'f':0}}";
    assert_text(stats, json(str_format(mem, "{'numRecords':1,%s}", bounds).ptr).ptr);
    int64_t rows = 7;
    assert_false(stats_num_records(json("{'numRecords':-4}"), &rows));
    assert_int_equal(rows, 7);
    assert_text(stats_with_wide_bounds(mem, stats, 1),
                json(str_format(mem, "{'numRecords':1,%s,'tightBounds':false}", bounds).ptr).ptr);
}

static void any_damage_to_a_stored_vector_is_noticed(void **state) {
    (void)state;
    roaring64_bitmap_t *rows = dv_new_bitmap(mem), *decoded;
    roaring64_bitmap_add_range_closed(rows, 10, 99999);
    roaring64_bitmap_add(rows, UINT64_C(1) << 40);
    dv_file file = dv_file_new(mem);
    const dv_descriptor *dv;
    assert_ok(dv_file_add(&file, rows, &dv, &err));
    str location, content = strbuf_str(&file.content);
    assert_ok(dv_location(mem, STR("/t"), dv, &location, &err));
    assert_text(str_skip(location, 3), file.name.ptr);
    assert_ok(dv_decode(mem, dv, content, &decoded, &err));
    assert_true(roaring64_bitmap_equals(rows, decoded));

    for (size_t at = 0; at < content.len; at++) {
        assert_int_equal(dv_decode(mem, dv, str_slice(content, 0, at), &decoded, &err),
                         SILT_CORRUPT);
        file.content.ptr[at] ^= 4;
        assert_int_equal(dv_decode(mem, dv, content, &decoded, &err), SILT_CORRUPT);
        file.content.ptr[at] ^= 4;
    }
    dv_descriptor miscounted = *dv;
    miscounted.cardinality++;
    assert_refused(dv_decode(mem, &miscounted, content, &decoded, &err), SILT_CORRUPT, "log says");
}

static void an_inline_vector_may_be_padded(void **state) {
    (void)state;
    dv_descriptor dv = {'i', .size_in_bytes = 38, .cardinality = 3,
                        .path_or_inline =
                            STR("^Bg9^0rr910000000000iXQKl0rr91000625c8Xg0rro62(<@9")};
    roaring64_bitmap_t *rows;
    assert_ok(dv_decode(mem, &dv, STR_NULL, &rows, &err));
    assert_true(roaring64_bitmap_minimum(rows) == 1 && roaring64_bitmap_maximum(rows) == 9);
    dv.size_in_bytes = INT32_MAX;
    assert_int_equal(dv_decode(mem, &dv, STR_NULL, &rows, &err), SILT_LIMIT);
}

static void the_older_layout_is_read_in_either_byte_order(void **state) {
    (void)state;
    /* An empty bitmap, then one that holds 2 and 5. */
    static const char *const encoded[] = {
        "^9>0=0SSi22MK&8iXQKl000006AwakiXQKl0rr91000315c8Xg0SSx7",
        "wi5b=0000200008iXQKl000000000kiXQKl0rr91000315c8Xg0SSx7"};
    for (size_t i = 0; i < COUNT_OF(encoded); i++) {
        dv_descriptor dv = {'i', .size_in_bytes = 44, .cardinality = 2,
                            .path_or_inline = str_from(encoded[i])};
        roaring64_bitmap_t *rows;
        assert_ok(dv_decode(mem, &dv, STR_NULL, &rows, &err));
        assert_true(roaring64_bitmap_minimum(rows) == (UINT64_C(1) << 32) + 2);
        assert_true(roaring64_bitmap_maximum(rows) == (UINT64_C(1) << 32) + 5);
        dv.size_in_bytes--;
        assert_int_equal(dv_decode(mem, &dv, STR_NULL, &rows, &err), SILT_CORRUPT);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(partition_values_take_their_canonical_text),
        cmocka_unit_test(folder_names_are_escaped_and_short_enough),
        cmocka_unit_test(bounds_rule_out_only_what_cannot_be_there),
        cmocka_unit_test(a_float_bound_still_holds_once_the_column_is_double),
        cmocka_unit_test(null_counts_speak_only_when_they_say_none_or_all),
        cmocka_unit_test(what_is_not_understood_rules_nothing_out),
        cmocka_unit_test(written_statistics_are_nested_cut_and_valid),
        cmocka_unit_test(any_damage_to_a_stored_vector_is_noticed),
        cmocka_unit_test(an_inline_vector_may_be_padded),
        cmocka_unit_test(the_older_layout_is_read_in_either_byte_order),
    };
    mem = arena_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(mem);
    return failures;
}
