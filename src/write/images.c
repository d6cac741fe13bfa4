/*
 * images.c
 *	  A multiset of row images in memory, each with a reference to its row.
 *
 * All are added before the first is looked for, so the hash table is built once, at its final size.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "write/images.h"

/* Many equal rows make one long chain, which other rows should not walk to its end. */
#define MAX_STEPS 64

/* Entries are cut from blocks, since a header for each would take a third of the memory. */
#define BLOCK_BYTES 8192

typedef struct Entry
{
	struct Entry *next;
	int64 reference;
	uint32 hash;
	bytea image; /* of variable length */
} Entry;

struct ImageSet
{
	MemoryContext context;
	Size bytes;
	uint64 count;
	bool is_incomplete;
	char *free; /* in the latest block */
	Size free_bytes;
	Entry *unfiled;
	Entry **buckets; /* NULL while images may be added */
	uint64 mask;
};

ImageSet *
images_begin(void)
{
	MemoryContext context = GenerationContextCreate(CurrentMemoryContext, "incmodel row images",
													ALLOCSET_DEFAULT_SIZES);
	ImageSet *set = MemoryContextAllocZero(context, sizeof(ImageSet));

	set->context = context;
	return set;
}

uint32
images_hash(const bytea *image)
{
	return hash_bytes((const unsigned char *) image, (int) VARSIZE(image));
}

static Entry *
allocate(ImageSet *set, Size size)
{
	if (size > BLOCK_BYTES / 8)
		return MemoryContextAllocHuge(set->context, size);
	if (size > set->free_bytes)
	{
		set->free = MemoryContextAlloc(set->context, BLOCK_BYTES);
		set->free_bytes = BLOCK_BYTES;
	}
	set->free_bytes -= size;
	return (Entry *) (set->free + set->free_bytes);
}

bool
images_add(ImageSet *set, const bytea *image, int64 reference)
{
	Size size = MAXALIGN(offsetof(Entry, image) + VARSIZE(image));
	Entry *entry;

	if (set->buckets != NULL || set->bytes + size > get_hash_memory_limit())
	{
		set->is_incomplete = true;
		return false;
	}
	entry = allocate(set, size);
	entry->next = set->unfiled;
	entry->reference = reference;
	entry->hash = images_hash(image);
	memcpy((char *) entry + offsetof(Entry, image), image, VARSIZE(image));
	set->unfiled = entry;
	set->bytes += size + 2 * sizeof(Entry *);
	set->count++;
	return true;
}

static void
fill_buckets(ImageSet *set)
{
	set->mask = pg_nextpower2_64(set->count + 1) - 1;
	set->buckets = MemoryContextAllocExtended(set->context, sizeof(Entry *) * (set->mask + 1),
											  MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	while (set->unfiled != NULL)
	{
		Entry *entry = set->unfiled;

		set->unfiled = entry->next;
		entry->next = set->buckets[entry->hash & set->mask];
		set->buckets[entry->hash & set->mask] = entry;
	}
}

bool
images_take(ImageSet *set, const bytea *image)
{
	uint32 hash = images_hash(image);
	Entry **link;

	if (set->buckets == NULL)
		fill_buckets(set);
	link = &set->buckets[hash & set->mask];
	for (int steps = 0; *link != NULL && steps < MAX_STEPS; steps++, link = &(*link)->next)
	{
		Entry *entry = *link;

		if (entry->hash == hash && VARSIZE(&entry->image) == VARSIZE(image) &&
			memcmp(&entry->image, image, VARSIZE(image)) == 0)
		{
			*link = entry->next;
			return true;
		}
	}
	set->is_incomplete |= *link != NULL;
	return false;
}

bool
images_are_complete(const ImageSet *set)
{
	return !set->is_incomplete;
}

void
images_end(ImageSet *set, ImageCallback callback, void *state)
{
	if (set->buckets == NULL)
		fill_buckets(set);
	for (uint64 i = 0; i <= set->mask; i++)
		for (const Entry *entry = set->buckets[i]; entry != NULL; entry = entry->next)
		{
			CHECK_FOR_INTERRUPTS();
			callback(&entry->image, entry->reference, state);
		}
	MemoryContextDelete(set->context);
}
