/* xml.h: the small XML documents that object stores reply with, as a tree in an arena. */
#pragma once

#include "base/str.h"

typedef struct xml_node {
    str name;
    str text; /* what an element without children holds */
    struct xml_node *parent, *first, *last, *next;
} xml_node;

/* The root element. NULL if the text is not well-formed, has a DOCTYPE, or has far more elements
 * than any reply does. */
const xml_node *xml_parse(arena *mem, str text);
/* The first child of that name. Both accept NULL, and give NULL or absent if there is none. */
const xml_node *xml_child(const xml_node *node, const char *name);
str xml_text(const xml_node *node, const char *name);

void xml_quote(strbuf *out, str text);
