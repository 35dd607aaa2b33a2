/* names.h: what the session has names for, as the shell's own commands and the Tab key need it.
 *
 * Ownership: a list owns its words; the caller frees it. */
#pragma once

#include "cli/memory.h"
#include "silt.h"

typedef struct {
    char **items;
    size_t count;
} word_list;

void words_add(word_list *words, const char *text, size_t len);
void words_free(word_list *words);

/* Adds the values of a query in DuckDB's dialect, row after row; NULL gives an empty word. */
silt_status names_query(silt_session *session, const char *sql, word_list *out, silt_error *error);
/* Adds `name` as it must be typed in the session's dialect. */
void names_spell(silt_session *session, buffer *out, const char *name);

/* .tables and .schema. `pattern` is as for ILIKE, or NULL for all. The first gives a query. */
silt_status names_list_tables(silt_session *session, const char *pattern, buffer *sql,
                              silt_error *error);
silt_status names_definitions(silt_session *session, const char *pattern, word_list *out,
                              silt_error *error);
