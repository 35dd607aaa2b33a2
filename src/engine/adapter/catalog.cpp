/* An attached catalog: DuckDB's in-memory one, which asks the session for what it does not hold. */
#include "engine/adapter/catalog.hpp"
#include "engine/adapter/scan_function.hpp"
#include "engine/adapter/values.hpp"

#include <duckdb/catalog/catalog_entry/duck_schema_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/catalog/duck_catalog.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/operator/logical_delete.hpp>
#include <duckdb/planner/operator/logical_insert.hpp>
#include <duckdb/planner/operator/logical_merge_into.hpp>
#include <duckdb/planner/operator/logical_update.hpp>
#include <duckdb/planner/tableref/bound_at_clause.hpp>
#include <duckdb/storage/storage_extension.hpp>
#include <duckdb/storage/table_storage_info.hpp>
#include <duckdb/transaction/duck_transaction_manager.hpp>

namespace silt {
namespace {

/* silt carries out every change to a Delta table before DuckDB sees the statement. */
[[noreturn]] void Refuse(const string &table) {
    throw NotImplementedException("%s is a Delta table, which this statement does not apply to",
                                  table);
}

void CheckOwn(const TableCatalogEntry &table) {
    if (!table.IsDuckTable()) Refuse(table.name);
}

class Table : public TableCatalogEntry {
  public:
    Table(SchemaCatalogEntry &schema, CreateTableInfo &info, engine *e, const engine_table &found)
        : TableCatalogEntry(schema.catalog, schema, info), e(e), found(found) {}

    TableFunction GetScanFunction(ClientContext &, unique_ptr<FunctionData> &bind_data) override {
        Seam(e).Ask([&](silt_error *err) { return catalogs_scan(e, &found, &rows, err); });
        return TableScan(e, rows, this, bind_data);
    }
    virtual_column_map_t GetVirtualColumns() const override {
        return rows ? VirtualColumns(rows) : virtual_column_map_t();
    }
    unique_ptr<BaseStatistics> GetStatistics(ClientContext &, column_t) override {
        return nullptr;
    }
    TableStorageInfo GetStorageInfo(ClientContext &) override {
        return {};
    }
    DataTable &GetStorage() override {
        Refuse(name);
    }

  private:
    engine *e;
    engine_table found;
    scan *rows = nullptr;
};

ColumnDefinition Column(engine *e, const schema_field &field) {
    ColumnDefinition column(ToString(field.name), ToType(*field.type));
    column.SetComment(Comment(catalogs_comment(e, &field)));
    str text = catalogs_default_sql(e, &field);
    if (!text.ptr) return column;
    try { /* it is only shown, so one that DuckDB cannot parse must not keep the table unread */
        auto parsed = Parser::ParseExpressionList(ToString(text));
        if (parsed.size() == 1) column.SetDefaultValue(std::move(parsed[0]));
    } catch (const Exception &) {
        return column;
    }
    return column;
}

/* Plans point at the entry, so it lives as long as the statement. */
Table &NewTable(engine *e, SchemaCatalogEntry &schema, const engine_table &found) {
    CreateTableInfo info(schema, ToString(found.name.table));
    info.comment = Comment(snapshot_metadata(found.snapshot)->description);
    const field_list &fields = snapshot_schema(found.snapshot)->fields;
    for (size_t i = 0; i < fields.count; i++) {
        info.columns.AddColumn(Column(e, fields.items[i]));
        if (!fields.items[i].nullable)
            info.constraints.push_back(make_uniq<NotNullConstraint>(LogicalIndex(i)));
    }
    str_pairs tags = catalogs_user_domains(e, found.snapshot);
    for (size_t i = 0; i < tags.count; i++)
        info.tags[ToString(tags.items[i].key)] = ToString(tags.items[i].value);
    auto *table = new Table(schema, info, e, found);
    arena_defer(
        catalogs_memory(e), [](void *entry) { delete static_cast<Table *>(entry); }, table);
    return *table;
}

class Schema : public DuckSchemaEntry {
  public:
    Schema(Catalog &catalog, CreateSchemaInfo &info, engine *e)
        : DuckSchemaEntry(catalog, info), e(e) {}

    /* With the seam's lock. Tools join listings by oid, also from one statement to the next. */
    Table &Entry(const engine_table &found) {
        Table &table = NewTable(e, *this, found);
        table.oid = oids.try_emplace(table.name, table.oid).first->second;
        return table;
    }

    using DuckSchemaEntry::Scan;
    void Scan(ClientContext &context, CatalogType type,
              const std::function<void(CatalogEntry &)> &callback) override {
        DuckSchemaEntry::Scan(context, type, callback);
        auto listing = Listing::Current();
        if (!listing) return;
        ScanStored(e, context, *this, type, [&](CatalogEntry &entry) {
            entry.oid = oids.try_emplace(entry.name, entry.oid).first->second;
            callback(entry);
        });
        if (type != CatalogType::TABLE_ENTRY) return;
        for (const string &table : Candidates(*listing)) {
            if (!listing->Admits(context, {catalog.GetName(), name, table}) ||
                Holds(context, table))
                continue;
            Seam seam(e);
            engine_table found;
            seam.Ask([&](silt_error *err) {
                return catalogs_find_listed(e, NameOf(ToStr(table)), &found, err);
            });
            if (found.snapshot) callback(Entry(found));
        }
    }

    /* By names alone, and a catalog that cannot be listed only has nothing to suggest. */
    SimilarCatalogEntry GetSimilarEntry(CatalogTransaction transaction,
                                        const EntryLookupInfo &lookup) override {
        SimilarCatalogEntry best = DuckSchemaEntry::GetSimilarEntry(transaction, lookup);
        Seam seam(e);
        str_list tables{};
        silt_error ignored;
        if (lookup.GetCatalogType() != CatalogType::TABLE_ENTRY ||
            !catalogs_missed_in(e, ToStr(catalog.GetName())) ||
            catalogs_list(e, NameOf({}), &tables, &ignored) != SILT_OK)
            return best;
        for (size_t i = 0; i < tables.count; i++) {
            string table = ToString(tables.items[i]);
            double score = StringUtil::SimilarityRating(table, lookup.GetEntryName());
            if (score <= best.score) continue;
            engine_table found{};
            if (table == lookup.GetEntryName() && /* perhaps only a folder of that name */
                (catalogs_find_listed(e, NameOf(ToStr(table)), &found, &ignored) != SILT_OK ||
                 !found.snapshot))
                continue;
            best = {table, score, nullptr};
        }
        return best;
    }

    void DropEntry(ClientContext &context, DropInfo &info) override {
        if (info.type == CatalogType::TABLE_ENTRY && !Holds(context, info.name)) Refuse(info.name);
        DuckSchemaEntry::DropEntry(context, info);
    }

  private:
    engine_name NameOf(str table) const {
        return {ToStr(catalog.GetName()), ToStr(name), table};
    }

    bool Holds(ClientContext &context, const string &table) {
        return GetCatalogSet(CatalogType::TABLE_ENTRY).GetEntry(context, table) != nullptr;
    }

    vector<string> Candidates(const Listing &listing) const {
        if (!listing.only_table.IsNull()) return {StringValue::Get(listing.only_table)};
        str_list tables;
        Seam(e).Ask([&](silt_error *err) { return catalogs_list(e, NameOf({}), &tables, err); });
        vector<string> names;
        for (size_t i = 0; i < tables.count; i++) names.push_back(ToString(tables.items[i]));
        std::sort(names.begin(), names.end());
        return names;
    }

    engine *e;
    unordered_map<string, idx_t> oids;
};

class AttachedCatalog : public DuckCatalog {
  public:
    AttachedCatalog(AttachedDatabase &db, engine *e, string home)
        : DuckCatalog(db), e(e), home(std::move(home)) {}

    string GetCatalogType() override {
        return "delta";
    }
    string GetDefaultSchema() const override {
        return home;
    }
    bool SupportsTimeTravel() const override {
        return true;
    }
    /* In a.b, a catalog named a comes before a schema of that name. */
    bool CheckAmbiguousCatalogOrSchema(ClientContext &, const string &) override {
        return false;
    }

    /* A schema that has been used already. Asks nobody. */
    optional_ptr<SchemaCatalogEntry> Known(CatalogTransaction transaction, const string &schema) {
        return DuckCatalog::LookupSchema(transaction, {CatalogType::SCHEMA_ENTRY, schema},
                                         OnEntryNotFound::RETURN_NULL);
    }

    optional_ptr<CatalogEntry> CreateSchema(CatalogTransaction, CreateSchemaInfo &info) override {
        if (info.internal) return Add(info);
        throw NotImplementedException("only CREATE SCHEMA makes a schema in \"%s\"", GetName());
    }

    optional_ptr<SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction,
                                                  const EntryLookupInfo &lookup,
                                                  OnEntryNotFound if_not_found) override {
        const string &schema = lookup.GetEntryName();
        if (transaction.HasContext() && !Known(transaction, schema)) {
            Seam seam(e);
            str found;
            seam.Ask([&](silt_error *err) {
                return catalogs_find_schema(e, {ToStr(GetName()), ToStr(schema), {}}, &found, err);
            });
            if (found.ptr) Use(ToString(found));
        }
        return DuckCatalog::LookupSchema(transaction, lookup, if_not_found);
    }

    void ScanSchemas(ClientContext &context,
                     std::function<void(SchemaCatalogEntry &)> callback) override {
        auto listing = Listing::Current();
        if (listing && !listing->Admits(context, {GetName()})) return;
        vector<reference<SchemaCatalogEntry>> listed;
        {
            Seam seam(e);
            str_list names{};
            auto list = [&](silt_error *err) {
                return catalogs_list(e, {ToStr(GetName()), {}, {}}, &names, err);
            };
            silt_error ignored;
            if (listing) seam.Ask(list);
            else if (catalogs_missed_in(e, ToStr(GetName()))) (void)!list(&ignored);
            for (size_t i = 0; i < names.count; i++)
                listed.push_back(Use(ToString(names.items[i])));
        }
        if (!listing) return DuckCatalog::ScanSchemas(context, callback);
        for (SchemaCatalogEntry &schema : listed)
            if (listing->Admits(context, {GetName(), schema.name})) callback(schema);
    }

    PhysicalOperator &PlanInsert(ClientContext &context, PhysicalPlanGenerator &planner,
                                 LogicalInsert &op, optional_ptr<PhysicalOperator> plan) override {
        CheckOwn(op.table);
        return DuckCatalog::PlanInsert(context, planner, op, plan);
    }
    PhysicalOperator &PlanDelete(ClientContext &context, PhysicalPlanGenerator &planner,
                                 LogicalDelete &op, PhysicalOperator &plan) override {
        CheckOwn(op.table);
        return DuckCatalog::PlanDelete(context, planner, op, plan);
    }
    PhysicalOperator &PlanUpdate(ClientContext &context, PhysicalPlanGenerator &planner,
                                 LogicalUpdate &op, PhysicalOperator &plan) override {
        CheckOwn(op.table);
        return DuckCatalog::PlanUpdate(context, planner, op, plan);
    }
    PhysicalOperator &PlanMergeInto(ClientContext &context, PhysicalPlanGenerator &planner,
                                    LogicalMergeInto &op, PhysicalOperator &plan) override {
        CheckOwn(op.table);
        return DuckCatalog::PlanMergeInto(context, planner, op, plan);
    }
    unique_ptr<LogicalOperator> BindCreateIndex(Binder &binder, CreateStatement &statement,
                                                TableCatalogEntry &table,
                                                unique_ptr<LogicalOperator> plan) override {
        if (!table.IsDuckTable())
            throw BinderException("%s is a Delta table, which cannot have an index", table.name);
        return DuckCatalog::BindCreateIndex(binder, statement, table, std::move(plan));
    }

  private:
    /* What the session made comes first, then a table, then a stored view or macro. */
    CatalogEntryLookup TryLookupEntryInternal(CatalogTransaction transaction, const string &schema,
                                              const EntryLookupInfo &lookup) override {
        auto known = Known(transaction, schema);
        auto own = known ? known->LookupEntry(transaction, lookup) : nullptr;
        if (own || !transaction.HasContext()) return {known, own, {}};
        engine_name name{ToStr(GetName()), ToStr(schema), ToStr(lookup.GetEntryName())};
        auto stored = [&](optional_ptr<SchemaCatalogEntry> parent) -> CatalogEntryLookup {
            auto entry = FindStored(e, transaction.GetContext(), name, lookup.GetCatalogType());
            return {entry ? &entry->ParentSchema() : parent, entry, {}};
        };
        if (lookup.GetCatalogType() != CatalogType::TABLE_ENTRY) return stored(known);
        Seam seam(e);
        auto clause = lookup.GetAtClause();
        engine_argument at{};
        if (clause)
            at = seam.Argument(transaction.GetContext(), clause->Unit(), clause->GetValue());
        engine_table found;
        seam.Ask([&](silt_error *err) {
            return catalogs_find_table(e, name, clause ? &at : nullptr, &found, err);
        });
        if (!found.snapshot)
            return stored(LookupSchema(transaction, EntryLookupInfo::SchemaLookup(lookup, schema),
                                       OnEntryNotFound::RETURN_NULL));
        Schema &parent = Use(ToString(found.name.schema));
        return {parent, parent.Entry(found), {}};
    }

    /* A schema is in storage whatever becomes of DuckDB's transaction, so it is added outside it.
     */
    CatalogTransaction Outside() {
        return {GetDatabase(), 1, TRANSACTION_ID_START - 1};
    }

    Schema &Add(CreateSchemaInfo &info) {
        auto schema = make_uniq<Schema>(*this, info, e);
        Schema &added = *schema;
        if (!GetSchemaCatalogSet().CreateEntry(Outside(), info.schema, std::move(schema), {}))
            throw CatalogException("schema \"%s\" could not be opened", info.schema);
        return added;
    }

    /* With the seam's lock. */
    Schema &Use(const string &schema) {
        if (auto known = Known(Outside(), schema)) return known->Cast<Schema>();
        CreateSchemaInfo info;
        info.schema = schema;
        return Add(info);
    }

    engine *e;
    string home;
};

struct Host : StorageExtensionInfo {
    explicit Host(engine *e) : e(e) {}
    engine *e;
};

unique_ptr<Catalog> Attach(optional_ptr<StorageExtensionInfo> host, ClientContext &,
                           AttachedDatabase &db, const string &name, AttachInfo &info,
                           AttachOptions &given) {
    auto home = given.options.extract("home"), is_table = given.options.extract("is_table");
    if (!home || !is_table || info.path != IN_MEMORY_PATH)
        throw BinderException("TYPE silt is internal to silt. For a table, write TYPE delta");
    auto catalog =
        make_uniq<AttachedCatalog>(db, static_cast<Host &>(*host).e, home.mapped().ToString());
    if (is_table.mapped().GetValue<bool>()) catalog->SetDefaultTable(DEFAULT_SCHEMA, name);
    return std::move(catalog);
}

} // namespace

optional_ptr<SchemaCatalogEntry> KnownSchema(ClientContext &context, engine_name name) {
    auto catalog = Catalog::GetCatalogEntry(context, ToString(name.database));
    if (!catalog || !name.schema.len) return nullptr;
    auto transaction = catalog->GetCatalogTransaction(context);
    if (auto *attached = dynamic_cast<AttachedCatalog *>(catalog.get()))
        return attached->Known(transaction, ToString(name.schema));
    return catalog->GetSchema(transaction, ToString(name.schema), OnEntryNotFound::RETURN_NULL);
}

} // namespace silt

using namespace silt;

silt_status adapter_catalog_install(engine *e, silt_error *err) {
    return Guard(e, err, [&] {
        auto storage = make_shared_ptr<StorageExtension>();
        storage->storage_info = make_shared_ptr<Host>(e);
        storage->attach = Attach;
        storage->create_transaction_manager = [](optional_ptr<StorageExtensionInfo>,
                                                 AttachedDatabase &db,
                                                 Catalog &) -> unique_ptr<TransactionManager> {
            return make_uniq<DuckTransactionManager>(db);
        };
        StorageExtension::Register(InstanceOf(e).config, "silt", std::move(storage));
        Listing::Install(e);
    });
}

silt_status catalogs_have_database(engine *e, str name, bool *out, silt_error *err) {
    return AsUser(e, err, [&](ClientContext &context) {
        *out = name.len && Catalog::GetCatalogEntry(context, ToString(name));
    });
}

silt_status catalogs_find_own(engine *e, engine_name name, own_object *out, silt_error *err) {
    *out = OWN_NOTHING;
    return AsUser(e, err, [&](ClientContext &context) {
        auto schema = KnownSchema(context, name);
        if (!schema) return;
        auto entry = schema->GetEntry(schema->catalog.GetCatalogTransaction(context),
                                      CatalogType::TABLE_ENTRY, ToString(name.table));
        if (entry) *out = entry->type == CatalogType::VIEW_ENTRY ? OWN_VIEW : OWN_TABLE;
    });
}

silt_status catalogs_search_path(engine *e, engine_names *out, silt_error *err) {
    return AsUser(e, err, [&](ClientContext &context) {
        auto path = ClientData::Get(context).catalog_search_path->GetSetPaths();
        if (path.empty()) path.emplace_back(INVALID_CATALOG, DEFAULT_SCHEMA);
        arena *mem = catalogs_memory(e);
        out->items = static_cast<engine_name *>(arena_alloc(mem, path.size() * sizeof *out->items));
        out->count = 0;
        for (const CatalogSearchEntry &place : path) {
            string database = place.catalog.empty() ? DatabaseManager::GetDefaultDatabase(context)
                                                    : place.catalog;
            out->items[out->count++] = {
                str_copy(mem, ToStr(database)), str_copy(mem, ToStr(place.schema)), {}};
        }
    });
}
