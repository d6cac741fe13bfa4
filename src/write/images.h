/*
 * images.h
 *	  A multiset of row images in memory, each with a reference to its row.
 */
#ifndef INCMODEL_WRITE_IMAGES_H
#define INCMODEL_WRITE_IMAGES_H

typedef struct ImageSet ImageSet;

extern ImageSet *images_begin(void);

/*
 * False, and nothing is added, once a hash table's memory is used up or something has been looked
 * for.
 */
extern bool images_add(ImageSet *set, const bytea *image, int64 reference);

/* Removes one equal image.  It may overlook one, which is then among those left. */
extern bool images_take(ImageSet *set, const bytea *image);

/* Has it refused no image so far, and overlooked none? */
extern bool images_are_complete(const ImageSet *set);

/* Reports the images that are left, and frees the set. */
typedef void (*ImageCallback)(const bytea *image, int64 reference, void *state);
extern void images_end(ImageSet *set, ImageCallback callback, void *state);

extern uint32 images_hash(const bytea *image);

#endif
