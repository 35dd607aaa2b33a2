#include "api/arrow_schema.h"

#include "base/str.h"

/* Each node has an arena of its own, because a reader may move a child out of its parent. */
static void release(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    if (schema->dictionary && schema->dictionary->release)
        schema->dictionary->release(schema->dictionary);
    arena_free(schema->private_data);
    schema->release = NULL;
}

/* Metadata is a count of pairs, then each key and value behind its length. */
static str metadata_bytes(const char *metadata) {
    if (!metadata) return STR_NULL;
    int32_t pairs, length;
    memcpy(&pairs, metadata, sizeof pairs);
    size_t size = sizeof pairs;
    for (int32_t i = 0; i < 2 * pairs; i++) {
        memcpy(&length, metadata + size, sizeof length);
        size += sizeof length + (size_t)length;
    }
    return (str){metadata, size};
}

static struct ArrowSchema *copy_into(arena *mem, const struct ArrowSchema *schema) {
    struct ArrowSchema *copy = NEW(mem, struct ArrowSchema);
    arrow_schema_copy(schema, copy);
    return copy;
}

void arrow_schema_copy(const struct ArrowSchema *schema, struct ArrowSchema *out) {
    arena *mem = arena_new();
    *out = (struct ArrowSchema){
        .format = str_copy(mem, str_from(schema->format)).ptr,
        .name = str_copy(mem, str_from(schema->name)).ptr,
        .metadata = str_copy(mem, metadata_bytes(schema->metadata)).ptr,
        .flags = schema->flags,
        .n_children = schema->n_children,
        .children = NEW_ARRAY(mem, struct ArrowSchema *, (size_t)schema->n_children),
        .dictionary = schema->dictionary ? copy_into(mem, schema->dictionary) : NULL,
        .release = release,
        .private_data = mem};
    for (int64_t i = 0; i < schema->n_children; i++)
        out->children[i] = copy_into(mem, schema->children[i]);
}
