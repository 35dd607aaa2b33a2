#include "sql/spark/kernels/parts.h"

const spark_kernel *spark_kernel_find(str name) {
    static const spark_kernel *const lists[] = {
        number_kernels, decimal_kernels,      text_kernels, encoding_kernels,
        time_kernels,   time_pattern_kernels, json_kernels, json_schema_kernels};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const spark_kernel *kernel = lists[i]; kernel->name; kernel++)
            if (str_is(name, kernel->name)) return kernel;
    return NULL;
}

const char *spark_kernel_entry(kernel_result result) {
    static const char *const names[] = {"silt_spark_text", "silt_spark_bytes", "silt_spark_long",
                                        "silt_spark_real", "silt_spark_wide"};
    return names[result];
}

static bool fits(type_kind kind, char letter) {
    if (letter == 's') return kind == TYPE_STRING || kind == TYPE_BINARY;
    if (letter == 'n') return kind >= TYPE_BYTE && kind <= TYPE_DECIMAL;
    return letter == '*' || (kind >= TYPE_BYTE && kind <= TYPE_LONG) || kind >= TYPE_DATE;
}

silt_status spark_kernel_run(const spark_kernel *kernel, kernel_call *k) {
    size_t i = 0;
    k->result.is_null = false;
    for (; i < k->count && kernel->arguments[i] && kernel->arguments[i] != '+'; i++) {
        if (k->args[i].is_null) return give_null(k);
        if (!fits(k->args[i].kind, kernel->arguments[i])) break;
    }
    if (kernel->arguments[i] == '+' || (!kernel->arguments[i] && i == k->count))
        return kernel->run(k);
    return error_set(k->err, SILT_ERROR, NULL, "%s does not take these arguments", kernel->name);
}

silt_status kernel_cannot_cast(kernel_call *k, const char *type) {
    return error_set(k->err, SILT_INVALID, NULL,
                     "the value '%.*s' cannot be cast to %s. Use try_cast to get NULL instead.",
                     STR_ARG(str_clip(spark_show(k->mem, &k->args[0]), 100)), type);
}

static bool is_blank(char c) {
    return (unsigned char)c <= ' ' || c == 0x7F;
}

str kernel_trim(str text) {
    while (text.len && is_blank(text.ptr[0])) text = str_skip(text, 1);
    while (text.len && is_blank(text.ptr[text.len - 1])) text.len--;
    return text;
}

bool kernel_accept(str *rest, char c) {
    if (rest->len == 0 || rest->ptr[0] != c) return false;
    *rest = str_skip(*rest, 1);
    return true;
}

int kernel_digit_value(char c) {
    if (is_digit(c)) return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z' ? (c | 0x20) - 'a' + 10 : 36;
}

uint32_t kernel_take_character(str *rest) {
    unsigned char first = (unsigned char)rest->ptr[0];
    size_t length = 1 + (size_t)(first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0);
    if (length > rest->len) length = 1;
    uint32_t code = length == 1 ? first : first & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) code = code << 6 | (rest->ptr[i] & 0x3F);
    *rest = str_skip(*rest, length);
    return code;
}
