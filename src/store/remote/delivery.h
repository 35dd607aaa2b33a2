/* delivery.h: getting one call to its bucket. Where an S3 bucket is, and how its endpoint wants it
 * named, may show only in a refusal: the call is then sent again, and the answer is remembered.
 *
 * Ownership: a delivery ends with the arena that it was made in. Threads may share it. */
#pragma once

#include "store/remote/dialect.h"

typedef struct delivery delivery;

delivery *delivery_new(arena *mem, http_client *http);

/* As http_send, but a `reply` that comes in doubt stays so. */
MUST_CHECK silt_status delivery_send(delivery *d, const object_call *call, credential key,
                                     arena *mem, http_reply *reply, silt_error *err);
