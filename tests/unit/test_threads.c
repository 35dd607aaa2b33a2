/* Sessions on threads, all on one table, while one more thread watches and interrupts them.
 * `make test-threads` runs this under ThreadSanitizer. */
#include "base/clock.h"
#include "base/random.h"
#include "base/uri.h"
#include "store/store.h"

#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>

#include <cmocka.h>

enum { WORKERS = 3, ROUNDS = 3, INTERRUPTS = 10, PAUSE_MS = 30, STORMS = 300 };

typedef struct {
    silt_session *session;
    int id;
    int64_t inserted, updated; /* by the statements that reported success */
    silt_status failure;
    silt_error err;
} worker;

/* Whether the statement took effect. A conflict or an interrupt must leave nothing behind. */
static bool attempt(worker *w, const char *sql) {
    if (w->failure != SILT_OK) return false;
    silt_status status = silt_run(w->session, sql, NULL, 0, NULL, &w->err);
    if (status != SILT_CONFLICT && status != SILT_INTERRUPTED) w->failure = status;
    return status == SILT_OK;
}

static void *work(void *context) {
    worker *w = context;
    arena *mem = arena_new();
    str update = str_format(mem, "UPDATE t SET n = n + 1 WHERE id = %d", w->id);
    str merge = str_format(
        mem,
        "MERGE INTO t USING (SELECT %d AS id) s USING (id) WHEN MATCHED THEN UPDATE SET n = n + 1",
        w->id);
    for (int round = 0; round < ROUNDS; round++) {
        w->inserted += attempt(w, "INSERT INTO t (id, n) VALUES (-1, 0)");
        w->updated += attempt(w, update.ptr);
        w->updated += attempt(w, merge.ptr);
        attempt(w, "SELECT p, sum(n), max(x) FROM t WHERE id % 7 = 0 GROUP BY p");
        attempt(w, round == w->id ? "OPTIMIZE t" : "FROM table_changes('t', 1)");
        attempt(w, round == w->id ? "VACUUM t" : "DESCRIBE HISTORY t");
    }
    arena_free(mem);
    return NULL;
}

static void run(silt_session *session, const char *sql) {
    silt_error err;
    if (silt_run(session, sql, NULL, 0, NULL, &err) != SILT_OK) fail_msg("%s", err.message);
}

static void test_sessions_on_threads_keep_exactly_what_they_reported(void **state) {
    (void)state;
    arena *mem = arena_new();
    silt_error err;
    str warehouse = STR_NULL;
    assert_int_equal(location_parse(mem, uuid_new(mem), &warehouse, &err), SILT_OK);
    worker workers[WORKERS] = {0};
    for (int i = 0; i < WORKERS; i++) {
        workers[i].id = i;
        assert_int_equal(silt_open(warehouse.ptr, 0, &workers[i].session, &err), SILT_OK);
        run(workers[i].session, "SET threads = 3");
    }
    run(workers[0].session,
        "CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true', "
        "'delta.enableChangeDataFeed' = 'true', 'delta.enableRowTracking' = 'true', "
        "'delta.checkpointInterval' = '5') AS SELECT i AS id, 0 AS n, i % 4 AS p, i / 2 AS x FROM "
        "range(10000) r(i); INSERT INTO t VALUES (-2, 0, 0, 'NaN')");

    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    for (int i = 0; i < INTERRUPTS; i++) {
        clock_sleep_ms(PAUSE_MS);
        assert_true(silt_progress(workers[i % WORKERS].session) <= 1);
        silt_interrupt(workers[0].session);
    }
    int64_t inserted = 0, updated = 0;
    for (int i = 0; i < WORKERS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (int i = 0; i < WORKERS; i++) {
        if (workers[i].failure != SILT_OK) fail_msg("%s", workers[i].err.message);
        inserted += workers[i].inserted;
        updated += workers[i].updated;
    }

    assert_true(inserted > 0 && updated > 0);
    run(workers[1].session,
        str_format(mem,
                   "SELECT error('the table disagrees') FROM t HAVING count_if(id = -1) <> %" PRId64
                   " OR sum(n) <> %" PRId64,
                   inserted, updated)
            .ptr);
    for (int i = 0; i < WORKERS; i++) silt_close(workers[i].session);
    store *files = store_open(NULL);
    assert_int_equal(store_remove_tree(files, warehouse, &err), SILT_OK);
    store_close(files);
    arena_free(mem);
}

typedef struct {
    silt_session *session;
    atomic_bool is_over;
} storm;

static void *interrupt_often(void *context) {
    storm *s = context;
    for (unsigned turn = 0; !s->is_over; turn++) {
        silt_interrupt(s->session);
        for (unsigned pause = turn * 7919 % 200000; pause > 0 && !s->is_over; pause--) {
        }
    }
    return NULL;
}

/* DuckDB's own BEGIN and COMMIT are queries, which an interrupt could stop half-way. */
static void test_no_interrupt_leaves_a_transaction_behind(void **state) {
    (void)state;
    arena *mem = arena_new();
    silt_error err;
    silt_session *session = NULL;
    assert_int_equal(silt_open(uuid_new(mem).ptr, 0, &session, &err), SILT_OK);
    run(session, "CREATE TEMP TABLE kept (n INT)");
    int reported = 0;
    for (int i = 0; i < STORMS; i++) {
        storm s = {.session = session};
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, interrupt_often, &s), 0);
        silt_status status =
            silt_run(session, "BEGIN; INSERT INTO kept VALUES (1); COMMIT", NULL, 0, NULL, &err);
        s.is_over = true;
        assert_int_equal(pthread_join(thread, NULL), 0);
        if (status != SILT_OK && status != SILT_INTERRUPTED) fail_msg("%s", err.message);
        if (silt_in_transaction(session)) run(session, "ROLLBACK");
        reported += status == SILT_OK;
        run(session,
            str_format(mem, "SELECT error('the table disagrees') FROM kept HAVING count(*) <> %d",
                       reported)
                .ptr);
    }
    silt_close(session);
    arena_free(mem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sessions_on_threads_keep_exactly_what_they_reported),
        cmocka_unit_test(test_no_interrupt_leaves_a_transaction_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
