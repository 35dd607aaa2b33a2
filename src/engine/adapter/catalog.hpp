/* catalog.hpp: what the catalog's files share. */
#pragma once

#include "engine/adapter/bridge.hpp"

extern "C" {
#include "engine/adapter/catalog_host.h"
}

namespace silt {

/* Holds the seam's lock. */
class Seam {
  public:
    explicit Seam(engine *e) : e(e) {
        catalogs_enter(e);
    }
    Seam(const Seam &) = delete;
    ~Seam() {
        catalogs_leave(e);
    }

    /* As Check, but with the kind of exception that leaves DuckDB's transaction alive. */
    template <class CALL> void Ask(CALL call) const {
        silt_error err;
        silt_status status = call(&err);
        if (status == SILT_OK) return;
        duck_remember_failure(e, status, &err);
        throw Exception(ExceptionType::BINDER, err.message);
    }
    engine_argument Argument(ClientContext &context, const string &name, const Value &value) const;

  private:
    engine *e;
};

/* What a query wants of duckdb_tables() or its kin. It may admit more than the query does. */
class Listing {
  public:
    /* The one that this thread is making. Nothing else that scans a catalog sees silt's tables. */
    static optional_ptr<const Listing> Current();
    static void Install(engine *e);

    /* `path` is a database, with its schema, or with that and a table. */
    virtual bool Admits(ClientContext &context, const vector<string> &path) const = 0;
    virtual ~Listing() = default;

    string what;      /* "tables", "columns" and so on */
    Value only_table; /* NULL unless the query names one */
};

/* The user's connection may be idle, in a transaction, or binding the query that asks. */
template <class BODY> silt_status AsUser(engine *e, silt_error *err, BODY body) {
    return Guard(e, err, [&] {
        ClientContext &context = ContextOf(duck_main(e));
        if (context.transaction.HasActiveTransaction()) body(context);
        else context.RunFunctionInTransaction([&] { body(context); });
    });
}

inline Value Comment(str text) {
    return text.ptr && str_is_utf8(text) ? Value(ToString(text)) : Value();
}

/* Asks no catalog of silt's, so one of those has only the schemas that have been used. */
optional_ptr<SchemaCatalogEntry> KnownSchema(ClientContext &context, engine_name name);

/* Stored views and macros, in catalog_definitions.cpp. The second is for the current listing. */
optional_ptr<CatalogEntry> FindStored(engine *e, ClientContext &context, engine_name name,
                                      CatalogType type);
void ScanStored(engine *e, ClientContext &context, SchemaCatalogEntry &schema, CatalogType type,
                const std::function<void(CatalogEntry &)> &callback);

} // namespace silt
