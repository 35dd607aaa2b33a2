/* Bytes to and from text, where Java is more or less strict than DuckDB. */
#include "sql/spark/kernels/parts.h"

#include "store/remote/crypto.h"

#include <zlib.h>

bool spark_unhex(arena *mem, str digits, str *out) {
    size_t odd = digits.len % 2, count = (digits.len + odd) / 2;
    unsigned char *bytes = arena_alloc(mem, count + 1);
    for (size_t i = 0; i < digits.len; i++) {
        int value = kernel_digit_value(digits.ptr[i]);
        if (value >= 16) return false;
        bytes[(i + odd) / 2] = (unsigned char)(bytes[(i + odd) / 2] << 4 | value);
    }
    *out = (str){(const char *)bytes, count};
    return true;
}

static silt_status unhex(kernel_call *k) {
    return spark_unhex(k->mem, k->args[0].bytes, &k->result.bytes) ? SILT_OK : give_null(k);
}

/* As for mail: what is not of the alphabet is passed over, and the padding may be left out. */
static silt_status unbase64(kernel_call *k) {
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    str text = k->args[0].bytes;
    strbuf out = {.mem = k->mem};
    unsigned bits = 0, count = 0, padding = 0;
    for (size_t i = 0; i < text.len; i++) {
        const char *digit = memchr(alphabet, text.ptr[i], sizeof alphabet - 1);
        padding += text.ptr[i] == '=';
        if (!digit) continue;
        if (padding)
            return error_set(k->err, SILT_INVALID, NULL, "base64 goes on after its padding");
        bits = (bits << 6 | (unsigned)(digit - alphabet)) & 0xFFFF;
        if ((count += 6) < 8) continue;
        count -= 8;
        strbuf_char(&out, (char)(bits >> count));
    }
    if (count == 6 || (padding && (count == 0 || padding < count / 2)))
        return error_set(k->err, SILT_INVALID, NULL, "base64 ends in the middle of a byte");
    return give_text(k, strbuf_str(&out));
}

static silt_status url_encode(kernel_call *k) {
    str text = k->args[0].bytes;
    strbuf out = {.mem = k->mem};
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (kernel_digit_value(c) < 36 || (c && strchr(".-*_ ", c)))
            strbuf_char(&out, (char)(c == ' ' ? '+' : c));
        else strbuf_format(&out, "%%%02X", (unsigned char)c);
    }
    return give_text(k, strbuf_str(&out));
}

static silt_status url_decode(kernel_call *k) {
    str text = k->args[0].bytes, byte;
    strbuf out = {.mem = k->mem};
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] != '%') {
            strbuf_char(&out, (char)(text.ptr[i] == '+' ? ' ' : text.ptr[i]));
            continue;
        }
        if (i + 2 >= text.len || !spark_unhex(k->mem, str_slice(text, i + 1, i + 3), &byte))
            return error_set(k->err, SILT_INVALID, NULL,
                             "a URL has a %% without two hexadecimal digits");
        strbuf_add(&out, byte);
        i += 2;
    }
    if (str_is_utf8(strbuf_str(&out))) return give_text(k, strbuf_str(&out));
    return error_set(k->err, SILT_UNSUPPORTED, NULL, "url_decode gives what is not UTF-8");
}

static silt_status checksum(kernel_call *k) {
    str bytes = k->args[0].bytes;
    return give_long(k, (int64_t)crc32_z(0, (const Bytef *)bytes.ptr, bytes.len));
}

/* DuckDB has the one of 256 bits. */
static silt_status sha2(kernel_call *k) {
    int64_t bits = k->args[1].integer;
    if (bits != 224 && bits != 384 && bits != 512) return give_null(k);
    TRY(crypto_load(k->err));
    str digest =
        crypto_digest(k->mem, str_format(k->mem, "SHA%d", (int)bits).ptr, k->args[0].bytes);
    if (digest.len) return give_text(k, crypto_hex(k->mem, digest));
    return error_set(k->err, SILT_ERROR, NULL, "OpenSSL could not work out a hash");
}

const spark_kernel encoding_kernels[] = {{"unhex", "s", KERNEL_BYTES, unhex},
                                         {"unbase64", "s", KERNEL_BYTES, unbase64},
                                         {"url_encode", "s", KERNEL_TEXT, url_encode},
                                         {"url_decode", "s", KERNEL_TEXT, url_decode},
                                         {"crc32", "s", KERNEL_LONG, checksum},
                                         {"sha2", "sl", KERNEL_TEXT, sha2},
                                         {0}};
