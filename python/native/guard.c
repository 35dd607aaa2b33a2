#include <Python.h> /* before any system header */

#include "python/native/guard.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

static atomic_int calls_under_way;
static bool forked_mid_call;
static unsigned long main_thread;
static _Atomic(silt_session *) watched;
static struct sigaction previous;

static void after_fork_in_child(void) {
    main_thread = PyThread_get_thread_ident();
    if (calls_under_way > 0) forked_mid_call = true;
}

/* Runs as the module is imported, and so with the GIL. */
void guard_init(void) {
    PyObject *threading = PyImport_ImportModule("threading");
    PyObject *thread = threading ? PyObject_CallMethod(threading, "main_thread", NULL) : NULL;
    PyObject *id = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
    if (id) main_thread = PyLong_AsUnsignedLong(id);
    else PyErr_Clear();
    Py_XDECREF(id);
    Py_XDECREF(thread);
    Py_XDECREF(threading);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

bool guard_forked_mid_call(void) {
    return forked_mid_call;
}

static void on_interrupt(int number, siginfo_t *info, void *context) {
    silt_session *session = watched;
    if (session) silt_interrupt(session);
    if (previous.sa_flags & SA_SIGINFO) previous.sa_sigaction(number, info, context);
    else previous.sa_handler(number);
}

bool guard_enter(silt_session *session) {
    calls_under_way++;
    if (!session || PyThread_get_thread_ident() != main_thread || watched) return false;
    sigaction(SIGINT, NULL, &previous);
    if (previous.sa_handler == SIG_IGN || previous.sa_handler == SIG_DFL) return false;
    watched = session;
    struct sigaction ours = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGINT, &ours, NULL);
    return true;
}

void guard_leave(bool watching) {
    if (watching) {
        sigaction(SIGINT, &previous, NULL);
        watched = NULL;
    }
    calls_under_way--;
}
