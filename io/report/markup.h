/* Text and bytes as HTML and SVG take them. */
#pragma once

#include <stddef.h>
#include <stdio.h>

/* Writes text so that it shows as it is, in an element or an attribute. What XML cannot hold becomes U+FFFD. */
void markup_text(FILE *out, const char *text);
void markup_span(FILE *out, const char *text, size_t bytes);

/* <tag>text</tag> */
void markup_element(FILE *out, const char *tag, const char *text);

/* A data: address that holds this GIF. */
void markup_gif(FILE *out, const unsigned char *bytes, size_t size);
