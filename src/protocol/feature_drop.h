/* feature_drop.h: the rules for taking a feature out of a table's protocol. Errors name the
 * feature; the caller adds the table. Results live in `mem`. */
#pragma once

#include "protocol/feature.h"

/* The feature of that name, if this protocol has it and can lose it in the way that is asked. */
MUST_CHECK silt_status feature_check_droppable(arena *mem, const table_protocol *protocol, str name,
                                               bool truncates_history, table_feature *out,
                                               silt_error *err);
/* Whether a reader that lacks it must be kept from the versions that use it. */
bool feature_shuts_out_readers(arena *mem, table_feature feature);
/* Whether a definition has no trace of the feature left. Files and domains are the caller's. */
bool feature_is_gone_from(arena *mem, const table_metadata *metadata, const table_schema *schema,
                          table_feature feature);
/* Whether only a reader with the feature could follow this action. */
bool action_needs_feature(const action *entry, table_feature feature);

/* Takes the feature off both lists, and leaves the versions as they are. */
void protocol_unlist(table_protocol *protocol, table_feature feature);
/* The lowest protocol with all the other features, and with `protects`, checkpointProtection. */
table_protocol *protocol_without(arena *mem, const table_protocol *protocol, table_feature feature,
                                 bool protects);
/* Removes the properties that mean nothing once the feature has gone. */
void metadata_forget_feature(arena *mem, table_metadata *metadata, table_feature feature);
