/* map.h: a hash map from text to pointers: `map m = {.mem = mem};`. Keys are borrowed. */
#pragma once

#include "base/str.h"

typedef struct {
    str key;
    void *value;
} map_entry;

typedef struct {
    arena *mem;
    map_entry *slots;
    size_t count, capacity;
} map;

uint64_t hash_str(str s); /* differs between processes, so input cannot be made to collide */

void *map_get(const map *m, str key);       /* NULL if absent */
void map_put(map *m, str key, void *value); /* `value` is not NULL */
void *map_remove(map *m, str key);          /* the value it had, or NULL */
/* Visits the entries in no fixed order: `for (size_t at = 0; (e = map_next(m, &at));)`. */
const map_entry *map_next(const map *m, size_t *at);
