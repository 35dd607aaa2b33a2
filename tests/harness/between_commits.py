"""Runs code between the commits of one statement, from the C API's notice handler."""

import ctypes

from harness import BUILD

_COMMIT = 1  # silt_notice_kind
_HANDLER = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int))


def run_between_commits(sql, action):
    """Calls `action(n)` after the statement's nth commit, before it goes on. Returns how many
    commits it made, and its error's message or None."""
    library = ctypes.CDLL(str(BUILD / "libsilt.so"))
    session, result = ctypes.c_void_p(), ctypes.c_void_p()
    error = ctypes.create_string_buffer(4096)
    outcomes = []

    @_HANDLER
    def on_notice(_, kind):
        if kind[0] != _COMMIT:
            return
        outcomes.append(None)
        try:
            action(len(outcomes))
        except Exception as problem:
            outcomes[-1] = problem

    assert library.silt_open(b"warehouse", 0, ctypes.byref(session), error) == 0, error.value
    library.silt_on_notice(session, on_notice, None)
    status = library.silt_run(
        session, sql.encode(), None, ctypes.c_size_t(0), ctypes.byref(result), error
    )
    library.silt_result_free(result)
    library.silt_close(session)
    for problem in filter(None, outcomes):
        raise problem
    return len(outcomes), error.value.decode() if status else None
