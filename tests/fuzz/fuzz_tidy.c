/* Numbers and dates in loaded files. A respelled value is plain, so it is accepted again. */
#include "base/tidy.h"
#include "fuzz.h"

void fuzz_one(arena *mem, str input) {
    static const tidy_kind KINDS[] = {TIDY_INTEGER, TIDY_NUMBER, TIDY_WALL_CLOCK, TIDY_DATE,
                                      TIDY_TIMESTAMP};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        silt_error err;
        str once, twice;
        unsigned habit = tidy_habit(KINDS[i], input);
        if (tidy_value(mem, KINDS[i], habit, input, &once, &err) != SILT_OK) continue;
        assert(!once.ptr == (str_trim(input).len == 0));
        if (once.ptr && once.ptr != str_trim(input).ptr)
            assert(tidy_value(mem, KINDS[i], 0, once, &twice, &err) == SILT_OK);
    }
}
