#include "log/replay/head.h"

#include "base/map.h"
#include "protocol/feature.h"

#include <assert.h>
#include <stdlib.h>

/* So that str_order sorts and finds both. */
static_assert(offsetof(app_txn, app_id) == 0 && offsetof(domain_metadata, domain) == 0,
              "the key comes first");

static app_txn copy_txn(arena *mem, app_txn txn) {
    txn.app_id = str_copy(mem, txn.app_id);
    return txn;
}

static domain_metadata copy_domain(arena *mem, domain_metadata domain) {
    domain.domain = str_copy(mem, domain.domain);
    domain.configuration = str_copy(mem, domain.configuration);
    return domain;
}

void head_keep_action(arena *mem, const action *entry, action_list *out) {
    action copy = {.kind = entry->kind};
    switch (entry->kind) {
    case ACTION_METADATA: copy.metadata = *metadata_copy(mem, &entry->metadata); break;
    case ACTION_PROTOCOL: copy.protocol = *protocol_copy(mem, &entry->protocol); break;
    case ACTION_TXN: copy.txn = copy_txn(mem, entry->txn); break;
    case ACTION_DOMAIN: copy.domain = copy_domain(mem, entry->domain); break;
    default: return;
    }
    VEC_PUSH(mem, out, copy);
}

static const action *newest_of(const action_list *actions, action_kind kind) {
    for (size_t i = actions->count; i-- > 0;)
        if (actions->items[i].kind == kind) return &actions->items[i];
    return NULL;
}

static silt_status apply_definition(table_head *head, const action_list *actions, silt_error *err) {
    const action *new_protocol = newest_of(actions, ACTION_PROTOCOL);
    const action *new_metadata = newest_of(actions, ACTION_METADATA);
    const table_protocol *protocol = new_protocol ? &new_protocol->protocol : head->protocol;
    const table_metadata *metadata = new_metadata ? &new_metadata->metadata : head->metadata;
    if (protocol) TRY(protocol_check_readable(protocol, err));
    if (!protocol || !metadata)
        return error_set(err, SILT_CORRUPT, "Restore the table's log from a backup.",
                         "its log has no %s action", protocol ? "metaData" : "protocol");
    if (!new_protocol && !new_metadata) return SILT_OK;

    shared_arena *old = head->definition_mem;
    head->definition_mem = shared_new();
    arena *mem = head->definition_mem->mem;
    head->protocol = protocol_copy(mem, protocol);
    head->metadata = metadata_copy(mem, metadata);
    shared_release(old);
    table_schema *schema;
    TRY(schema_from_metadata(mem, head->metadata, head->protocol, &schema, err));
    head->schema = schema;
    return SILT_OK;
}

/* The newest action of `kind` for each application or domain. */
static map newest_by_key(arena *mem, const action_list *actions, action_kind kind) {
    map newest = {.mem = mem};
    for (size_t i = 0; i < actions->count; i++) {
        action *entry = &actions->items[i];
        if (entry->kind == kind)
            map_put(&newest, kind == ACTION_TXN ? entry->txn.app_id : entry->domain.domain, entry);
    }
    return newest;
}

bool head_actions_repeat(const action_list *actions) {
    arena *scratch = arena_new();
    size_t distinct = (newest_of(actions, ACTION_PROTOCOL) != NULL) +
                      (newest_of(actions, ACTION_METADATA) != NULL) +
                      newest_by_key(scratch, actions, ACTION_TXN).count +
                      newest_by_key(scratch, actions, ACTION_DOMAIN).count;
    arena_free(scratch);
    return distinct < actions->count;
}

static void apply_txns(table_head *head, const action_list *actions) {
    shared_arena *shared = shared_new();
    map newest = newest_by_key(shared->mem, actions, ACTION_TXN);
    app_txn_list txns = {0};
    for (size_t i = 0; i < head->txns.count; i++)
        if (!map_get(&newest, head->txns.items[i].app_id))
            VEC_PUSH(shared->mem, &txns, copy_txn(shared->mem, head->txns.items[i]));
    const map_entry *found;
    for (size_t at = 0; (found = map_next(&newest, &at));)
        VEC_PUSH(shared->mem, &txns, copy_txn(shared->mem, ((action *)found->value)->txn));
    if (txns.count > 0) qsort(txns.items, txns.count, sizeof *txns.items, str_order);
    shared_release(head->txn_mem);
    head->txn_mem = shared;
    head->txns = txns;
}

static void apply_domains(table_head *head, const action_list *actions) {
    shared_arena *shared = shared_new();
    map newest = newest_by_key(shared->mem, actions, ACTION_DOMAIN);
    domain_list domains = {0};
    for (size_t i = 0; i < head->domains.count; i++)
        if (!map_get(&newest, head->domains.items[i].domain))
            VEC_PUSH(shared->mem, &domains, copy_domain(shared->mem, head->domains.items[i]));
    const map_entry *found;
    for (size_t at = 0; (found = map_next(&newest, &at));) {
        const domain_metadata *domain = &((action *)found->value)->domain;
        if (!domain->removed) VEC_PUSH(shared->mem, &domains, copy_domain(shared->mem, *domain));
    }
    if (domains.count > 0) qsort(domains.items, domains.count, sizeof *domains.items, str_order);
    shared_release(head->domain_mem);
    head->domain_mem = shared;
    head->domains = domains;
}

silt_status head_apply(const table_head *base, const action_list *actions, table_head *out,
                       silt_error *err) {
    table_head head = base ? *base : (table_head){0};
    shared_retain(head.definition_mem);
    shared_retain(head.txn_mem);
    shared_retain(head.domain_mem);
    silt_status status = apply_definition(&head, actions, err);
    if (status != SILT_OK) {
        head_release(&head);
        return status;
    }
    if (newest_of(actions, ACTION_TXN)) apply_txns(&head, actions);
    if (newest_of(actions, ACTION_DOMAIN)) apply_domains(&head, actions);
    *out = head;
    return SILT_OK;
}

void head_release(table_head *head) {
    shared_release(head->definition_mem);
    shared_release(head->txn_mem);
    shared_release(head->domain_mem);
    *head = (table_head){0};
}

const app_txn *head_find_txn(const table_head *head, str app_id) {
    if (head->txns.count == 0) return NULL;
    return bsearch(&app_id, head->txns.items, head->txns.count, sizeof(app_txn), str_order);
}

const domain_metadata *head_find_domain(const table_head *head, str domain) {
    if (head->domains.count == 0) return NULL;
    return bsearch(&domain, head->domains.items, head->domains.count, sizeof(domain_metadata),
                   str_order);
}
