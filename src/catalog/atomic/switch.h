/* switch.h: making a schema of the warehouse atomic or ordinary, and deleting its dropped tables.
 * Each takes several steps, and running it again finishes one that was cut short. */
#pragma once

#include "catalog/atomic/schema.h"
#include "txn/txn.h"

typedef struct {
    atomic_schema *schema; /* pinned */
    catalog *warehouse;
    log_cache *logs;
    txn_options options;   /* for the tables' own commits; it also names the user */
    const char *operation; /* for the histories */
    /* Called before tables' folders are deleted. */
    silt_status (*before_delete)(void *context, const str *locations, size_t count,
                                 silt_error *err);
    void *context;
    arena *mem;
} atomic_job;

/* The schema must not exist yet. SILT_EXISTS if it does. */
MUST_CHECK silt_status atomic_create(const atomic_job *job, silt_error *err);
MUST_CHECK silt_status atomic_switch_on(const atomic_job *job, silt_error *err);
MUST_CHECK silt_status atomic_switch_off(const atomic_job *job, silt_error *err);
/* Drops all its tables and definitions in one step, and leaves an ordinary schema with no log.
 * Without `cascade` the caller has seen that there are none, and any newer entry is a conflict. */
MUST_CHECK silt_status atomic_empty(const atomic_job *job, bool cascade, silt_error *err);

/* The tables that were dropped by that time. */
atomic_entry atomic_expired(const atomic_job *job, int64_t cutoff_ms);
/* Publishes what killed writers did not, and deletes those tables. */
MUST_CHECK silt_status atomic_tidy(const atomic_job *job, int64_t cutoff_ms, silt_error *err);
