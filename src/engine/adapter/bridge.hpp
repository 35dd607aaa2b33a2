/* bridge.hpp: what the adapter's files share: the way from the C API's handles to DuckDB's classes,
 * and from exceptions to statuses and back. No exception crosses a C frame. */
#pragma once

#include <duckdb/main/capi/capi_internal.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/database.hpp>

extern "C" {
#include "base/map.h" /* before any file brings DuckDB's `map` into scope */
#include "engine/adapter/host.h"
}

namespace silt {
using namespace duckdb;

inline DatabaseInstance &InstanceOf(engine *e) {
    return *reinterpret_cast<DatabaseWrapper *>(duck_database(e))->database->instance;
}

inline ClientContext &ContextOf(duckdb_connection connection) {
    return *reinterpret_cast<Connection *>(connection)->context;
}

inline string ToString(str text) {
    return text.len ? string(text.ptr, text.len) : string();
}

inline str ToStr(const string &text) {
    return str{text.data(), text.size()};
}

inline str_list ToList(arena *mem, const vector<string> &texts) {
    str_list list{NEW_ARRAY(mem, str, texts.size()), 0, texts.size()};
    for (const string &text : texts) list.items[list.count++] = str_copy(mem, ToStr(text));
    return list;
}

/* Runs `call(silt_error *)`, and throws if it fails. The query then fails with that very error. */
template <class CALL> void Check(engine *e, CALL call) {
    silt_error err;
    silt_status status = call(&err);
    if (status == SILT_OK) return;
    duck_remember_failure(e, status, &err);
    throw Exception(ExceptionType::INVALID_INPUT, err.message);
}

/* Runs `body()` for a caller in C. */
template <class BODY> silt_status Guard(engine *e, silt_error *err, BODY body) noexcept {
    try {
        body();
        return SILT_OK;
    } catch (const std::exception &thrown) {
        return duck_error(e, ErrorData(thrown).Message().c_str(), err);
    }
}

} // namespace silt
