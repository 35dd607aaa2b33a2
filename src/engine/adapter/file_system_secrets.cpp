/* The clouds' secrets and settings, where DuckDB's own statements and functions find them. */
#include "engine/adapter/bridge.hpp"

#include <duckdb/main/extension_helper.hpp>
#include <duckdb/main/secret/secret_manager.hpp>
#include <duckdb/main/secret/secret_storage.hpp>

extern "C" {
#include "engine/adapter/file_system.h"
}

namespace silt {

/* The public way to store a secret wants its type registered, and httpfs could then no longer be
 * loaded, for https:// or by another extension. An explicit instantiation may name a private
 * member. */
optional_ptr<SecretStorage> StorageNamed(SecretManager &manager, const string &name);
template <auto GETTER> struct StorageAccess {
    friend optional_ptr<SecretStorage> StorageNamed(SecretManager &manager, const string &name) {
        return (manager.*GETTER)(name);
    }
};
template struct StorageAccess<&SecretManager::GetSecretStorage>;

static unique_ptr<const BaseSecret> ToSecret(const listed_secret &given) {
    vector<string> scopes;
    for (size_t i = 0; i < given.scopes.count; i++)
        scopes.push_back(ToString(given.scopes.items[i]));
    auto made = make_uniq<KeyValueSecret>(scopes, ToString(given.type), ToString(given.provider),
                                          ToString(given.name));
    for (size_t i = 0; i < given.options.count; i++)
        made->secret_map[ToString(given.options.items[i].key)] =
            Value(ToString(given.options.items[i].value));
    for (size_t i = 0; i < given.flags.count; i++) {
        Value &flag = made->secret_map[ToString(given.flags.items[i])];
        flag = flag.DefaultCastAs(LogicalType::BOOLEAN);
    }
    for (size_t i = 0; i < given.hidden.count; i++)
        made->redact_keys.insert(ToString(given.hidden.items[i]));
    return unique_ptr<const BaseSecret>(made.release());
}

static listed_secret FromSecret(const KeyValueSecret &stored, arena *mem) {
    auto copy = [&](const string &text) { return str_copy(mem, ToStr(text)); };
    listed_secret out{};
    out.name = copy(stored.GetName());
    out.type = copy(stored.GetType());
    out.provider = copy(stored.GetProvider());
    out.persistent = true;
    out.scopes.items = NEW_ARRAY(mem, str, stored.GetScope().size());
    for (const auto &scope : stored.GetScope()) out.scopes.items[out.scopes.count++] = copy(scope);
    for (const auto &[key, value] : stored.secret_map)
        if (!value.IsNull())
            str_pairs_set(mem, &out.options, copy(StringUtil::Lower(key)), copy(value.ToString()));
    return out;
}

} // namespace silt

using namespace silt;

silt_status file_system_list_secret(engine *e, duckdb_connection on, const listed_secret *given,
                                    bool or_replace, bool if_not_exists, silt_error *err) {
    return Guard(e, err, [&] {
        ClientContext &context = ContextOf(on);
        context.RunFunctionInTransaction([&] {
            auto &manager = SecretManager::Get(context);
            auto transaction = CatalogTransaction::GetSystemCatalogTransaction(context);
            manager.GetSecretByName(
                transaction, "", SecretManager::TEMPORARY_STORAGE_NAME); /* sets the storages up */
            auto storage =
                StorageNamed(manager, given->persistent ? manager.DefaultStorage()
                                                        : SecretManager::TEMPORARY_STORAGE_NAME);
            if (!storage)
                throw InvalidInputException(
                    "Persistent secrets are disabled; see allow_persistent_secrets");
            storage->StoreSecret(ToSecret(*given),
                                 or_replace      ? OnCreateConflict::REPLACE_ON_CONFLICT
                                 : if_not_exists ? OnCreateConflict::IGNORE_ON_CONFLICT
                                                 : OnCreateConflict::ERROR_ON_CONFLICT,
                                 &transaction);
        });
    });
}

silt_status file_system_stored_secrets(engine *e, arena *mem,
                                       void (*visit)(void *, const listed_secret *), void *context,
                                       silt_error *err) {
    return Guard(e, err, [&] {
        Connection own(InstanceOf(e));
        own.context->RunFunctionInTransaction([&] {
            auto transaction = CatalogTransaction::GetSystemCatalogTransaction(*own.context);
            for (const auto &entry : SecretManager::Get(*own.context).AllSecrets(transaction)) {
                const auto *stored = dynamic_cast<const KeyValueSecret *>(entry.secret.get());
                if (!stored || entry.persist_type != SecretPersistType::PERSISTENT) continue;
                listed_secret found = FromSecret(*stored, mem);
                visit(context, &found);
            }
        });
    });
}

silt_status file_system_add_setting(engine *e, const char *name, const char *sql_type,
                                    silt_error *err) {
    return Guard(e, err, [&] {
        InstanceOf(e).config.AddExtensionOption(name, "For object stores",
                                                TransformStringToLogicalTypeId(sql_type));
    });
}

silt_status file_system_get_setting(engine *e, duckdb_connection on, const char *name, arena *mem,
                                    str *out, silt_error *err) {
    return Guard(e, err, [&] {
        Value value;
        bool is_set = ContextOf(on).TryGetCurrentSetting(name, value) && !value.IsNull();
        *out = is_set ? str_copy(mem, ToStr(value.ToString())) : str{};
    });
}

void file_system_try_extension(engine *e, const char *name) {
    ExtensionHelper::TryAutoLoadAvailableExtension(InstanceOf(e), name);
}
