/* Stored views and macros as entries of DuckDB's catalog, each made anew for a statement. */
#include "engine/adapter/catalog.hpp"
#include "engine/adapter/seal.hpp"

#include <duckdb/catalog/catalog_entry/scalar_macro_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_macro_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>
#include <duckdb/parser/expression/window_expression.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/create_statement.hpp>
#include <duckdb/planner/binder.hpp>

namespace silt {
namespace {

str Expand(engine *e, const engine_definition &definition) {
    str sql;
    Seam(e).Ask([&](silt_error *err) { return catalogs_expand(e, &definition, &sql, err); });
    return sql;
}

/* Its query is worked out at first use, so that a stale one can still be listed. */
class View : public ViewCatalogEntry {
  public:
    View(SchemaCatalogEntry &schema, CreateViewInfo &info, engine *e, ClientContext &context,
         const engine_definition &definition)
        : ViewCatalogEntry(schema.catalog, schema, info), e(e), context(context),
          definition(definition) {}

    const SelectStatement &GetQuery() override {
        if (!query) query = ParseSealedQuery(context, Expand(e, definition));
        return *query;
    }
    string ToSQL() const override {
        return ToString(definition.statement);
    }

  private:
    engine *e;
    ClientContext &context;
    const engine_definition &definition;
};

CatalogEntry *NewView(engine *e, ClientContext &context, SchemaCatalogEntry &schema,
                      const engine_definition &definition) {
    CreateViewInfo info(schema, ToString(definition.name.table));
    const str_pairs &comments = definition.column_comments;
    for (size_t i = 0; i < comments.count; i++)
        info.column_comments_map[ToString(comments.items[i].key)] =
            Comment(comments.items[i].value);
    return new View(schema, info, e, context, definition);
}

/* Binding also works out its parameters' types and defaults, so only a listing does without. */
CatalogEntry *NewMacro(engine *e, ClientContext &context, SchemaCatalogEntry &schema,
                       const engine_definition &definition, bool binds) {
    Parser parser(context.GetParserOptions());
    parser.ParseQuery(MarkedText(Expand(e, definition)).sql);
    if (parser.statements.size() != 1) throw ParserException("one macro was expected");
    auto &info = parser.statements[0]->Cast<CreateStatement>().info->Cast<CreateMacroInfo>();
    if (binds) Binder::CreateBinder(context)->BindCreateFunctionInfo(info);
    if (info.type == CatalogType::MACRO_ENTRY)
        return new ScalarMacroCatalogEntry(schema.catalog, schema, info);
    return new TableMacroCatalogEntry(schema.catalog, schema, info);
}

CatalogEntry &NewEntry(engine *e, ClientContext &context, SchemaCatalogEntry &schema,
                       const engine_definition &definition, bool binds) {
    CatalogEntry *entry = definition.is_macro ? NewMacro(e, context, schema, definition, binds)
                                              : NewView(e, context, schema, definition);
    arena_defer(
        catalogs_memory(e), [](void *made) { delete static_cast<CatalogEntry *>(made); }, entry);
    entry->comment = Comment(definition.comment);
    return *entry;
}

/* One for the statement, since DuckDB tells a cycle of views by meeting an entry again. */
CatalogEntry &EntryOf(engine *e, ClientContext &context, engine_definition &definition) {
    if (definition.entry == &definition)
        throw BinderException("macro \"%s\" depends on itself", ToString(definition.name.table));
    if (!definition.entry) {
        auto &schema = Catalog::GetSchema(context, ToString(definition.name.database),
                                          ToString(definition.name.schema));
        definition.entry = &definition;
        try {
            definition.entry = &NewEntry(e, context, schema, definition, true);
        } catch (...) {
            definition.entry = nullptr;
            throw;
        }
    }
    return *static_cast<CatalogEntry *>(definition.entry);
}

engine_definition *Find(engine *e, engine_name name, bool macro) {
    engine_definition *found;
    Seam(e).Ask(
        [&](silt_error *err) { return catalogs_find_definition(e, name, macro, &found, err); });
    return found;
}

bool IsFunction(CatalogType type) {
    return type == CatalogType::SCALAR_FUNCTION_ENTRY || type == CatalogType::TABLE_FUNCTION_ENTRY;
}

bool Answers(const CatalogEntry &entry, CatalogType wanted) {
    return (entry.type == CatalogType::TABLE_MACRO_ENTRY) ==
           (wanted == CatalogType::TABLE_FUNCTION_ENTRY);
}

bool Holds(ClientContext &context, engine_name name, std::initializer_list<CatalogType> types) {
    string function = StringUtil::Lower(ToString(name.table));
    if (str_is(name.database, SYSTEM_CATALOG) && IsFunction(*types.begin()) &&
        (function == "unlist" ||
         WindowExpression::WindowToExpressionType(function) != ExpressionType::WINDOW_AGGREGATE))
        return true; /* the binder knows these without a catalog entry */
    auto schema = KnownSchema(context, name);
    return schema && std::any_of(types.begin(), types.end(), [&](CatalogType type) {
               auto entry = schema->GetEntry(schema->catalog.GetCatalogTransaction(context), type,
                                             ToString(name.table));
               return entry && (!entry->internal || schema->catalog.IsSystemCatalog());
           });
}

} // namespace

optional_ptr<CatalogEntry> FindStored(engine *e, ClientContext &context, engine_name name,
                                      CatalogType type) {
    bool macro = IsFunction(type);
    if (!macro && type != CatalogType::TABLE_ENTRY) return nullptr;
    for (const char *schema : {DEFAULT_SCHEMA, "pg_catalog"})
        if (macro &&
            Holds(context, {str_from(SYSTEM_CATALOG), str_from(schema), name.table},
                  {type, CatalogType::SCALAR_FUNCTION_ENTRY, CatalogType::TABLE_FUNCTION_ENTRY}))
            return nullptr;
    Seam seam(e);
    engine_definition *found = Find(e, name, macro);
    if (!found) return nullptr;
    CatalogEntry &entry = EntryOf(e, context, *found);
    return Answers(entry, type) ? &entry : nullptr;
}

void ScanStored(engine *e, ClientContext &context, SchemaCatalogEntry &schema, CatalogType type,
                const std::function<void(CatalogEntry &)> &callback) {
    auto listing = Listing::Current();
    bool macros = IsFunction(type), with_columns = listing->what == "columns";
    if (!macros && !with_columns && type != CatalogType::VIEW_ENTRY) return;
    Seam seam(e);
    engine_name name{ToStr(schema.catalog.GetName()), ToStr(schema.name), {}};
    str_list names;
    seam.Ask(
        [&](silt_error *err) { return catalogs_list_definitions(e, name, macros, &names, err); });
    for (size_t i = 0; i < names.count; i++) {
        name.table = names.items[i];
        if (!listing->Admits(context,
                             {schema.catalog.GetName(), schema.name, ToString(name.table)}) ||
            Holds(context, name, {type}))
            continue;
        optional_ptr<CatalogEntry> entry;
        silt_error failure;
        silt_status status = Guard(e, &failure, [&] {
            engine_definition *found = Find(e, name, macros);
            if (!found) return;
            entry =
                macros ? NewEntry(e, context, schema, *found, false) : EntryOf(e, context, *found);
            if (with_columns) entry->Cast<View>().BindView(context);
        });
        seam.Ask([&](silt_error *err) {
            return catalogs_leave_out(e, macros ? "macro" : "view", name.table, status, &failure,
                                      err);
        });
        if (status == SILT_OK && entry && Answers(*entry, type)) callback(*entry);
    }
}

} // namespace silt

using namespace silt;

silt_status adapter_definition_bind(engine *e, engine_definition *definition, str_pairs *columns,
                                    silt_error *err) {
    return AsUser(e, err, [&](ClientContext &context) {
        CatalogEntry &entry = EntryOf(e, context, *definition);
        if (definition->is_macro) return;
        entry.Cast<View>().BindView(context);
        auto bound = entry.Cast<View>().GetColumnInfo();
        arena *mem = catalogs_memory(e);
        columns->items = NEW_ARRAY(mem, str_pair, bound->names.size());
        for (idx_t i = 0; i < bound->names.size(); i++)
            columns->items[columns->count++] = {str_copy(mem, ToStr(bound->names[i])),
                                                str_copy(mem, ToStr(bound->types[i].ToString()))};
    });
}

silt_status catalogs_holds(engine *e, engine_name name, object_kind kind, bool *out,
                           silt_error *err) {
    static constexpr CatalogType types[] = {CatalogType::TABLE_ENTRY,
                                            CatalogType::SCALAR_FUNCTION_ENTRY,
                                            CatalogType::TYPE_ENTRY, CatalogType::SEQUENCE_ENTRY};
    return AsUser(e, err, [&](ClientContext &context) {
        *out =
            Holds(context, name, {types[kind]}) ||
            (kind == OBJECT_FUNCTION && Holds(context, name, {CatalogType::TABLE_FUNCTION_ENTRY}));
    });
}
