#include "python/native/schema_copy.h"

#include <stdlib.h>
#include <string.h>

/* Metadata is a count of pairs, then each key and value after its length. */
static size_t metadata_size(const char *metadata) {
    int32_t pairs, length;
    memcpy(&pairs, metadata, sizeof pairs);
    size_t size = sizeof pairs;
    for (int32_t i = 0; i < 2 * pairs; i++) {
        memcpy(&length, metadata + size, sizeof length);
        size += sizeof length + (size_t)length;
    }
    return size;
}

static void free_child(struct ArrowSchema *child) {
    if (child && child->release) child->release(child);
    free(child);
}

static void release(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) free_child(schema->children[i]);
    free_child(schema->dictionary);
    free(schema->children);
    free((char *)schema->format);
    free((char *)schema->name);
    free((char *)schema->metadata);
    schema->release = NULL;
}

static bool copy_child(const struct ArrowSchema *from, struct ArrowSchema **out) {
    *out = malloc(sizeof **out);
    return *out && schema_copy(from, *out);
}

static bool copy_parts(const struct ArrowSchema *from, struct ArrowSchema *out) {
    out->format = strdup(from->format);
    out->name = strdup(from->name ? from->name : "");
    out->children = calloc((size_t)from->n_children + 1, sizeof(struct ArrowSchema *));
    if (!out->format || !out->name || !out->children) return false;
    if (from->metadata) {
        size_t size = metadata_size(from->metadata);
        char *metadata = malloc(size);
        if (!metadata) return false;
        out->metadata = memcpy(metadata, from->metadata, size);
    }
    out->n_children = from->n_children;
    for (int64_t i = 0; i < from->n_children; i++)
        if (!copy_child(from->children[i], &out->children[i])) return false;
    return !from->dictionary || copy_child(from->dictionary, &out->dictionary);
}

bool schema_copy(const struct ArrowSchema *from, struct ArrowSchema *out) {
    *out = (struct ArrowSchema){.flags = from->flags, .release = release};
    if (copy_parts(from, out)) return true;
    release(out);
    return false;
}
