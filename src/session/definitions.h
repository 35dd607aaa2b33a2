/* definitions.h: stored views and macros, as a transaction sees them. Each is read from its catalog
 * at first use, and stays as it was until the transaction ends. What is given lives that long. */
#pragma once

#include "session/names.h"

/* Whether that place's catalog stores that kind. */
bool definitions_kept_in(const schema_name *place, catalog_kind kind);

/* `*json` is absent if there is none of that name. */
MUST_CHECK silt_status definitions_get(session *s, const schema_name *place, catalog_kind kind,
                                       str name, str *json, silt_error *err);
/* Empty for a missing schema. */
MUST_CHECK silt_status definitions_list(session *s, const schema_name *place, catalog_kind kind,
                                        str_list *out, silt_error *err);

/* Fails if a `statement` may not change `name` now. Call it before the two below. */
MUST_CHECK silt_status definitions_check_changeable(session *s, const schema_name *place, str name,
                                                    const char *statement, silt_error *err);
/* Unless it may `replace` one, SILT_EXISTS if the name is taken. */
MUST_CHECK silt_status definitions_put(session *s, const schema_name *place, catalog_kind kind,
                                       str name, str json, bool replace, silt_error *err);
MUST_CHECK silt_status definitions_drop(session *s, const schema_name *place, catalog_kind kind,
                                        str name, silt_error *err);
