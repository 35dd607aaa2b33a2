/* What an object store can send: listings, results of batches, errors and dates. */
#include "fuzz.h"

#include "store/remote/dialect.h"

static void read_as(const dialect *d, arena *mem, str body) {
    object_page page = {0};
    bool listed = d->read_page(body, mem, &page);
    for (size_t i = 0; listed && i < page.entries.count; i++) {
        const store_entry *entry = &page.entries.items[i];
        assert(entry->name.len > 0 && entry->name.len < 4 * body.len && entry->size >= 0);
        assert(entry->is_folder || entry->tag);
    }
    (void)d->deleted_all(body, 2, mem);
}

void fuzz_one(arena *mem, str input) {
    read_as(&s3_dialect, mem, input);
    read_as(&azure_dialect, mem, input);

    static const int statuses[] = {301, 400, 403, 404, 503};
    http_reply reply = {.status = statuses[input.len % COUNT_OF(statuses)], .body = input};
    static const char *const headers[] = {"x-ms-error-code", "x-amz-bucket-region", "retry-after"};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        str_pairs_set(mem, &reply.headers, str_from(headers[i]), input);
    silt_error err;
    silt_status status = dialect_error(&(object_call){0}, &reply, STR("a secret"), mem, &err);
    assert(status != SILT_OK && !strpbrk(err.message, "\r\n\x1b"));
    assert(http_retry_wait_ms(&reply, 0) < 60000);

    int64_t instant = 0, again = 0;
    if (http_date_parse(input, &instant) && instant >= 0 && instant < INT64_C(1) << 47)
        assert(http_date_parse(http_date_format(mem, instant), &again) &&
               again / 1000 == instant / 1000);
}
