/*
 * diagram.h
 *	  Drawing the graph of models and sources, in Mermaid's language.
 */
#ifndef INCMODEL_BUILD_DIAGRAM_H
#define INCMODEL_BUILD_DIAGRAM_H

/*
 * Of the models that the selector matches and the user may see, and what those read.  It needs SPI.
 */
extern char *diagram_draw(const char *selector);

#endif
