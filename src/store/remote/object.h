/* object.h: a location in an object store, taken apart. The parts are borrowed from it. */
#pragma once

#include "store/credentials/credentials.h"

#define FABRIC_DOMAIN "fabric.microsoft.com"

typedef struct {
    str location;
    cloud_kind cloud;
    str scheme;
    str bucket; /* Azure's container */
    str key;    /* empty for the bucket itself */
    /* Of an Azure location that names its account: "acct" and "core.windows.net". */
    str account, domain;
} object_name;

/* SILT_UNSUPPORTED for a scheme that names no store we know. */
MUST_CHECK silt_status object_name_parse(str location, object_name *out, silt_error *err);
bool object_is_known_scheme(str scheme);
/* The same text for every scheme of one store, so that a scope of s3://b covers s3a://b. Takes any
 * prefix of a location. */
str object_canonical(arena *mem, str location);
/* Letters, digits and "-._" only: fit to be part of a host's name. */
bool object_is_plain_name(str text);

/* What the hosts of a region of AWS end in: "amazonaws.com" for most. */
const char *object_aws_domain(str region);
bool object_is_aws_host(str host);
