#include "store/remote/xml.h"

#include "base/bounds.h"

#include <expat.h>

enum { MOST_ELEMENTS = 1 << 20 }; /* a full page from Azure has about a tenth of that */

typedef struct {
    arena *mem;
    XML_Parser parser;
    xml_node *open;
    strbuf text;
    size_t elements;
} reader;

static void on_start(void *context, const char *name, const char **attributes) {
    (void)attributes;
    reader *r = context;
    if (++r->elements > MOST_ELEMENTS) XML_StopParser(r->parser, XML_FALSE);
    xml_node *node = NEW(r->mem, xml_node);
    *node = (xml_node){.name = str_copy(r->mem, str_from(name)), .parent = r->open};
    if (r->open->last) r->open->last->next = node;
    else r->open->first = node;
    r->open->last = node;
    r->open = node;
    r->text.len = 0;
}

static void on_text(void *context, const char *text, int length) {
    reader *r = context;
    strbuf_add(&r->text, (str){text, (size_t)length});
}

static void on_end(void *context, const char *name) {
    (void)name;
    reader *r = context;
    if (!r->open->first)
        r->open->text = r->text.len ? str_copy(r->mem, (str){r->text.ptr, r->text.len}) : STR("");
    r->open = r->open->parent;
}

/* Entities could make a small reply expand without bound. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset) {
    (void)name, (void)system, (void)public, (void)has_subset;
    XML_StopParser(((reader *)context)->parser, XML_FALSE);
}

const xml_node *xml_parse(arena *mem, str text) {
    if (!text.len || text.len > LIMIT_HTTP_REPLY_BYTES) return NULL;
    xml_node *document = NEW(mem, xml_node);
    reader r = {.mem = mem, .parser = XML_ParserCreate(NULL), .open = document, .text.mem = mem};
    if (!r.parser) return NULL;
    XML_SetUserData(r.parser, &r);
    XML_SetElementHandler(r.parser, on_start, on_end);
    XML_SetCharacterDataHandler(r.parser, on_text);
    XML_SetStartDoctypeDeclHandler(r.parser, on_doctype);
    bool parsed = XML_Parse(r.parser, text.ptr, (int)text.len, XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(r.parser);
    return parsed ? document->first : NULL;
}

const xml_node *xml_child(const xml_node *node, const char *name) {
    for (node = node ? node->first : NULL; node; node = node->next)
        if (str_is(node->name, name)) return node;
    return NULL;
}

str xml_text(const xml_node *node, const char *name) {
    node = xml_child(node, name);
    return node ? node->text : STR_NULL;
}

void xml_quote(strbuf *out, str text) {
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (c < ' ' || strchr("<>&\"'", c)) strbuf_format(out, "&#%d;", c);
        else strbuf_char(out, (char)c);
    }
}
