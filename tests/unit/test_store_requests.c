/* How requests to the clouds' own endpoints are addressed, and their replies read. No server on
 * loopback can show that, so nothing here is sent. */
#include "store/remote/crypto.h"
#include "store/remote/dialect.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static arena *mem;
static silt_error err;

static const char *url_of(const char *location, credential key) {
    object_call call = {.verb = OBJECT_GET};
    http_request request = {.method = "GET"};
    if (object_name_parse(str_from(location), &call.name, &err) != SILT_OK) return "refused";
    const dialect *d = call.name.cloud == CLOUD_AZURE ? &azure_dialect : &s3_dialect;
    return d->address(&call, &key, mem, &request, &err) == SILT_OK ? request.url.ptr : "refused";
}

static void test_addresses(void **state) {
    (void)state;
    const struct {
        const char *location;
        credential key;
        const char *url;
    } cases[] = {
        {"s3://b/a b+c",
         {.region = STR("eu-west-1")},
         "https://b.s3.eu-west-1.amazonaws.com/a%20b%2Bc"},
        {"s3a://b.c/k", {.expires_ms = 0}, "https://s3.us-east-1.amazonaws.com/b.c/k"},
        {"s3://b/k", {.region = STR("cn-north-1")}, "https://b.s3.cn-north-1.amazonaws.com.cn/k"},
        {"s3://b/k", {.endpoint = STR("https://s3.example")}, "https://s3.example/b/k"},
        {"s3://b/k",
         {.endpoint = STR("https://s3.example"), .url_style = STR("vhost")},
         "https://b.s3.example/k"},
        {"s3://b/k", {.endpoint = STR("https://s3.amazonaws.com")}, "https://b.s3.amazonaws.com/k"},
        {"s3://b/k",
         {.endpoint = STR("https://s3.notamazonaws.com")},
         "https://s3.notamazonaws.com/b/k"},
        {"s3://b/k",
         {.region = STR("eusc-de-east-1")},
         "https://b.s3.eusc-de-east-1.amazonaws.eu/k"},
        {"s3://b/k",
         {.region = STR("us-gov-west-1")},
         "https://b.s3.us-gov-west-1.amazonaws.com/k"},
        {"s3://b/k",
         {.endpoint = STR("http://store.example:9000/x")},
         "http://store.example:9000/x/b/k"},
        {"gs://b/k?#", {.expires_ms = 0}, "https://storage.googleapis.com/b/k%3F%23"},
        {"abfss://c@a.dfs.core.windows.net/k",
         {.sas_token = STR("sig=a%2B#")},
         "https://a.blob.core.windows.net/c/k?sig=a%2B%23"},
        {"az://a.blob.core.chinacloudapi.cn/c/k",
         {.expires_ms = 0},
         "https://a.blob.core.chinacloudapi.cn/c/k"},
        {"abfss://w@c047b3.zc0.dfs.fabric.microsoft.com/k",
         {.bearer_token = STR("t")},
         "https://c047b3.zc0.blob.fabric.microsoft.com/w/k"},
        {"abfss://w@c047b3.zc0.onelake.fabric.microsoft.com/k",
         {.bearer_token = STR("t")},
         "https://c047b3.zc0.blob.fabric.microsoft.com/w/k"},
        {"abfss://w@onelake.dfs.fabric.microsoft.com/k",
         {.bearer_token = STR("t")},
         "https://onelake.blob.fabric.microsoft.com/w/k"},
        {"abfss://w@c047b3.zc0.dfs.fabric.microsoft.com.example/k",
         {.bearer_token = STR("t")},
         "refused"},
        {"abfss://w@example#.zc0.dfs.fabric.microsoft.com/k",
         {.bearer_token = STR("t")},
         "refused"},
        {"az://c/k", {.account = STR("a")}, "https://a.blob.core.windows.net/c/k"},
        {"az://c/k", {.expires_ms = 0}, "refused"},
        {"abfss://c@a.dfs.example/k", {.bearer_token = STR("t")}, "refused"},
        {"abfss://c@example#.dfs.core.windows.net/k", {.expires_ms = 0}, "refused"},
        {"s3://example#/k", {.expires_ms = 0}, "refused"},
        {"s3://../k", {.expires_ms = 0}, "refused"},
        {"r2://b/k", {.expires_ms = 0}, "refused"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(url_of(cases[i].location, cases[i].key), cases[i].url);
}

static void test_a_hierarchical_namespace_lists_its_folders(void **state) {
    (void)state;
    object_page page = {0};
    assert_true(azure_dialect.read_page(
        STR("\xEF\xBB\xBF<EnumerationResults><Blobs><Blob><Name>t/p=1</Name><Properties>"
            "<Last-Modified>Tue, 04 Mar 2031 01:02:03 GMT</Last-Modified>"
            "<ResourceType>directory</ResourceType></Properties></Blob></Blobs>"
            "<NextMarker>2!next</NextMarker></EnumerationResults>"),
        mem, &page));
    assert_int_equal(page.entries.count, 1);
    assert_true(page.entries.items[0].is_folder);
    assert_int_equal(page.entries.items[0].modified_ms, INT64_C(1930352523000));
    assert_string_equal(http_date_format(mem, INT64_C(1930352523000)).ptr,
                        "Tue, 04 Mar 2031 01:02:03 GMT");
    assert_string_equal(page.next.ptr, "2!next");
}

static void test_each_cloud_has_its_own_word_for_a_refusal(void **state) {
    (void)state;
    const struct {
        int status;
        const char *inside, *message;
    } cases[] = {
        {301, "<Code>PermanentRedirect</Code>", "wrong region"},
        {400, "<Code>TokenRefreshRequired</Code>", "have expired"},
        {403,
         "<Code>AuthenticationFailed</Code><AuthenticationErrorDetail>Signature not valid in "
         "the specified time frame</AuthenticationErrorDetail>",
         "have expired"},
        {403, "<Code>AuthorizationPermissionMismatch</Code>", "access denied"},
        {403, "<Code>RequestTimeTooSkewed</Code>", "time differs"},
        {418, "<Code>Odd</Code><Message>first&#13;&#10;second</Message>", "(HTTP 418 Odd: first)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        http_reply reply = {.status = cases[i].status,
                            .body = str_format(mem, "<Error>%s</Error>", cases[i].inside)};
        assert_int_not_equal(dialect_error(&(object_call){0}, &reply, STR("x"), mem, &err),
                             SILT_OK);
        if (!strstr(err.message, cases[i].message)) fail_msg("%s", err.message);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_addresses),
        cmocka_unit_test(test_a_hierarchical_namespace_lists_its_folders),
        cmocka_unit_test(test_each_cloud_has_its_own_word_for_a_refusal),
    };
    mem = arena_new();
    int failures = crypto_load(&err) == SILT_OK ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    arena_free(mem);
    return failures;
}
