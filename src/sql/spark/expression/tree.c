#include "sql/spark/expression/grammar.h"

/* Deeper than this, DuckDB's own limit would refuse the translation, which adds levels. */
enum { EXPRESSION_DEPTH = 200 };

static silt_status too_deep(const spark_parser *s) {
    return error_set(s->p.err, SILT_LIMIT, NULL,
                     "an expression is nested deeper than the limit of %d", EXPRESSION_DEPTH);
}

silt_status spark_descend(spark_parser *s) {
    return ++s->depth <= EXPRESSION_DEPTH ? SILT_OK : too_deep(s);
}

spark_node *spark_node_new(arena *mem, spark_node_kind kind, str span) {
    spark_node *node = NEW(mem, spark_node);
    node->kind = kind;
    node->span = span;
    return node;
}

bool spark_node_is_name(const spark_node *node, const char *name) {
    return node->kind == SPARK_COLUMN && node->path.count == 1 &&
           str_is_nocase(node->path.items[0], name);
}

spark_node *spark_begin(spark_parser *s, spark_node_kind kind, const char *text) {
    spark_node *node = spark_node_new(s->p.mem, kind, s->p.token.text);
    node->text = str_from(text);
    return node;
}

spark_node *spark_begin_with(spark_parser *s, spark_node_kind kind, const char *text,
                             spark_node *first) {
    spark_node *node = spark_begin(s, kind, text);
    node->span = first->span;
    VEC_PUSH(s->p.mem, &node->args, first);
    return node;
}

silt_status spark_finish(spark_parser *s, spark_node *node, spark_node **out) {
    node->span = parser_since(&s->p, node->span.ptr);
    for (size_t i = 0; i < node->args.count; i++)
        if (node->args.items[i]->height >= node->height)
            node->height = node->args.items[i]->height + 1;
    *out = node;
    return node->height + s->depth <= EXPRESSION_DEPTH ? SILT_OK : too_deep(s);
}

silt_status spark_add(spark_parser *s, spark_node *node,
                      silt_status (*parse)(spark_parser *, spark_node **)) {
    spark_node *argument = NULL;
    TRY(parse(s, &argument));
    VEC_PUSH(s->p.mem, &node->args, argument);
    return SILT_OK;
}

typedef bool node_test(void *context, const spark_node *node);

static const spark_node *find_among(const spark_nodes *nodes, node_test *test, void *context) {
    const spark_node *found = NULL;
    for (size_t i = 0; !found && i < nodes->count; i++)
        found = spark_node_find(nodes->items[i], test, context);
    return found;
}

static const spark_node *find_in_keys(const spark_sort_keys *keys, node_test *test, void *context) {
    const spark_node *found = NULL;
    for (size_t i = 0; !found && i < keys->count; i++)
        found = spark_node_find(keys->items[i].value, test, context);
    return found;
}

const spark_node *spark_node_find(const spark_node *node, node_test *test, void *context) {
    if (!node || test(context, node)) return node;
    const spark_node *found = find_among(&node->args, test, context);
    if (!found) found = spark_node_find(node->filter, test, context);
    if (!found) found = find_in_keys(&node->within_group, test, context);
    if (!found && node->window) found = find_among(&node->window->partition, test, context);
    if (!found && node->window) found = find_in_keys(&node->window->order, test, context);
    return found;
}
