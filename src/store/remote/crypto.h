/* crypto.h: the digests, signatures and encodings that clouds ask for, from OpenSSL's libcrypto.
 * Results are bytes in the arena passed in. */
#pragma once

#include "base/str.h"

/* Must have succeeded before anything else here is called. */
MUST_CHECK silt_status crypto_load(silt_error *err);

/* `name` is OpenSSL's: "SHA256" or "MD5". Empty if the system's policy forbids the digest. */
str crypto_digest(arena *mem, const char *name, str data);
str crypto_hmac_sha256(arena *mem, str key, str data);
/* RSASSA-PKCS1-v1_5 over SHA-256. Absent if `pem` is not an unencrypted private key. */
str crypto_sign_rsa(arena *mem, str pem, str data);

str crypto_hex(arena *mem, str bytes);
/* Both are for short values, such as keys and digests. Decoding gives absent for bad text. */
str crypto_base64(arena *mem, str bytes);
str crypto_from_base64(arena *mem, str text);
