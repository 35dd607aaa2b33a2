/* Statements about the session: attachments, transactions, settings, secrets. */
#include "sql/parse/grammar.h"

static str type_option(const sql_arguments *options) {
    const sql_argument *type = sql_argument_find(options, "type");
    return type ? type->value : STR_NULL;
}

silt_status parse_attach(parser *p, sql_statement *s) {
    sql_attach *attach = &s->attach;
    p->secret = true; /* a connection string may hold a password */
    attach->or_replace = parser_accept(p, "OR REPLACE");
    attach->if_not_exists = parser_accept(p, "IF NOT EXISTS");
    parser_accept(p, "DATABASE");
    attach->if_not_exists |= parser_accept(p, "IF NOT EXISTS");
    TRY(parser_string(p, &attach->path));
    if (parser_accept(p, "AS")) TRY(parser_name(p, &attach->alias));
    if (sql_token_is(p->token, "(")) TRY(parser_options(p, &attach->options));
    attach->type = type_option(&attach->options);
    return SILT_OK;
}

silt_status parse_detach(parser *p, sql_statement *s) {
    if (parser_peek(p).kind != TOKEN_END) parser_accept(p, "DATABASE");
    s->object.if_exists = parser_accept(p, "IF EXISTS");
    return parse_target(p, s);
}

silt_status parse_use(parser *p, sql_statement *s) {
    if (sql_token_is_name(parser_peek(p)))
        parser_accept_any(p, "CATALOG SCHEMA DATABASE NAMESPACE");
    return parse_target(p, s);
}

silt_status parse_end(parser *p, sql_statement *s) {
    (void)s;
    parser_accept_any(p, "TRANSACTION WORK");
    return SILT_OK;
}

silt_status parse_begin(parser *p, sql_statement *s) {
    TRY(parse_end(p, s));
    s->read_only = parser_accept(p, "READ ONLY");
    if (!s->read_only) parser_accept(p, "READ WRITE");
    return SILT_OK;
}

/* False for the forms that are DuckDB's alone: SET VARIABLE x, SET TIME ZONE 'x', SET SCHEMA 'x'.
 */
static bool take_setting_name(parser *p, sql_argument *setting) {
    p->secret = true; /* s3_secret_access_key and its kin */
    if (sql_token_is_name(parser_peek(p))) parser_accept_any(p, "SESSION GLOBAL LOCAL");
    return parser_key(p, &setting->name) == SILT_OK &&
           (p->token.kind == TOKEN_END || sql_token_in(p->token, "= TO"));
}

silt_status parse_set(parser *p, sql_statement *s) {
    sql_argument *setting = &s->set.setting;
    if (!take_setting_name(p, setting) || !parser_accept_any(p, "= TO")) {
        s->kind = SQL_OTHER;
        return SILT_OK;
    }
    if (parser_accept(p, "DEFAULT")) return SILT_OK;
    TRY(parser_span(p, "", &setting->expression));
    sql_constant(p->mem, setting->expression, &setting->value);
    return SILT_OK;
}

silt_status parse_reset(parser *p, sql_statement *s) {
    if (!take_setting_name(p, &s->set.setting)) s->kind = SQL_OTHER;
    return SILT_OK;
}

silt_status parse_prepare(parser *p, sql_statement *s) {
    TRY(parser_name(p, &s->prepared.name));
    TRY(parser_expect(p, "AS"));
    return parser_span(p, "", &s->prepared.body);
}

silt_status parse_execute(parser *p, sql_statement *s) {
    TRY(parser_name(p, &s->prepared.name));
    return sql_token_is(p->token, "(") ? parser_arguments(p, &s->prepared.arguments) : SILT_OK;
}

silt_status parse_deallocate(parser *p, sql_statement *s) {
    if (parser_peek(p).kind != TOKEN_END) parser_accept(p, "PREPARE");
    return parser_accept(p, "ALL") ? SILT_OK : parser_name(p, &s->prepared.name);
}

silt_status parse_load(parser *p, sql_statement *s) {
    str name = sql_token_value(p->mem, p->token);
    /* FORCE INSTALL httpfs remains the way to fetch it by hand, for the web. */
    bool is_forced = str_has_prefix_nocase(str_trim(s->text), STR("FORCE"));
    if (!sql_word_in(name, "delta unity_catalog uc_catalog azure aws") &&
        (is_forced || !str_is_nocase(name, "httpfs")))
        s->kind = SQL_OTHER;
    while (p->token.kind != TOKEN_END) parser_advance(p);
    return SILT_OK;
}

static bool names_delta_kernel(parser p) {
    for (; p.token.kind != TOKEN_END; parser_advance(&p))
        if (p.token.kind == TOKEN_STRING &&
            str_is_nocase(sql_token_value(p.mem, p.token), "DeltaKernel"))
            return true;
    return false;
}

silt_status parse_call(parser *p, sql_statement *s) {
    if (parser_accept(p, "DELTA_SET_TRANSACTION_VERSION")) s->kind = SQL_SET_TRANSACTION_VERSION;
    else if (parser_accept(p, "ENABLE_LOGGING") && names_delta_kernel(*p))
        s->kind = SQL_ENABLE_LOGGING;
    return s->kind == SQL_OTHER ? SILT_OK : parser_arguments(p, &s->arguments);
}

/* From just after the word SECRET; the caller has read what came before it. */
silt_status parse_secret(parser *p, sql_statement *s) {
    sql_secret *secret = &s->secret;
    p->secret = true;
    secret->if_not_exists = parser_accept(p, "IF NOT EXISTS");
    secret->if_exists = parser_accept(p, "IF EXISTS");
    if (s->kind == SQL_DROP_SECRET || parser_at_plain_name(p)) TRY(parser_name(p, &secret->name));
    str storage = STR_NULL;
    if (parser_accept_any(p, "IN FROM")) TRY(parser_name(p, &storage));
    if (s->kind == SQL_DROP_SECRET) return SILT_OK;
    secret->persistent |= storage.ptr && !str_is_nocase(storage, "memory");
    TRY(parser_options(p, &secret->options));
    secret->type = type_option(&secret->options);
    return SILT_OK;
}
