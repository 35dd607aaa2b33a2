/* adbc MANIFEST: loads silt through Arrow's ADBC driver manager, as a program in any language
 * would. It ingests two rows, changes one in the same transaction, and prints their sum. */
#include <adbc.h>
#include <stdio.h>
#include <stdlib.h>

static struct AdbcError error;

static void check(AdbcStatusCode status) {
    if (status == ADBC_STATUS_OK) return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static void query(struct AdbcStatement *statement, const char *sql, struct ArrowArrayStream *rows) {
    check(AdbcStatementSetSqlQuery(statement, sql, &error));
    check(AdbcStatementExecuteQuery(statement, rows, NULL, &error));
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    struct AdbcDatabase database = {0};
    check(AdbcDatabaseNew(&database, &error));
    check(AdbcDatabaseSetOption(&database, "driver", argv[1], &error));
    check(AdbcDatabaseSetOption(&database, ADBC_OPTION_URI, "lake", &error));
    check(AdbcDatabaseInit(&database, &error));

    struct AdbcConnection connection = {0};
    struct AdbcStatement statement = {0};
    check(AdbcConnectionNew(&connection, &error));
    check(AdbcConnectionInit(&connection, &database, &error));
    check(AdbcConnectionSetOption(&connection, ADBC_CONNECTION_OPTION_AUTOCOMMIT, "false", &error));
    check(AdbcStatementNew(&connection, &statement, &error));

    /* Any Arrow stream can be ingested, or bound as parameters. These come from queries. */
    struct ArrowArrayStream rows;
    query(&statement, "FROM (VALUES ('Millford', 142), ('Otter Weir', 88)) v(gauge, depth)", &rows);
    check(AdbcStatementBindStream(&statement, &rows, &error));
    check(AdbcStatementSetOption(&statement, ADBC_INGEST_OPTION_TARGET_TABLE, "readings", &error));
    check(AdbcStatementSetOption(&statement, ADBC_INGEST_OPTION_MODE,
                                 ADBC_INGEST_OPTION_MODE_REPLACE, &error));
    check(AdbcStatementExecuteQuery(&statement, NULL, NULL, &error));

    query(&statement, "SELECT 90, 'Otter Weir'", &rows);
    check(AdbcStatementBindStream(&statement, &rows, &error));
    query(&statement, "UPDATE readings SET depth = ? WHERE gauge = ?", NULL);
    check(AdbcConnectionCommit(&connection, &error));

    struct ArrowArray batch;
    query(&statement, "SELECT sum(depth)::INT FROM readings", &rows);
    if (rows.get_next(&rows, &batch) != 0) return 1;
    const struct ArrowArray *sum = batch.children[0];
    printf("%d cm\n", ((const int *)sum->buffers[1])[batch.offset + sum->offset]);
    batch.release(&batch);
    rows.release(&rows);

    check(AdbcStatementRelease(&statement, &error));
    check(AdbcConnectionRelease(&connection, &error));
    check(AdbcDatabaseRelease(&database, &error));
    return 0;
}
