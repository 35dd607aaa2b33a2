/* upload.h: store_upload_open in an object store. Private to src/store. */
#pragma once

#include "store/remote/remote.h"

/* Parts go up in the background as far as the allowance of `owner` lets them: see ahead.h. */
MUST_CHECK silt_status upload_to_remote(remote *r, store *owner, str location,
                                        store_upload_kind kind, store_upload **out,
                                        silt_error *err);
