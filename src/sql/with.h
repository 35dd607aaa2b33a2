/* with.h: a WITH clause, taken apart. Spans borrow the clause. */
#pragma once

#include "base/str.h"

typedef struct {
    str name;
    str definition; /* span: from the name to the end of the body */
} sql_cte;

typedef struct {
    bool recursive;
    VEC(sql_cte) ctes;
} sql_with;

/* `clause` starts with the word WITH, or is empty. */
sql_with sql_split_with(arena *mem, str clause);
/* The clause again, fit to stand before SELECT. */
str sql_join_with(arena *mem, const sql_with *with);
