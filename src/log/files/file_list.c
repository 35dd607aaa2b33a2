#include "log/files/reconcile.h"

size_t file_list_count(const file_list *files) {
    return files->live_count;
}

int64_t file_list_bytes(const file_list *files) {
    return files->bytes;
}

str file_list_path(const file_list *files, size_t index) {
    return record_path(files->live[index]);
}

int64_t file_list_size(const file_list *files, size_t index) {
    return record_size(files->live[index]);
}

int64_t file_list_records(const file_list *files, size_t index) {
    return record_rows(files->live[index]);
}

const dv_descriptor *file_list_vector(const file_list *files, size_t index) {
    return files->has_vectors ? record_vector(files->live[index]) : NULL;
}

const str_pairs *file_list_partition(const file_list *files, size_t index) {
    return files->live[index]->partition;
}

str file_list_stats(const file_list *files, size_t index, arena *mem) {
    return record_stats(files->live[index], mem);
}

add_file file_list_get(const file_list *files, size_t index, arena *mem) {
    return record_as_add(files->live[index], mem);
}
