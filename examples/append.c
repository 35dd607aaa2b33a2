/* Appends a row to a Delta table, then reads the table's depths as an Arrow stream.
 *
 *     cc append.c $(pkg-config --cflags --libs silt) -o append && ./append Millford
 */
#include <silt.h>

#include <stdio.h>
#include <string.h>

static silt_status append(silt_session *session, const char *gauge, silt_error *error) {
    const silt_param values[] = {
        {.kind = SILT_PARAM_TEXT, .data = gauge, .size = strlen(gauge)},
        {.kind = SILT_PARAM_INT, .integer = 142},
    };
    silt_status status =
        silt_run(session, "CREATE TABLE IF NOT EXISTS depths (gauge TEXT, cm BIGINT NOT NULL)",
                 NULL, 0, NULL, error);
    if (status != SILT_OK) return status;
    /* After a conflict nothing was committed, so it is safe to try again. */
    do status = silt_run(session, "INSERT INTO depths VALUES (?, ?)", values, 2, NULL, error);
    while (status == SILT_CONFLICT);
    return status;
}

static silt_status print_depths(silt_session *session, silt_error *error) {
    silt_result *result;
    silt_status status = silt_run(session, "SELECT cm FROM depths", NULL, 0, &result, error);
    if (status != SILT_OK) return status;

    struct ArrowArrayStream stream;
    status = silt_result_stream(result, SILT_VALUES_NATIVE, &stream, error);
    if (status == SILT_OK) {
        struct ArrowArray batch;
        while (stream.get_next(&stream, &batch) == 0 && batch.release) {
            const struct ArrowArray *column = batch.children[0];
            const int64_t *depths = (const int64_t *)column->buffers[1] + column->offset;
            for (int64_t row = 0; row < batch.length; row++)
                printf("%lld cm\n", (long long)depths[row]);
            batch.release(&batch);
        }
        status = silt_result_status(result, error); /* did the stream end, or fail? */
        stream.release(&stream);
    }
    silt_result_free(result);
    return status;
}

int main(int argc, char **argv) {
    silt_session *session = NULL;
    silt_error error;
    silt_status status = silt_open("silt-warehouse", 0, &session, &error);
    if (status == SILT_OK) status = append(session, argc > 1 ? argv[1] : "Millford", &error);
    if (status == SILT_OK) status = print_depths(session, &error);
    if (status != SILT_OK) fprintf(stderr, "%s\n%s\n", error.message, error.hint);
    silt_close(session);
    return status != SILT_OK;
}
