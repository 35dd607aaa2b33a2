/* CSV and JSON files. Reading always moves on, and only gaps between records are left out. */
#include "command/load/csv_records.h"
#include "command/load/json_records.h"
#include "command/load/type_guess.h"
#include "fuzz.h"

static size_t count_others(str text, const char *gaps) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++) count += !text.ptr[i] || !strchr(gaps, text.ptr[i]);
    return count;
}

static void read_csv(arena *mem, str input, csv_dialect dialect) {
    text_input in = {.window = input, .ended = true, .line = 1};
    csv_record record = {.mem = mem, .scratch = mem};
    type_guess *guess = guess_new(mem, NULL);
    silt_error err;
    size_t taken = 0;
    do {
        assert(csv_take_record(&dialect, &in, &record, &err) == SILT_OK);
        taken += count_others(record.text, "\r\n");
        guess_add_text(guess, mem, record.cells.items[0]);
    } while (record.text.ptr);
    assert(taken == count_others(input, "\r\n"));
}

static void read_json(arena *mem, str input) {
    static const char GAPS[] = " \t\r\n\v\f,[]";
    text_input in = {.window = input, .ended = true, .line = 1};
    json_record record = {0};
    type_guess *guess = guess_new(mem, NULL);
    silt_error err;
    size_t taken = 0;
    for (;;) {
        yyjson_val *value = NULL;
        if (json_take_record(&in, &record, &err) != SILT_OK) return;
        if (!record.text.ptr) break;
        taken += count_others(record.text, GAPS);
        if (json_parse_exactly(mem, record.text, &value, &err) == SILT_OK &&
            guess_add_json(guess, mem, value, true, &err) != SILT_OK)
            return;
    }
    assert(taken == count_others(input, GAPS));
    assert(guess_type(guess, true)->kind != TYPE_VOID);
}

void fuzz_one(arena *mem, str input) {
    if (input.len == 0) return;
    read_csv(mem, input, (csv_dialect){STR(","), '"', '"'});
    read_csv(mem, input, (csv_dialect){STR("||"), '"', '\\'});
    read_json(mem, input);
}
