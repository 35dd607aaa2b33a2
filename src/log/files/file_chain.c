#include "log/files/file_chain.h"

struct file_chain {
    shared_arena *self;
    file_list *files;
    /* Until `files` is finished, either these two... */
    file_chain *previous;
    file_changes changes;
    /* ...or this. */
    log_segment segment;
};

static file_chain *link_new(void) {
    shared_arena *self = shared_new();
    file_chain *chain = NEW(self->mem, file_chain);
    chain->self = self;
    return chain;
}

file_chain *chain_from_list(file_list *files) {
    file_chain *chain = link_new();
    chain->files = files ? files : file_list_apply(NULL, NULL, 0, STR_NULL);
    return chain;
}

file_chain *chain_from_segment(const log_segment *segment) {
    file_chain *chain = link_new();
    chain->segment = segment_copy(segment, chain->self->mem);
    return chain;
}

file_chain *chain_extend(file_chain *previous, const file_changes *changes) {
    shared_retain(previous->self);
    if (changes->records.count == 0) return previous;
    file_chain *chain = link_new();
    chain->previous = previous;
    chain->changes = *changes;
    shared_retain(changes->pool);
    return chain;
}

/* A loop, since a chain can be as long as a session. */
void chain_release(file_chain *chain) {
    while (chain && atomic_fetch_sub(&chain->self->owners, 1) == 1) {
        file_chain *previous = chain->previous;
        file_list_release(chain->files);
        shared_release(chain->changes.pool);
        arena_free(chain->self->mem);
        chain = previous;
    }
}

static file_chain *first_link(const file_chain *chain) {
    while (chain->previous) chain = chain->previous;
    return (file_chain *)chain;
}

const log_segment *chain_unread(const file_chain *chain) {
    const file_chain *first = first_link(chain);
    return first->files ? NULL : &first->segment;
}

void chain_supply(file_chain *chain, const file_list *files) {
    shared_retain(files->self);
    chain->files = (file_list *)files;
    chain_release(chain->previous);
    shared_release(chain->changes.pool);
    chain->previous = NULL;
    chain->changes = (file_changes){0};
}

void chain_supply_start(file_chain *chain, const file_list *files) {
    chain_supply(first_link(chain), files);
}

const file_list *chain_list(file_chain *chain, str root) {
    if (chain->files) return chain->files;
    size_t count = 0;
    for (const file_chain *link = chain; link->previous; link = link->previous) count++;
    arena *scratch = arena_new();
    file_changes *changes = NEW_ARRAY(scratch, file_changes, count);
    const file_chain *link = chain;
    for (size_t i = count; i-- > 0; link = link->previous) changes[i] = link->changes;
    file_list *files = file_list_apply(link->files, changes, count, root);
    arena_free(scratch);
    chain_supply(chain, files);
    file_list_release(files);
    return chain->files;
}
