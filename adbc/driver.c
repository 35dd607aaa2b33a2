/* The entry point, and the answers to what silt does not offer. */
#include "adbc/connection.h"
#include "adbc/database.h"
#include "adbc/metadata.h"
#include "adbc/options.h"
#include "adbc/statement.h"
#include "adbc/stream.h"

/* Not every driver manager checks for NULL, so each function is there. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(bugprone-macro-parentheses,readability-non-const-parameter,misc-unused-parameters)
#define ANSWER(name, answer, ...)                                                                  \
    static AdbcStatusCode name(__VA_ARGS__, struct AdbcError *error) {                             \
        return answer;                                                                             \
    }
#define LACKS(what) adbc_fail(error, ADBC_STATUS_NOT_IMPLEMENTED, "silt does not offer " what)
#define NO_VALUE option_give(key, NULL, NULL, NULL, error)
#define NO_OPTION option_unknown(key, error)

/* All options that can be set are text. */
#define TYPED_OPTIONS(Kind)                                                                        \
    ANSWER(Kind##_get_bytes, NO_VALUE, struct Adbc##Kind *h, const char *key, uint8_t *v,          \
           size_t *n)                                                                              \
    ANSWER(Kind##_get_int, NO_VALUE, struct Adbc##Kind *h, const char *key, int64_t *v)            \
    ANSWER(Kind##_set_bytes, NO_OPTION, struct Adbc##Kind *h, const char *key, const uint8_t *v,   \
           size_t n)                                                                               \
    ANSWER(Kind##_set_int, NO_OPTION, struct Adbc##Kind *h, const char *key, int64_t v)            \
    ANSWER(Kind##_set_double, NO_OPTION, struct Adbc##Kind *h, const char *key, double v)
#define TYPED_OPTION_FIELDS(Kind)                                                                  \
    .Kind##GetOptionBytes = Kind##_get_bytes, .Kind##GetOptionInt = Kind##_get_int,                \
    .Kind##SetOptionBytes = Kind##_set_bytes, .Kind##SetOptionInt = Kind##_set_int,                \
    .Kind##SetOptionDouble = Kind##_set_double

TYPED_OPTIONS(Database)
TYPED_OPTIONS(Connection)
TYPED_OPTIONS(Statement)
ANSWER(database_double, NO_VALUE, struct AdbcDatabase *h, const char *key, double *v)
ANSWER(connection_double, NO_VALUE, struct AdbcConnection *h, const char *key, double *v)
ANSWER(read_partition, LACKS("partitions"), struct AdbcConnection *h, const uint8_t *partition,
       size_t size, struct ArrowArrayStream *out)
ANSWER(execute_partitions, LACKS("partitions"), struct AdbcStatement *h, struct ArrowSchema *schema,
       struct AdbcPartitions *out, int64_t *rows)
ANSWER(get_statistics, LACKS("statistics"), struct AdbcConnection *h, const char *catalog,
       const char *schema, const char *table, char approximate, struct ArrowArrayStream *out)
ANSWER(get_statistic_names, LACKS("statistics"), struct AdbcConnection *h,
       struct ArrowArrayStream *out)
ANSWER(get_parameter_schema, LACKS("the types of parameters"), struct AdbcStatement *h,
       struct ArrowSchema *out)
ANSWER(set_plan, LACKS("Substrait"), struct AdbcStatement *h, const uint8_t *plan, size_t size)
ANSWER(release, ADBC_STATUS_OK, struct AdbcDriver *driver)

static int count_details(const struct AdbcError *error) {
    return 0;
}

static struct AdbcErrorDetail get_detail(const struct AdbcError *error, int index) {
    return (struct AdbcErrorDetail){0};
}
// NOLINTEND(bugprone-macro-parentheses,readability-non-const-parameter,misc-unused-parameters)

/* The name that a driver manager derives from "libsilt". */
SILT_API AdbcStatusCode AdbcSiltInit(int version, void *out, struct AdbcError *error) {
    if (version != ADBC_VERSION_1_0_0 && version != ADBC_VERSION_1_1_0)
        return LACKS("this version of ADBC, but 1.0 and 1.1");
    struct AdbcDriver driver = {.release = release,
                                TYPED_OPTION_FIELDS(Database),
                                TYPED_OPTION_FIELDS(Connection),
                                TYPED_OPTION_FIELDS(Statement),
                                .DatabaseGetOptionDouble = database_double,
                                .ConnectionGetOptionDouble = connection_double,
                                .ConnectionReadPartition = read_partition,
                                .ConnectionGetStatistics = get_statistics,
                                .ConnectionGetStatisticNames = get_statistic_names,
                                .StatementExecutePartitions = execute_partitions,
                                .StatementGetParameterSchema = get_parameter_schema,
                                .StatementSetSubstraitPlan = set_plan,
                                .ErrorGetDetailCount = count_details,
                                .ErrorGetDetail = get_detail,
                                .ErrorFromArrayStream = stream_error};
    adbc_install_database(&driver);
    adbc_install_connection(&driver);
    adbc_install_statement(&driver);
    adbc_install_info(&driver);
    adbc_install_objects(&driver);
    memcpy(out, &driver,
           version == ADBC_VERSION_1_0_0 ? ADBC_DRIVER_1_0_0_SIZE : ADBC_DRIVER_1_1_0_SIZE);
    return ADBC_STATUS_OK;
}

/* The name that the others look for. */
SILT_API AdbcStatusCode AdbcDriverInit(int version, void *out, struct AdbcError *error) {
    return AdbcSiltInit(version, out, error);
}
