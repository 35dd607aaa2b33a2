#include "engine/adapter/values.hpp"

#include <duckdb/storage/buffer_manager.hpp>

namespace silt {

static LogicalType Convert(const data_type &type, bool stored) {
    if (!stored && type.interval.first) return LogicalType::INTERVAL;
    if (!stored && type_ignores_case(&type)) return LogicalType::VARCHAR_COLLATION("nocase");
    switch (type.kind) {
    case TYPE_VOID: return LogicalType::INTEGER;
    case TYPE_BOOLEAN: return LogicalType::BOOLEAN;
    case TYPE_BYTE: return LogicalType::TINYINT;
    case TYPE_SHORT: return LogicalType::SMALLINT;
    case TYPE_INTEGER: return LogicalType::INTEGER;
    case TYPE_LONG: return LogicalType::BIGINT;
    case TYPE_FLOAT: return LogicalType::FLOAT;
    case TYPE_DOUBLE: return LogicalType::DOUBLE;
    case TYPE_DECIMAL: return LogicalType::DECIMAL(type.precision, type.scale);
    case TYPE_STRING: return LogicalType::VARCHAR;
    case TYPE_BINARY: return LogicalType::BLOB;
    case TYPE_DATE: return LogicalType::DATE;
    case TYPE_TIMESTAMP: return LogicalType::TIMESTAMP_TZ;
    case TYPE_TIMESTAMP_NTZ: return LogicalType::TIMESTAMP;
    case TYPE_VARIANT: return LogicalType::VARIANT();
    case TYPE_ARRAY: return LogicalType::LIST(Convert(*type.element, stored));
    case TYPE_MAP:
        return LogicalType::MAP(Convert(*type.key, stored), Convert(*type.element, stored));
    case TYPE_STRUCT: break;
    }
    if (type.fields.count == 0) return LogicalType::INTEGER; /* DuckDB has no empty struct */
    child_list_t<LogicalType> fields;
    for (size_t i = 0; i < type.fields.count; i++)
        fields.emplace_back(ToString(type.fields.items[i].name),
                            Convert(*type.fields.items[i].type, stored));
    return LogicalType::STRUCT(std::move(fields));
}

LogicalType ToType(const data_type &type) {
    return Convert(type, false);
}

LogicalType ToStoredType(const data_type &type) {
    return Convert(type, true);
}

interval_t ToInterval(type_kind kind, int64_t count) {
    if (kind == TYPE_INTEGER) return {static_cast<int32_t>(count), 0, 0};
    return {0, static_cast<int32_t>(count / Interval::MICROS_PER_DAY),
            count % Interval::MICROS_PER_DAY};
}

static Value ToDecimal(int128 unscaled, const LogicalType &type) {
    uint8_t width = DecimalType::GetWidth(type), scale = DecimalType::GetScale(type);
    if (type.InternalType() != PhysicalType::INT128)
        return Value::DECIMAL(static_cast<int64_t>(unscaled), width, scale);
    return Value::DECIMAL(
        hugeint_t(static_cast<int64_t>(unscaled >> 64), static_cast<uint64_t>(unscaled)), width,
        scale);
}

Value ToValue(const scalar &value, const LogicalType &type) {
    if (value.is_null) return Value(type);
    if (type.id() == LogicalTypeId::INTERVAL)
        return Value::INTERVAL(ToInterval(value.kind, value.integer));
    switch (value.kind) {
    case TYPE_BOOLEAN: return Value::BOOLEAN(value.boolean);
    case TYPE_FLOAT: return Value::FLOAT(static_cast<float>(value.real));
    case TYPE_DOUBLE: return Value::DOUBLE(value.real);
    case TYPE_DECIMAL: return ToDecimal(value.decimal, type);
    case TYPE_STRING: return Value(ToString(value.bytes));
    case TYPE_BINARY: return Value::BLOB_RAW(ToString(value.bytes));
    default: return Value::Numeric(type, value.integer);
    }
}

bool ToScalar(const Value &value, arena *mem, scalar &out) {
    static const std::pair<LogicalTypeId, type_kind> kinds[] = {
        {LogicalTypeId::BOOLEAN, TYPE_BOOLEAN},
        {LogicalTypeId::TINYINT, TYPE_BYTE},
        {LogicalTypeId::SMALLINT, TYPE_SHORT},
        {LogicalTypeId::INTEGER, TYPE_INTEGER},
        {LogicalTypeId::BIGINT, TYPE_LONG},
        {LogicalTypeId::FLOAT, TYPE_FLOAT},
        {LogicalTypeId::DOUBLE, TYPE_DOUBLE},
        {LogicalTypeId::DECIMAL, TYPE_DECIMAL},
        {LogicalTypeId::VARCHAR, TYPE_STRING},
        {LogicalTypeId::BLOB, TYPE_BINARY},
        {LogicalTypeId::DATE, TYPE_DATE},
        {LogicalTypeId::TIMESTAMP_TZ, TYPE_TIMESTAMP},
        {LogicalTypeId::TIMESTAMP, TYPE_TIMESTAMP_NTZ},
    };
    const LogicalType &type = value.type();
    auto found = std::find_if(std::begin(kinds), std::end(kinds),
                              [&](const auto &entry) { return entry.first == type.id(); });
    if (found == std::end(kinds)) return false;
    out = scalar{};
    out.kind = found->second;
    out.is_null = value.IsNull();
    if (out.kind == TYPE_DECIMAL) out.scale = DecimalType::GetScale(type);
    if (out.is_null) return true;
    switch (out.kind) {
    case TYPE_BOOLEAN: out.boolean = BooleanValue::Get(value); break;
    case TYPE_FLOAT: out.real = FloatValue::Get(value); break;
    case TYPE_DOUBLE: out.real = DoubleValue::Get(value); break;
    case TYPE_STRING:
    case TYPE_BINARY: out.bytes = str_copy(mem, ToStr(StringValue::Get(value))); break;
    case TYPE_DECIMAL: {
        hugeint_t unscaled = IntegralValue::Get(value);
        out.decimal = static_cast<int128>(unscaled.upper) * (int128{1} << 64) + unscaled.lower;
        break;
    }
    default: out.integer = static_cast<int64_t>(IntegralValue::Get(value).lower);
    }
    return true;
}

static Allocator &AllocatorOf(void *e) {
    return InstanceOf(static_cast<engine *>(e)).GetBufferManager().GetBufferAllocator();
}

parquet_memory CountedMemory(engine *e) {
    auto take = [](void *context, size_t size, void **out, silt_error *err) {
        return Guard(static_cast<engine *>(context), err,
                     [&] { *out = AllocatorOf(context).AllocateData(size); });
    };
    auto give_back = [](void *context, void *block, size_t size) {
        AllocatorOf(context).FreeData(static_cast<data_ptr_t>(block), size);
    };
    return {take, give_back, e};
}

} // namespace silt
