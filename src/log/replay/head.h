/* head.h: all of a table's state but its files. A head shares with the one before it whatever did
 * not change, so most commits cost nothing here.
 *
 * Ownership: release each head that head_apply filled. */
#pragma once

#include "log/replay/shared.h"
#include "protocol/action.h"

typedef struct {
    shared_arena *definition_mem, *txn_mem, *domain_mem;
    const table_protocol *protocol;
    const table_metadata *metadata;
    const table_schema *schema;
    app_txn_list txns;   /* sorted by application */
    domain_list domains; /* live ones, sorted by name */
} table_head;

/* Applies `actions`, oldest first, and copies what it keeps. `base` may be NULL. Fails for a table
 * that silt cannot read; the caller adds which table and version that is. */
MUST_CHECK silt_status head_apply(const table_head *base, const action_list *actions,
                                  table_head *out, silt_error *err);
void head_release(table_head *head);

/* Appends a copy of `entry` if it is of a kind that heads are made from. */
void head_keep_action(arena *mem, const action *entry, action_list *out);
/* Whether one of these kept actions would replace another. */
bool head_actions_repeat(const action_list *actions);
const app_txn *head_find_txn(const table_head *head, str app_id);
const domain_metadata *head_find_domain(const table_head *head, str domain);
