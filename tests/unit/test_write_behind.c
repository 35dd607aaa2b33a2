/* A sync that fails while a file is still being written is not forgotten. */
#include "store/write_behind.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static sem_t synced;
static int sync_error;

/* Takes the place of the C library's. */
int fsync(int fd) {
    (void)fd;
    sem_post(&synced);
    errno = sync_error;
    return sync_error ? -1 : 0;
}

static silt_status write_large_file(silt_error *err) {
    arena *mem = arena_new();
    int fd = open("part-ours.parquet", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(ftruncate(fd, 64 << 20), 0);
    sem_init(&synced, 0, 0);
    write_behind *syncing = write_behind_start(mem, "part-ours");
    assert_non_null(syncing);
    sem_wait(&synced);
    silt_status status = write_behind_finish(syncing, err);
    close(fd);
    unlink("part-ours.parquet");
    arena_free(mem);
    return status;
}

static void test_a_failed_sync_is_reported(void **state) {
    (void)state;
    silt_error err;
    assert_int_equal(write_large_file(&err), SILT_OK);
    sync_error = EIO;
    assert_int_equal(write_large_file(&err), SILT_IO);
    assert_non_null(strstr(err.message, "part-ours.parquet"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_failed_sync_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
