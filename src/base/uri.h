/* uri.h: locations and the URIs that name them.
 *
 * A *location* is the one spelling that silt uses inside: an absolute local path ("/data/t") or
 * "scheme://authority/key", never percent-encoded and with no trailing slash. A *URI* is encoded,
 * as the log and catalogs store paths. */
#pragma once

#include "base/str.h"

/* Percent-encodes all but letters, digits, "-._~" and the characters of `keep`. */
void uri_encode(strbuf *out, str text, const char *keep);
/* Decodes once. A "%" that starts no escape stays as it is. */
str uri_decode(arena *mem, str text);
/* "s3" for "s3://b/k", "file" for "file:/p"; absent for a path. */
str uri_scheme(str text);

/* What a user typed: a relative or absolute path, "~/...", a file: URL or a store's URL. */
MUST_CHECK silt_status location_parse(arena *mem, str text, str *out, silt_error *err);
/* A path from the log or a catalog, relative to `root` or absolute, decoded once. */
str location_resolve(arena *mem, str root, str uri);
str location_to_uri(arena *mem, str location); /* "file:///data/a%20b" */
str location_join(arena *mem, str location, str relative);
/* With its symbolic links followed, if it is local and exists. */
str location_real(arena *mem, str location);
bool location_is_local(str location);
str location_parent(str location);
str location_name(str location); /* the last segment */
/* Whether `location` is strictly below `root`, going by text alone. `relative` may be NULL. */
bool location_within(str root, str location, str *relative);
