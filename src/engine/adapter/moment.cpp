#include "engine/adapter/bridge.hpp"

#include <duckdb/transaction/meta_transaction.hpp>

extern "C" {
#include "engine/moment.h"
}

namespace silt {
namespace {

timestamp_t &StartOfTransaction(engine *e) {
    return MetaTransaction::Get(ContextOf(duck_main(e))).start_timestamp;
}

} // namespace
} // namespace silt

silt_status engine_get_now(engine *e, int64_t *epoch_micros, silt_error *err) {
    return silt::Guard(e, err, [&] { *epoch_micros = silt::StartOfTransaction(e).value; });
}

silt_status engine_set_now(engine *e, int64_t epoch_micros, silt_error *err) {
    return silt::Guard(e, err, [&] { silt::StartOfTransaction(e).value = epoch_micros; });
}
