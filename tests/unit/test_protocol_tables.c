/* Schemas, actions, features and properties: what a table's definition says, and may become. */
#include "base/bounds.h"
#include "base/clock.h"
#include "protocol/definition.h"
#include "protocol/property.h"
#include "protocol_checks.h"

static void add_column(field_list *fields, const char *name, type_kind kind) {
    VEC_PUSH(mem, fields,
             (schema_field){.name = str_from(name), .type = type_new(mem, kind), .nullable = true});
}

static table_definition table_with(const char *key, const char *value) {
    table_definition d = definition_new(mem);
    add_column(&d.schema->fields, "id", TYPE_INTEGER);
    add_column(&d.schema->fields, "v", TYPE_STRING);
    if (key) assert_ok(definition_set_property(mem, &d, str_from(key), str_from(value), &err));
    assert_ok(definition_finish(mem, &d, &err));
    return d;
}

static table_definition edit(const table_definition *d) {
    return definition_edit(mem, d->metadata, d->protocol, d->schema);
}

static str protocol_text(const table_protocol *p) {
    return str_format(mem, "%d/%d %s | %s", p->min_reader_version, p->min_writer_version,
                      str_join(mem, p->reader_features.items, p->reader_features.count, " ").ptr,
                      str_join(mem, p->writer_features.items, p->writer_features.count, " ").ptr);
}

static void actions_are_written_as_they_were_read(void **state) {
    (void)state;
    str lines = json(
        "{'add':{'path':'a%20b','partitionValues':{'p':null},'size':1,'modificationTime':2,"
        "'dataChange':false,'stats':'{}','tags':{'k':'v'},'deletionVector':{'storageType':'u',"
        "'pathOrInlineDv':'x','offset':0,'sizeInBytes':3,'cardinality':4},'baseRowId':0,"
        "'clusteringProvider':'liquid','later':{'n':123456789012345678901234567890}}}\n"
        "{'remove':{'path':'b','extendedFileMetadata':false,'dataChange':true}}\n"
        "{'metaData':{'id':'i','format':{'provider':'parquet','options':{}},'partitionColumns':[],"
        "'configuration':{},'later':[1]}}\n"
        "{'protocol':{'minReaderVersion':1,'minWriterVersion':7,'writerFeatures':[]}}\n"
        "{'txn':{'appId':'a','version':0}}\n");
    action_list actions = {0};
    assert_ok(actions_parse(mem, lines, &actions, &err));
    actions.items[0].add = add_file_copy(mem, &actions.items[0].add);
    actions.items[2].metadata = *metadata_copy(mem, &actions.items[2].metadata);
    strbuf written = {.mem = mem};
    for (size_t i = 0; i < actions.count; i++) action_write(&written, &actions.items[i]);
    assert_text(strbuf_str(&written), lines.ptr);
}

static void a_commit_may_have_blank_lines_and_any_commit_info(void **state) {
    (void)state;
    action_list actions = {0};
    str text = json("\xEF\xBB\xBF{'commitInfo':{'timestamp':'now','operation':'X'}}\r\n\r\n"
                    "{'add':null,'future':1}");
    assert_ok(actions_parse(mem, text, &actions, &err));
    assert_int_equal(actions.count, 1);
    assert_text(actions.items[0].commit_info.operation, "X");
}

static void damaged_actions_are_refused_with_their_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{}\n{'add':{'path':'a'", "line 2"},
        {"[]", "not a JSON object"},
        {"{'add':{'size':1}}", "add.path is missing"},
        {"{'add':{'path':'a','size':'1'}}", "add.size is not an integer"},
        {"{'add':{'path':'a','size':9223372036854775808}}", "add.size is not an integer"},
        {"{'add':{'path':'a\\u0000b'}}", "NUL"},
        {"{'remove':{'path':'a','deletionVector':{'storageType':'u'}}}",
         "pathOrInlineDv is missing"},
        {"{'protocol':{'minReaderVersion':4294967297,'minWriterVersion':2}}", "32-bit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(actions_parse(mem, json(cases[i][0]), &(action_list){0}, &err), SILT_CORRUPT,
                       cases[i][1]);
}

static void lengths_and_metadata_survive_the_schema_string(void **state) {
    (void)state;
    str text =
        json("{'type':'struct','fields':[{'name':'s','type':{'type':'struct','fields':["
             "{'name':'a:b','type':'decimal(9,2)','nullable':false,'metadata':{}},"
             "{'name':'m','type':{'type':'map','keyType':'string','valueType':{'type':'array',"
             "'elementType':'string','containsNull':false},'valueContainsNull':true},"
             "'nullable':true,'metadata':{}}]},'nullable':true,'metadata':{'own':[1,{}],"
             "'__CHAR_VARCHAR_TYPE_STRING':"
             "'struct<`a:b`:decimal(9,2),m:map<char(2),array<varchar(7)>>>'}}]}");
    table_schema *schema;
    assert_ok(schema_parse(mem, text, &schema, &err));
    const data_type *lookup = schema->fields.items[0].type->fields.items[1].type;
    assert_true(lookup->key->is_char && lookup->element->element->max_length == 7);
    assert_text(schema_to_json(mem, schema_copy(mem, schema)), text.ptr);
}

static void a_schema_past_the_limits_or_of_an_unknown_type_is_refused(void **state) {
    (void)state;
    table_schema *schema;
    assert_refused(
        schema_parse(mem, json("{'fields':[{'name':'g','type':'interval day to year'}]}"), &schema,
                     &err),
        SILT_UNSUPPORTED, "column \"g\": silt does not support the type \"interval day to year\"");
    for (int depth = LIMIT_TYPE_DEPTH; depth <= LIMIT_TYPE_DEPTH + 1; depth++) {
        table_definition d = definition_new(mem);
        add_column(&d.schema->fields, "a", TYPE_LONG);
        for (int i = 0; i < depth; i++) {
            data_type *outer = type_new(mem, TYPE_ARRAY);
            outer->element = d.schema->fields.items[0].type;
            d.schema->fields.items[0].type = outer;
        }
        silt_status expected = depth > LIMIT_TYPE_DEPTH ? SILT_LIMIT : SILT_OK;
        assert_int_equal(schema_parse(mem, schema_to_json(mem, d.schema), &schema, &err), expected);
        assert_int_equal(definition_finish(mem, &d, &err), expected);
    }
}

static void only_the_protocols_changes_count_as_widening(void **state) {
    (void)state;
    static const struct {
        const char *from, *to;
        bool widens;
    } cases[] = {
        {"byte", "long", true},
        {"long", "integer", false},
        {"integer", "double", true},
        {"integer", "float", false},
        {"long", "double", false},
        {"byte", "decimal(12,2)", true},
        {"byte", "decimal(9,0)", false},
        {"long", "decimal(20,1)", false},
        {"decimal(5,2)", "decimal(7,4)", true},
        {"decimal(5,2)", "decimal(6,4)", false},
        {"decimal(5,2)", "decimal(9,1)", false},
        {"date", "timestamp_ntz", true},
        {"date", "timestamp", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        data_type from, to;
        assert_true(type_from_log_name(str_from(cases[i].from), &from));
        assert_true(type_from_log_name(str_from(cases[i].to), &to));
        if (type_can_widen(&from, &to) != cases[i].widens)
            fail_msg("%s to %s", cases[i].from, cases[i].to);
    }
}

static void a_new_table_gets_the_lowest_protocol(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"owner", "me", "1/2  | "},
        {"delta.constraints.c", "id > 0", "1/3  | "},
        {"DELTA.enablechangedatafeed", "TRUE", "1/4  | "},
        {"delta.columnMapping.mode", "id", "2/5  | "},
        {"delta.minWriterVersion", "6", "1/6  | "},
        {"delta.enableDeletionVectors", "false", "1/2  | "},
        {"delta.enableRowTracking", "true",
         "1/7  | appendOnly invariants domainMetadata rowTracking"},
        {"delta.feature.v2Checkpoint", "supported",
         "3/7 v2Checkpoint | appendOnly invariants v2Checkpoint"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(protocol_text(table_with(cases[i][0], cases[i][1]).protocol), cases[i][2]);
    assert_int_equal(
        table_with("delta.feature.appendOnly", "supported").metadata->configuration.count, 0);
}

static void an_upgrade_spells_out_what_the_old_version_implied(void **state) {
    (void)state;
    table_protocol mapped = {2, .min_writer_version = 5}, identity = {1, .min_writer_version = 6};
    protocol_add_feature(mem, &mapped, FEATURE_DELETION_VECTORS);
    assert_text(protocol_text(&mapped),
                "3/7 columnMapping deletionVectors | appendOnly invariants checkConstraints "
                "changeDataFeed generatedColumns columnMapping deletionVectors");
    protocol_add_feature(mem, &identity, FEATURE_DOMAIN_METADATA);
    assert_true(protocol_supports(&identity, FEATURE_IDENTITY_COLUMNS));
    assert_false(protocol_supports(&identity, FEATURE_COLUMN_MAPPING));
}

static void an_unknown_feature_stops_those_it_binds(void **state) {
    (void)state;
    const table_metadata plain = {0};
    str names[] = {STR("typeWidening-preview"), STR("madeUp")}, iceberg = STR("icebergCompatV2");
    table_protocol protocol = {3, 7, {names, 1, 1}, {names, 1, 1}};
    assert_ok(protocol_check_writable(&protocol, &plain, &err));
    assert_true(protocol_supports(&protocol, FEATURE_TYPE_WIDENING));
    protocol.writer_features.count = 2;
    assert_ok(protocol_check_readable(&protocol, &err));
    assert_refused(protocol_check_writable(&protocol, &plain, &err), SILT_UNSUPPORTED, "madeUp");
    protocol.writer_features = (str_list){&iceberg, 1, 1};
    assert_ok(protocol_check_writable(&protocol, &plain, &err));
    table_metadata enabled = {0};
    property_set(mem, &enabled, PROPERTY_ICEBERG_COMPAT_V2, STR("true"));
    assert_refused(protocol_check_writable(&protocol, &enabled, &err), SILT_UNSUPPORTED, "iceberg");
    protocol.reader_features.count = 2;
    assert_refused(protocol_check_readable(&protocol, &err), SILT_UNSUPPORTED, "madeUp");
    protocol = (table_protocol){4, .min_writer_version = 7};
    assert_refused(protocol_check_readable(&protocol, &err), SILT_UNSUPPORTED, "version 4");
}

static void mapping_keeps_old_names_and_never_reuses_an_id(void **state) {
    (void)state;
    table_definition plain = table_with(NULL, NULL), mapped = edit(&plain);
    property_set(mem, mapped.metadata, PROPERTY_COLUMN_MAPPING_MODE, STR("name"));
    assert_ok(definition_finish(mem, &mapped, &err));
    assert_text(mapped.schema->fields.items[1].physical_name, "v");

    table_definition again = edit(&mapped);
    again.schema->fields.count--;
    add_column(&again.schema->fields, "v", TYPE_DATE);
    assert_ok(definition_finish(mem, &again, &err));
    assert_true(str_has_prefix(again.schema->fields.items[1].physical_name, STR("col-")));
    assert_int_equal(again.schema->fields.items[1].id, 3);

    table_definition replaced = definition_replace(mem, again.metadata, again.protocol);
    property_set(mem, replaced.metadata, PROPERTY_COLUMN_MAPPING_MODE, STR("id"));
    add_column(&replaced.schema->fields, "id", TYPE_LONG);
    assert_ok(definition_finish(mem, &replaced, &err));
    assert_int_equal(replaced.schema->fields.items[0].id, 4);

    table_definition unmapped = edit(&again);
    property_set(mem, unmapped.metadata, PROPERTY_COLUMN_MAPPING_MODE, STR_NULL);
    assert_refused(definition_finish(mem, &unmapped, &err), SILT_UNSUPPORTED, "'none' to 'name'");
}

static void each_widening_is_recorded_and_narrowing_refused(void **state) {
    (void)state;
    table_definition d = table_with(NULL, NULL);
    const data_type steps[] = {{.kind = TYPE_LONG}, {.kind = TYPE_DECIMAL, .precision = 20}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        d = edit(&d);
        *d.schema->fields.items[0].type = steps[i];
        assert_ok(definition_finish(mem, &d, &err));
    }
    assert_text(str_pairs_get(&d.schema->fields.items[0].metadata, STR(FIELD_TYPE_CHANGES)),
                json("[{'fromType':'integer','toType':'long'},"
                     "{'fromType':'long','toType':'decimal(20,0)'}]")
                    .ptr);
    assert_true(protocol_supports(d.protocol, FEATURE_TYPE_WIDENING));
    d = edit(&d);
    *d.schema->fields.items[0].type = steps[0];
    assert_refused(definition_finish(mem, &d, &err), SILT_INVALID, "from decimal(20,0) to bigint");
}

static void a_recorded_change_is_read_if_it_loses_nothing(void **state) {
    (void)state;
    const char *shape = "{'fields':[{'name':'a','type':'decimal(4,1)','metadata':{"
                        "'delta.typeChanges':[{'fromType':'%s','toType':'decimal(4,1)'}]}}]}";
    const table_protocol protocol = {3, .min_writer_version = 7};
    table_schema *schema;
    table_metadata metadata = {.schema_string = json(str_format(mem, shape, "byte").ptr)};
    assert_ok(schema_from_metadata(mem, &metadata, &protocol, &schema, &err));
    metadata.schema_string = json(str_format(mem, shape, "short").ptr);
    assert_refused(schema_from_metadata(mem, &metadata, &protocol, &schema, &err), SILT_UNSUPPORTED,
                   "from short to decimal(4,1)");
}

static void unusable_columns_are_refused(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"ID", NULL, "duplicate column name"},
        {"a b", NULL, "needs column mapping"},
        {"_change_type", NULL, "reserves the column name"},
        {"a", "nothing", "\"nothing\" is not a column"},
    };
    const table_definition base = table_with("delta.enableChangeDataFeed", "true");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        table_definition d = edit(&base);
        add_column(&d.schema->fields, cases[i][0], TYPE_LONG);
        if (cases[i][1]) VEC_PUSH(mem, &d.schema->partition_columns, str_from(cases[i][1]));
        assert_refused(definition_finish(mem, &d, &err), SILT_INVALID, cases[i][2]);
    }
}

static void merging_adds_nullable_fields_and_widens_only_if_asked(void **state) {
    (void)state;
    field_list fields = table_with(NULL, NULL).schema->fields, incoming = {0};
    add_column(&incoming, "ID", TYPE_LONG);
    assert_false(fields_merge(mem, &fields, &incoming, false));
    add_column(&incoming, "extra", TYPE_DATE);
    incoming.items[1].nullable = false;
    assert_true(fields_merge(mem, &fields, &incoming, true));
    assert_text(type_name(mem, &(data_type){TYPE_STRUCT, .fields = fields}),
                "struct<id:bigint,v:string,extra:date>");
    assert_true(fields.items[2].nullable);
}

static void intervals_take_sparks_spellings(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int64_t ms;
    } good[] = {{"interval 1 days", MS_PER_DAY},
                {" INTERVAL  2 Weeks 1 hour ", 14 * MS_PER_DAY + MS_PER_HOUR},
                {"1 day -1 millisecond", MS_PER_DAY - 1},
                {"1.5 seconds", 1500},
                {"0 hours", 0}};
    static const char *const bad[][2] = {{"", "not an interval"},
                                         {"interval", "not an interval"},
                                         {"7", "not an interval"},
                                         {"1.5 days", "not an interval"},
                                         {"99999999999999999 weeks", "not an interval"},
                                         {"1 month", "months or years"},
                                         {"-1 day", "negative"}};
    int64_t ms;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_ok(interval_parse(str_from(good[i].text), &ms, &err));
        assert_int_equal(ms, good[i].ms);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(interval_parse(str_from(bad[i][0]), &ms, &err), SILT_INVALID, bad[i][1]);
}

static void wrong_properties_are_refused_and_never_guessed_at(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"delta.apendOnly", "true", "unknown table property"},
        {"delta.appendOnly", "yes", "not true or false"},
        {"delta.checkpointInterval", "0", "from 1 to"},
        {"delta.isolationLevel", "x", "one of Serializable, WriteSerializable"},
        {"delta.columnMapping.maxColumnId", "1", "kept by the engine"},
        {"delta.targetFileSize", "99999999999tb", "not a size"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(
            property_check(&(str_pair){str_from(cases[i][0]), str_from(cases[i][1])}, &err),
            SILT_INVALID, cases[i][2]);
    table_metadata *metadata = table_with("delta.targetFileSize", "2MB").metadata;
    assert_int_equal(property_int(metadata, PROPERTY_TARGET_FILE_SIZE), 2 << 20);
    property_set(mem, metadata, PROPERTY_FILE_RETENTION, STR("forever"));
    int64_t ms;
    assert_refused(property_duration(metadata, PROPERTY_FILE_RETENTION, &ms, &err), SILT_INVALID,
                   "delta.deletedFileRetentionDuration");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(actions_are_written_as_they_were_read),
        cmocka_unit_test(a_commit_may_have_blank_lines_and_any_commit_info),
        cmocka_unit_test(damaged_actions_are_refused_with_their_line),
        cmocka_unit_test(lengths_and_metadata_survive_the_schema_string),
        cmocka_unit_test(a_schema_past_the_limits_or_of_an_unknown_type_is_refused),
        cmocka_unit_test(only_the_protocols_changes_count_as_widening),
        cmocka_unit_test(a_new_table_gets_the_lowest_protocol),
        cmocka_unit_test(an_upgrade_spells_out_what_the_old_version_implied),
        cmocka_unit_test(an_unknown_feature_stops_those_it_binds),
        cmocka_unit_test(mapping_keeps_old_names_and_never_reuses_an_id),
        cmocka_unit_test(each_widening_is_recorded_and_narrowing_refused),
        cmocka_unit_test(a_recorded_change_is_read_if_it_loses_nothing),
        cmocka_unit_test(unusable_columns_are_refused),
        cmocka_unit_test(merging_adds_nullable_fields_and_widens_only_if_asked),
        cmocka_unit_test(intervals_take_sparks_spellings),
        cmocka_unit_test(wrong_properties_are_refused_and_never_guessed_at),
    };
    mem = arena_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(mem);
    return failures;
}
