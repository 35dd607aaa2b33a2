/* prepared.h: statements saved by PREPARE. They are kept as text and bound on every execution,
 * because a plan would hold on to one version's files. */
#pragma once

#include "session/session.h"

void prepared_save(session *s, str name, str text);
str prepared_find(session *s, str name);    /* absent if there is none */
void prepared_forget(session *s, str name); /* an absent name forgets them all */
