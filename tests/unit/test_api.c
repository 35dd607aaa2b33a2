/* The public interface, used as a C program would. */
#include "base/str.h"
#include "store/store.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

typedef struct {
    char folder[32];
    silt_session *session;
    silt_error error;
} fixture;

static int open_session(void **state) {
    static fixture f;
    f = (fixture){.folder = "warehouse-XXXXXX"};
    *state = &f;
    return !mkdtemp(f.folder) || silt_open(f.folder, 0, &f.session, &f.error) != SILT_OK;
}

static int close_session(void **state) {
    fixture *f = *state;
    silt_close(f->session);
    char *folder = realpath(f->folder, NULL);
    store *files = store_open(NULL);
    silt_status status = store_remove_tree(files, str_from(folder), &f->error);
    store_close(files);
    free(folder);
    return status != SILT_OK;
}

static silt_result *query(fixture *f, const char *sql) {
    silt_result *result = NULL;
    if (silt_run(f->session, sql, NULL, 0, &result, &f->error) != SILT_OK)
        fail_msg("%s: %s", sql, f->error.message);
    return result;
}

static void run(fixture *f, const char *sql) {
    silt_result_free(query(f, sql));
}

static struct ArrowArrayStream stream_of(fixture *f, silt_result *result, silt_values form) {
    struct ArrowArrayStream stream;
    assert_int_equal(silt_result_stream(result, form, &stream, &f->error), SILT_OK);
    return stream;
}

/* Checks the first value of a result, and frees it. */
static void check_first(fixture *f, silt_result *result, silt_values form, const char *expected) {
    struct ArrowArrayStream stream = stream_of(f, result, form);
    struct ArrowArray batch;
    silt_result_free(result);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    stream.release(&stream);
    const int32_t *offsets = batch.children[0]->buffers[1];
    assert_int_equal(offsets[1], strlen(expected));
    assert_memory_equal(batch.children[0]->buffers[2], expected, strlen(expected));
    batch.release(&batch);
}

static void results_describe_themselves(void **state) {
    fixture *f = *state;
    silt_result *result = query(f, "CREATE TABLE t AS FROM range(3) r(id)");
    assert_int_equal(silt_result_get_kind(result), SILT_RESULT_NONE);
    assert_int_equal(silt_result_rows_changed(result), 3);
    assert_int_equal(silt_result_column_count(result), 0);
    silt_result_free(result);

    result = query(f, "SELECT id, [{'a b': 1.5}] AS nested FROM t; -- a trailing comment");
    assert_int_equal(silt_result_get_kind(result), SILT_RESULT_ROWS);
    assert_int_equal(silt_result_rows_changed(result), -1);
    assert_string_equal(silt_result_column_name(result, 1), "nested");
    assert_string_equal(silt_result_column_type(result, 1), "STRUCT(\"a b\" DECIMAL(2,1))[]");
    assert_null(silt_result_column_name(result, 2));
    silt_result_free(result);

    result = query(f, " ; ");
    assert_int_equal(silt_result_get_kind(result), SILT_RESULT_NONE);
    silt_result_free(result);
}

static void values_come_in_each_form(void **state) {
    fixture *f = *state;
    check_first(f, query(f, "SELECT {'a': [1]}"), SILT_VALUES_TEXT, "{'a': [1]}");
    check_first(f, query(f, "SELECT {'a': [1]}"), SILT_VALUES_JSON, "{\"a\":[1]}");
    check_first(f, query(f, "SELECT 'nan'::DOUBLE"), SILT_VALUES_JSON, "\"nan\"");
    check_first(f, query(f, "SELECT {'a': 1}::VARIANT"), SILT_VALUES_NATIVE, "{\"a\":1}");
    run(f, "SET arrow_large_buffer_size = true");
    check_first(f, query(f, "SELECT 'still utf8'"), SILT_VALUES_TEXT, "still utf8");
}

static void parameters_keep_their_types(void **state) {
    fixture *f = *state;
    const silt_param params[] = {
        {.kind = SILT_PARAM_INT, .integer = INT64_MIN},
        {.kind = SILT_PARAM_DOUBLE, .real = 0.1},
        {.kind = SILT_PARAM_TEXT, .data = "2031-03-04!", .size = 10, .type = "DATE"},
        {.kind = SILT_PARAM_BOOL, .integer = 1},
        {.kind = SILT_PARAM_NULL},
    };
    silt_result *result = NULL;
    assert_int_equal(silt_run(f->session, "SELECT ($1, $2 + 0.2, $3 + 1, $4, $5)", params,
                              COUNT_OF(params), &result, &f->error),
                     SILT_OK);
    check_first(f, result, SILT_VALUES_TEXT,
                "(-9223372036854775808, 0.30000000000000004, 2031-03-05, true, NULL)");
}

static void a_later_statement_cuts_a_result_with_an_error(void **state) {
    fixture *f = *state;
    silt_result *result = query(f, "FROM range(1000000)");
    struct ArrowArrayStream stream = stream_of(f, result, SILT_VALUES_NATIVE);
    struct ArrowArray batch;
    run(f, "SELECT 1");

    assert_int_not_equal(stream.get_next(&stream, &batch), 0);
    assert_non_null(strstr(stream.get_last_error(&stream), "cut short"));
    assert_int_equal(silt_result_status(result, &f->error), SILT_INVALID);
    stream.release(&stream);
    silt_result_free(result);
}

static void batches_and_streams_outlive_the_session(void **state) {
    fixture *f = *state;
    silt_result *result = query(f, "FROM range(5, 1000000)");
    struct ArrowArrayStream stream = stream_of(f, result, SILT_VALUES_NATIVE);
    struct ArrowArray batch, next;
    struct ArrowSchema schema;
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    silt_result_free(result);
    silt_close(f->session);
    f->session = NULL;

    assert_int_equal(((const int64_t *)batch.children[0]->buffers[1])[0], 5);
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_string_equal(schema.children[0]->format, "l");
    assert_int_not_equal(stream.get_next(&stream, &next), 0);
    schema.release(&schema);
    batch.release(&batch);
    stream.release(&stream);
}

static void a_conflict_has_a_status_of_its_own(void **state) {
    fixture *f = *state;
    silt_session *other;
    assert_int_equal(silt_open(f->folder, 0, &other, &f->error), SILT_OK);
    run(f,
        "CREATE TABLE t (id INT); SET delta_commit_retries = 0; BEGIN; INSERT INTO t VALUES (1)");
    assert_true(silt_in_transaction(f->session));
    assert_int_equal(silt_run(other, "INSERT INTO t VALUES (2)", NULL, 0, NULL, &f->error),
                     SILT_OK);
    silt_close(other);

    assert_int_equal(silt_run(f->session, "COMMIT", NULL, 0, NULL, &f->error), SILT_CONFLICT);
    assert_false(silt_in_transaction(f->session));
    check_first(f, query(f, "SELECT list(id) FROM t"), SILT_VALUES_TEXT, "[2]");
}

typedef struct {
    silt_session *session;
    atomic_bool ended;
} watcher;

static void *interrupt_once_under_way(void *argument) {
    watcher *w = argument;
    while (!atomic_load(&w->ended)) {
        if (silt_progress(w->session) > 0) silt_interrupt(w->session);
        usleep(1000);
    }
    return NULL;
}

static void an_interrupted_write_shows_progress_and_commits_nothing(void **state) {
    fixture *f = *state;
    run(f, "CREATE TABLE t (digest VARCHAR); CREATE TABLE source AS FROM range(1000000) r(id)");
    watcher w = {.session = f->session};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, interrupt_once_under_way, &w), 0);
    silt_status status =
        silt_run(f->session, "INSERT INTO t SELECT md5(repeat(id::VARCHAR, 500)) FROM source", NULL,
                 0, NULL, &f->error);
    atomic_store(&w.ended, true);
    pthread_join(thread, NULL);

    assert_int_equal(status, SILT_INTERRUPTED);
    check_first(f, query(f, "SELECT max(version) FROM (DESCRIBE HISTORY t)"), SILT_VALUES_TEXT,
                "0");
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_session, close_session)
    const struct CMUnitTest tests[] = {
        TEST(results_describe_themselves),
        TEST(values_come_in_each_form),
        TEST(parameters_keep_their_types),
        TEST(a_later_statement_cuts_a_result_with_an_error),
        TEST(batches_and_streams_outlive_the_session),
        TEST(a_conflict_has_a_status_of_its_own),
        TEST(an_interrupted_write_shows_progress_and_commits_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
