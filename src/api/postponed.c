/* What waited for a transaction to commit; see session/postponed.h. */
#include "command/table/postponed.h"

#include "api/handles.h"

static silt_status catch_up(silt_session *handle, const postponed_change *change, silt_error *err) {
    command c;
    TRY(api_begin(handle, &c, err));
    return api_finish(handle, &c, command_catch_up(&c, change, err), NULL, err);
}

silt_status api_catch_up(silt_session *handle, silt_error *err) {
    size_t count;
    (void)postponed_all(handle->session, &count);
    if (count == 0 || session_in_transaction(handle->session)) return SILT_OK;
    arena *mem = arena_new();
    const postponed_change *changes = postponed_take(handle->session, mem, &count);
    silt_status status = SILT_OK;
    size_t done = 0;
    while (done < count && (status = catch_up(handle, &changes[done], err)) == SILT_OK) done++;
    if (status != SILT_OK) {
        strbuf left = {.mem = mem};
        for (size_t i = done; i < count; i++)
            strbuf_format(&left, "%s%s \"%s\"", i > done ? ", " : "",
                          changes[i].json.ptr ? "store" : "drop", changes[i].name.ptr);
        status = error_set(err, SILT_PARTIAL_COMMIT, "Mend the cause, and repeat only those.",
                           "the transaction was committed, but then failed to %s. Cause: %s",
                           strbuf_str(&left).ptr, err->message);
    }
    arena_free(mem);
    return status;
}
