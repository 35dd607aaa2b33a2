#include "base/map.h"

#include <assert.h>

static uint64_t mix(uint64_t a, uint64_t b) {
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_str(str s) {
    static const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = mix((uintptr_t)&odd ^ s.len, odd); /* the loader picks the address at random */
    if (!s.ptr) s = STR("");
    uint64_t word;
    for (; s.len >= sizeof word; s.ptr += sizeof word, s.len -= sizeof word) {
        memcpy(&word, s.ptr, sizeof word);
        hash = mix(hash ^ word, odd);
    }
    word = 0;
    if (s.len) memcpy(&word, s.ptr, s.len);
    return mix(mix(hash ^ word, odd), odd);
}

/* The slot that holds `key`, or the empty one where it would go. */
static map_entry *probe(const map *m, str key) {
    size_t mask = m->capacity - 1;
    for (size_t at = hash_str(key) & mask;; at = (at + 1) & mask)
        if (!m->slots[at].value || str_eq(m->slots[at].key, key)) return &m->slots[at];
}

static void grow(map *m) {
    map old = *m;
    m->capacity = old.capacity ? old.capacity * 2 : 16;
    m->slots = NEW_ARRAY(m->mem, map_entry, m->capacity);
    const map_entry *entry;
    for (size_t at = 0; (entry = map_next(&old, &at));) *probe(m, entry->key) = *entry;
}

void *map_get(const map *m, str key) {
    return m->count ? probe(m, key)->value : NULL;
}

void map_put(map *m, str key, void *value) {
    assert(value);
    if (m->count * 3 >= m->capacity * 2) grow(m);
    map_entry *slot = probe(m, key);
    m->count += !slot->value;
    *slot = (map_entry){key, value};
}

void *map_remove(map *m, str key) {
    map_entry *slot = m->count ? probe(m, key) : NULL;
    if (!slot || !slot->value) return NULL;
    void *value = slot->value;
    slot->value = NULL;
    m->count--;
    /* The hole would hide the entries that probed past it, so they are placed again. */
    size_t mask = m->capacity - 1;
    for (size_t at = (size_t)(slot - m->slots + 1) & mask; m->slots[at].value;
         at = (at + 1) & mask) {
        map_entry moved = m->slots[at];
        m->slots[at].value = NULL;
        *probe(m, moved.key) = moved;
    }
    return value;
}

const map_entry *map_next(const map *m, size_t *at) {
    while (*at < m->capacity)
        if (m->slots[(*at)++].value) return &m->slots[*at - 1];
    return NULL;
}
