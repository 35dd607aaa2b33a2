#include "store/remote/crypto.h"

#include "base/platform.h"
#include "store/remote/library.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#define FUNCTIONS(X)                                                                               \
    X(EVP_Q_digest)                                                                                \
    X(EVP_Q_mac)                                                                                   \
    X(EVP_EncodeBlock)                                                                             \
    X(EVP_DecodeBlock)                                                                             \
    X(BIO_new_mem_buf)                                                                             \
    X(BIO_free)                                                                                    \
    X(PEM_read_bio_PrivateKey)                                                                     \
    X(EVP_PKEY_free)                                                                               \
    X(EVP_MD_CTX_new)                                                                              \
    X(EVP_MD_CTX_free)                                                                             \
    X(EVP_DigestSignInit_ex)                                                                       \
    X(EVP_DigestSign)

static struct { FUNCTIONS(LIBRARY_SLOT) } ssl;

silt_status crypto_load(silt_error *err) {
    static const char *const names[] = {FUNCTIONS(LIBRARY_NAME) NULL};
    static library lib = {PLATFORM_LIBRARY("libcrypto", OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)), names,
                          &ssl, NULL, false};
    return library_load(&lib, err);
}

static const unsigned char *bytes_of(str s) {
    return (const unsigned char *)(s.ptr ? s.ptr : "");
}

str crypto_digest(arena *mem, const char *name, str data) {
    unsigned char *out = arena_alloc(mem, EVP_MAX_MD_SIZE);
    size_t size = 0;
    if (!ssl.EVP_Q_digest(NULL, name, NULL, bytes_of(data), data.len, out, &size)) size = 0;
    return (str){(const char *)out, size};
}

str crypto_hmac_sha256(arena *mem, str key, str data) {
    unsigned char *out = arena_alloc(mem, EVP_MAX_MD_SIZE);
    size_t size = 0;
    if (!ssl.EVP_Q_mac(NULL, "HMAC", NULL, "SHA256", NULL, bytes_of(key), key.len, bytes_of(data),
                       data.len, out, EVP_MAX_MD_SIZE, &size))
        size = 0;
    return (str){(const char *)out, size};
}

str crypto_sign_rsa(arena *mem, str pem, str data) {
    char no_passphrase[] = ""; /* without one, OpenSSL would ask at the terminal */
    BIO *source = ssl.BIO_new_mem_buf(bytes_of(pem), (int)pem.len);
    EVP_PKEY *key = source ? ssl.PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase) : NULL;
    EVP_MD_CTX *signer = ssl.EVP_MD_CTX_new();
    size_t size = OPENSSL_RSA_MAX_MODULUS_BITS / 8;
    unsigned char *out = arena_alloc(mem, size);
    bool done = key && signer &&
                ssl.EVP_DigestSignInit_ex(signer, NULL, "SHA256", NULL, NULL, key, NULL) == 1 &&
                ssl.EVP_DigestSign(signer, out, &size, bytes_of(data), data.len) == 1;
    ssl.EVP_MD_CTX_free(signer);
    ssl.EVP_PKEY_free(key);
    ssl.BIO_free(source);
    return done ? (str){(const char *)out, size} : STR_NULL;
}

str crypto_hex(arena *mem, str bytes) {
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < bytes.len; i++) strbuf_format(&out, "%02x", (unsigned char)bytes.ptr[i]);
    return strbuf_str(&out);
}

str crypto_base64(arena *mem, str bytes) {
    unsigned char *out = arena_alloc(mem, (bytes.len + 2) / 3 * 4 + 1);
    int size = ssl.EVP_EncodeBlock(out, bytes_of(bytes), (int)bytes.len);
    return (str){(const char *)out, (size_t)size};
}

str crypto_from_base64(arena *mem, str text) {
    unsigned char *out = arena_alloc(mem, text.len + 1);
    int size = ssl.EVP_DecodeBlock(out, bytes_of(text), (int)text.len);
    size -= str_has_suffix(text, STR("=")) + str_has_suffix(text, STR("==")); /* counted as data */
    return size < 0 ? STR_NULL : (str){(const char *)out, (size_t)size};
}
