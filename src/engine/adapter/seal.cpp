#include "engine/adapter/seal.hpp"

#include "engine/adapter/scan_function.hpp"

#include <duckdb/catalog/catalog_entry/macro_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/function/scalar_macro_function.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/main/settings.hpp>
#include <duckdb/parser/expression/list.hpp>
#include <duckdb/parser/parsed_data/create_macro_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/list.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <duckdb/parser/tableref/list.hpp>

namespace silt {
namespace {

using Node = unique_ptr<ParsedExpression>;

/* Unlike COLLATE, these two take any type, and they leave nothing in the plan. */
constexpr const char *BY_BYTES = "silt_by_bytes", *UNCOLLATED = "silt_uncollated";

bool HasDefaultCollation(ClientContext &context) {
    return !Settings::Get<DefaultCollationSetting>(context).empty();
}

bool MayCollate(ClientContext &context) {
    return HasDefaultCollation(context) || ReadsCollatedText(context);
}

template <bool BYTES> unique_ptr<Expression> Collate(FunctionBindExpressionInput &input) {
    Expression &value = *input.children[0];
    LogicalType &type = value.return_type;
    if (type.id() == LogicalTypeId::VARCHAR && !type.HasAlias()) {
        string collation = StringType::GetCollation(type);
        /* A literal takes the type of the other side, if it is left alone. */
        bool is_literal = value.GetExpressionClass() == ExpressionClass::BOUND_CONSTANT;
        if (BYTES && (!collation.empty() || (HasDefaultCollation(input.context) && !is_literal)))
            type = LogicalType::VARCHAR_COLLATION("binary");
        if (!BYTES && collation == "binary") type = LogicalType::VARCHAR;
    }
    return std::move(input.children[0]);
}

Node SystemCall(const string &name, vector<Node> arguments) {
    return make_uniq<FunctionExpression>(SYSTEM_CATALOG, DEFAULT_SCHEMA, name,
                                         std::move(arguments));
}

void Wrap(const char *function, Node &node) {
    string alias = node->GetAlias();
    if (node->GetExpressionClass() == ExpressionClass::STAR)
        node->Cast<StarExpression>().columns = true;
    vector<Node> arguments;
    arguments.push_back(std::move(node));
    arguments[0]->ClearAlias();
    node = SystemCall(function, std::move(arguments));
    node->SetAlias(alias);
}

/* Whether a key of GROUP BY or ORDER BY stands for items of the select list. */
bool NamesItem(const ParsedExpression &key, const vector<Node> &items) {
    if (key.GetExpressionClass() != ExpressionClass::COLUMN_REF)
        return key.GetExpressionClass() == ExpressionClass::CONSTANT ||
               key.GetExpressionClass() == ExpressionClass::STAR;
    auto &names = key.Cast<ColumnRefExpression>().column_names;
    return names.size() == 1 && std::any_of(items.begin(), items.end(), [&](const Node &item) {
               return StringUtil::CIEquals(item->GetAlias(), names[0]);
           });
}

struct Sealer {
    ClientContext &context;
    const MarkedText &text;
    bool gives_binary_columns = false;
    case_insensitive_set_t table_labels{};

    /* What the parser made up has no place in the text, and goes by its parts. */
    bool IsOwn(const ParsedExpression &node) const {
        if (node.GetQueryLocation().IsValid())
            return !text.IsUsers(node.GetQueryLocation().GetIndex());
        bool own = text.borders.empty();
        ParsedExpressionIterator::EnumerateChildren(
            node, [&](const ParsedExpression &child) { own = own || IsOwn(child); });
        return own;
    }

    optional_ptr<CatalogEntry> Find(const string &catalog, CatalogType type, const string &name) {
        string schema = catalog.empty() ? INVALID_SCHEMA : DEFAULT_SCHEMA;
        return Catalog::GetEntry(context, catalog, schema, EntryLookupInfo(type, name),
                                 OnEntryNotFound::RETURN_NULL);
    }

    /* A built-in macro looks its own calls up in the user's path, so silt calls a sealed copy. */
    string SealedCopy(MacroCatalogEntry &macro) {
        string name = "silt_sealed_" + macro.name;
        if (Find(SYSTEM_CATALOG, CatalogType::MACRO_ENTRY, name)) return name;
        auto copy = unique_ptr_cast<CreateInfo, CreateMacroInfo>(macro.GetInfo());
        copy->name = name;
        copy->internal = true;
        MarkedText all_own(str{});
        for (auto &overload : copy->macros)
            Sealer{context, all_own}.Visit(overload->Cast<ScalarMacroFunction>().expression);
        ExtensionLoader(*context.db, "silt").RegisterFunction(*copy);
        return name;
    }

    template <class CALL> void SealCall(CALL &call, CatalogType type) {
        if (!call.catalog.empty() || !(call.schema.empty() || call.schema == DEFAULT_SCHEMA))
            return;
        auto entry = Find(SYSTEM_CATALOG, type, call.function_name);
        if (!entry) return;
        call.catalog = SYSTEM_CATALOG;
        call.schema = DEFAULT_SCHEMA;
        if (entry->type == CatalogType::MACRO_ENTRY)
            call.function_name = SealedCopy(entry->template Cast<MacroCatalogEntry>());
        else if (Compares(*entry))
            for (Node &argument : call.children) Wrap(BY_BYTES, argument);
    }

    static bool Compares(CatalogEntry &function) {
        if (function.type == CatalogType::AGGREGATE_FUNCTION_ENTRY)
            return StringUtil::EndsWith(function.name, "min") ||
                   StringUtil::EndsWith(function.name, "max");
        return function.type == CatalogType::SCALAR_FUNCTION_ENTRY &&
               function.Cast<ScalarFunctionCatalogEntry>()
                       .functions.functions[0]
                       .GetCollationHandling() ==
                   FunctionCollationHandling::PUSH_COMBINABLE_COLLATIONS;
    }

    bool IsHidden(const char *function) {
        return !Find(INVALID_CATALOG, CatalogType::SCALAR_FUNCTION_ENTRY, function)->internal;
    }

    /* The binder takes a struct's fields by calling struct_extract, but not to unnest it. */
    void SealStar(Node &node) {
        auto &star = node->Cast<StarExpression>();
        if (star.relation_name.empty() || table_labels.count(star.relation_name) ||
            !star.exclude_list.empty() || !star.replace_list.empty() || !IsHidden("struct_extract"))
            return;
        vector<Node> whole;
        whole.push_back(make_uniq<ColumnRefExpression>(star.relation_name));
        node = make_uniq<FunctionExpression>("unnest", std::move(whole));
    }

    /* The binder turns some operators into calls, by names that a macro can take. */
    void SealOperator(Node &node) {
        static const std::pair<ExpressionType, const char *> calls[] = {
            {ExpressionType::ARRAY_EXTRACT, "array_extract"},
            {ExpressionType::ARRAY_SLICE, "array_slice"},
            {ExpressionType::STRUCT_EXTRACT, "struct_extract"},
            {ExpressionType::ARRAY_CONSTRUCTOR, "list_value"}};
        for (auto [type, name] : calls) {
            if (node->GetExpressionType() != type || !IsHidden(name)) continue;
            string alias = node->GetAlias();
            node = SystemCall(name, std::move(node->Cast<OperatorExpression>().children));
            node->SetAlias(alias);
        }
    }

    void SealOrder(vector<OrderByNode> &orders, const std::function<bool(Node &)> &can_wrap) {
        for (OrderByNode &order : orders) {
            if (!IsOwn(*order.expression)) continue;
            if (order.type == OrderType::ORDER_DEFAULT) order.type = OrderType::ASCENDING;
            if (order.null_order == OrderByNullType::ORDER_DEFAULT)
                order.null_order = OrderByNullType::NULLS_LAST;
            if (MayCollate(context) && can_wrap(order.expression)) Wrap(BY_BYTES, order.expression);
        }
    }

    void Visit(Node &node) {
        bool own = IsOwn(*node);
        auto any = [](Node &) { return true; };
        auto by_bytes = [](Node &operand) { Wrap(BY_BYTES, operand); };
        ParsedExpressionIterator::EnumerateChildren(*node, [&](Node &child) { Visit(child); });
        if (node->GetExpressionClass() == ExpressionClass::SUBQUERY)
            Visit(*node->Cast<SubqueryExpression>().subquery->node, false);
        if (!own) return;
        switch (node->GetExpressionClass()) {
        case ExpressionClass::FUNCTION: {
            auto &call = node->Cast<FunctionExpression>();
            idx_t at = call.GetQueryLocation().IsValid() ? call.GetQueryLocation().GetIndex() : 0;
            if (call.function_name == "//" && at && text.sql.size() > at + 1 &&
                text.sql[at + 1] != '/')
                call.function_name = "/"; /* integer_division is the parser's doing */
            SealOrder(call.order_bys->orders, any);
            return SealCall(call, CatalogType::SCALAR_FUNCTION_ENTRY);
        }
        case ExpressionClass::WINDOW: {
            auto &call = node->Cast<WindowExpression>();
            SealOrder(call.orders, any);
            std::for_each(call.partitions.begin(), call.partitions.end(), by_bytes);
            return SealCall(call, CatalogType::SCALAR_FUNCTION_ENTRY);
        }
        case ExpressionClass::STAR: return SealStar(node);
        case ExpressionClass::OPERATOR:
            if (node->GetExpressionType() != ExpressionType::COMPARE_IN &&
                node->GetExpressionType() != ExpressionType::COMPARE_NOT_IN)
                return SealOperator(node);
            [[fallthrough]];
        case ExpressionClass::COMPARISON:
        case ExpressionClass::BETWEEN:
        case ExpressionClass::SUBQUERY:
            return ParsedExpressionIterator::EnumerateChildren(
                *node, std::function<void(Node &)>(by_bytes));
        default: return;
        }
    }

    void Visit(TableRef &table) {
        auto visit = [&](Node &node) { Visit(node); };
        bool goes_by_name = table.alias.empty() && table.type == TableReferenceType::BASE_TABLE;
        table_labels.insert(goes_by_name ? table.Cast<BaseTableRef>().table_name : table.alias);
        if (table.type == TableReferenceType::SUBQUERY) {
            Visit(*table.Cast<SubqueryRef>().subquery->node, false);
        } else if (table.type == TableReferenceType::JOIN) {
            auto &join = table.Cast<JoinRef>();
            Visit(*join.left);
            Visit(*join.right);
            if (join.condition) Visit(join.condition);
        } else if (table.type == TableReferenceType::TABLE_FUNCTION) {
            auto &call = table.Cast<TableFunctionRef>().function->Cast<FunctionExpression>();
            for (Node &argument : call.children) /* `name = value` is no comparison */
                Visit(argument->GetExpressionType() == ExpressionType::COMPARE_EQUAL
                          ? argument->Cast<ComparisonExpression>().right
                          : argument);
            if (table.query_location.IsValid() ? !text.IsUsers(table.query_location.GetIndex())
                                               : IsOwn(call))
                SealCall(call, CatalogType::TABLE_FUNCTION_ENTRY);
        } else if (table.type == TableReferenceType::EXPRESSION_LIST) {
            ParsedExpressionIterator::EnumerateTableRefChildren(table, visit);
        }
    }

    /* A further key splits the groups that a collation would join. */
    void SealGroups(SelectNode &select) {
        auto &keys = select.groups.group_expressions;
        for (idx_t i = 0, count = keys.size(); i < count; i++) {
            if (!IsOwn(*keys[i]) || NamesItem(*keys[i], select.select_list)) continue;
            for (GroupingSet &set : select.groups.grouping_sets)
                if (set.count(i)) set.insert(keys.size());
            keys.push_back(keys[i]->Copy());
            Wrap(BY_BYTES, keys.back());
        }
    }

    void SealItems(SelectNode &select) {
        for (Node &item : select.select_list) {
            if (!IsOwn(*item) || item->GetName().rfind("unnest(", 0) == 0) continue;
            if (item->GetExpressionClass() == ExpressionClass::COLUMN_REF)
                item->SetAlias(item->GetName());
            Wrap(BY_BYTES, item);
            gives_binary_columns = true;
        }
    }

    /* `compared`: its rows are compared whole, or by their position in the select list. */
    void Visit(QueryNode &query, bool compared) {
        auto visit = [&](Node &node) { Visit(node); };
        for (auto &named : query.cte_map.map) Visit(*named.second->query->node, false);
        for (auto &modifier : query.modifiers)
            compared |= modifier->type == ResultModifierType::ORDER_MODIFIER ||
                        modifier->type == ResultModifierType::DISTINCT_MODIFIER;
        SelectNode *select = nullptr;
        if (query.type == QueryNodeType::SET_OPERATION_NODE) {
            auto &set = query.Cast<SetOperationNode>();
            bool appends = set.setop_all && (set.setop_type == SetOperationType::UNION ||
                                             set.setop_type == SetOperationType::UNION_BY_NAME);
            for (auto &child : set.children) Visit(*child, compared || !appends);
        } else if (query.type == QueryNodeType::SELECT_NODE) {
            select = &query.Cast<SelectNode>();
            auto &keys = select->groups.group_expressions;
            Visit(*select->from_table);
            std::for_each(select->select_list.begin(), select->select_list.end(), visit);
            std::for_each(keys.begin(), keys.end(), visit);
            for (Node *clause : {&select->where_clause, &select->having, &select->qualify})
                if (*clause) Visit(*clause);
            compared |=
                !keys.empty() || select->aggregate_handling == AggregateHandling::FORCE_AGGREGATES;
            if (compared && MayCollate(context)) {
                SealGroups(*select);
                SealItems(*select);
            }
        }
        ParsedExpressionIterator::EnumerateQueryNodeModifiers(query, visit);
        for (auto &modifier : query.modifiers)
            if (modifier->type == ResultModifierType::ORDER_MODIFIER)
                SealOrder(modifier->Cast<OrderModifier>().orders, [&](Node &key) {
                    return select && !NamesItem(*key, select->select_list);
                });
    }

    /* A user's query may go on to compare these rows, in the user's way. */
    void VisitRoot(unique_ptr<QueryNode> &query) {
        Visit(*query, false);
        if (!gives_binary_columns) return;
        auto inner = make_uniq<SelectStatement>();
        inner->node = std::move(query);
        auto outer = make_uniq<SelectNode>();
        outer->from_table = make_uniq<SubqueryRef>(std::move(inner));
        outer->select_list.push_back(make_uniq<StarExpression>());
        Wrap(UNCOLLATED, outer->select_list[0]);
        query = std::move(outer);
    }
};

/* The query in each kind of statement that silt writes. */
unique_ptr<QueryNode> *QueryOf(SQLStatement &statement) {
    SelectStatement *select = nullptr;
    switch (statement.type) {
    case StatementType::EXPLAIN_STATEMENT: return QueryOf(*statement.Cast<ExplainStatement>().stmt);
    case StatementType::COPY_STATEMENT:
        return &statement.Cast<CopyStatement>().info->select_statement;
    case StatementType::SELECT_STATEMENT: select = &statement.Cast<SelectStatement>(); break;
    case StatementType::INSERT_STATEMENT:
        select = statement.Cast<InsertStatement>().select_statement.get();
        break;
    case StatementType::CREATE_STATEMENT: {
        CreateInfo &info = *statement.Cast<CreateStatement>().info;
        if (info.type == CatalogType::TABLE_ENTRY)
            select = info.Cast<CreateTableInfo>().query.get();
        break;
    }
    default: break;
    }
    return select ? &select->node : nullptr;
}

} // namespace

MarkedText::MarkedText(str marked) {
    /* The parser does this too, which would move the offsets. */
    string given = ToString(marked), spaced;
    if (Parser::StripUnicodeSpaces(given, spaced)) given = std::move(spaced);
    std::unique_ptr<arena, void (*)(arena *)> mem(arena_new(), arena_free);
    sql_borders found{};
    sql = ToString(sql_unmarked(mem.get(), ToStr(given), &found));
    borders.assign(found.items, found.items + found.count);
}

bool MarkedText::IsUsers(idx_t offset) const {
    auto next = std::partition_point(borders.begin(), borders.end(), [&](const sql_border &border) {
        return border.offset <= offset;
    });
    return next != borders.begin() && std::prev(next)->is_users;
}

bool MarkedText::IsAllUsers() const {
    return IsUsers(0) && std::all_of(borders.begin(), borders.end(), [&](const sql_border &border) {
               return border.is_users || border.offset == sql.size();
           });
}

void InstallSeal(DatabaseInstance &instance) {
    for (auto [name, bind] : {std::pair(BY_BYTES, &Collate<true>), {UNCOLLATED, &Collate<false>}}) {
        ScalarFunction function(name, {LogicalType::ANY}, LogicalType::SQLNULL, nullptr);
        function.SetNullHandling(FunctionNullHandling::SPECIAL_HANDLING);
        function.SetBindExpressionCallback(bind);
        ExtensionLoader(instance, "silt").RegisterFunction(function);
    }
}

void Seal(ClientContext &context, const MarkedText &text, SQLStatement &statement) {
    unique_ptr<QueryNode> *query = QueryOf(statement);
    if (query && *query) Sealer{context, text}.VisitRoot(*query);
}

unique_ptr<SelectStatement> ParseSealedQuery(ClientContext &context, str marked) {
    MarkedText text(marked);
    Parser parser(context.GetParserOptions());
    parser.ParseQuery(text.sql);
    if (parser.statements.size() != 1 ||
        parser.statements[0]->type != StatementType::SELECT_STATEMENT)
        throw ParserException("one query was expected");
    Seal(context, text, *parser.statements[0]);
    return unique_ptr_cast<SQLStatement, SelectStatement>(std::move(parser.statements[0]));
}

} // namespace silt
