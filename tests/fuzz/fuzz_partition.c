/* Partition values, read as each type. A value keeps through the log's text and a folder's name. */
#include "fuzz.h"
#include "protocol/partition.h"

void fuzz_one(arena *mem, str input) {
    silt_error err;
    for (type_kind kind = TYPE_BOOLEAN; kind <= TYPE_TIMESTAMP_NTZ; kind++) {
        data_type type = {.kind = kind, .precision = 38, .scale = (int)(input.len % 39)};
        scalar value, again;
        str text;
        if (partition_parse(&type, input, &value, &err) != SILT_OK ||
            partition_format(mem, &value, &text, &err) != SILT_OK)
            continue;
        silt_status status = partition_parse(&type, text, &again, &err);
        assert(status == SILT_OK && again.is_null == value.is_null);
        assert(value.is_null || scalar_compare(&value, &again) == 0);

        str_pair logged = {STR("p"), text}, from_folder;
        str folder = partition_folder(mem, &(str_pairs){&logged, 1, 1});
        bool parsed = partition_folder_parse(mem, folder, &from_folder);
        assert(parsed && !memchr(folder.ptr, '/', folder.len) &&
               !memchr(folder.ptr, 0, folder.len));
        assert(folder.len < 256 && str_has_prefix(text, from_folder.value));
    }
}
