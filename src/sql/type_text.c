#include "sql/type_text.h"

#include "sql/lexer.h"

bool sql_type_names_fields(str type) {
    for (sql_token token; (token = sql_next_token(&type)).kind != TOKEN_END;) {
        if (!sql_token_is(token, "STRUCT")) continue;
        str rest = type;
        sql_next_token(&rest); /* the bracket */
        sql_next_token(&rest); /* a name, or the start of a type */
        token = sql_next_token(&rest);
        if (token.kind == TOKEN_WORD && !sql_token_is(token, "WITH")) return true;
    }
    return false;
}

bool sql_type_is_plain(str type) {
    return sql_token_in(sql_next_token(&type),
                        "BOOLEAN TINYINT SMALLINT INTEGER BIGINT HUGEINT DECIMAL FLOAT DOUBLE "
                        "VARCHAR BLOB UUID DATE TIME TIMESTAMP INTERVAL");
}
