/*
 * invocation.c
 *	  One call of a routine, however many models and processes it involves.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "base/invocation.h"

char *
invocation_id(Invocation invocation)
{
	int64 key[] = {invocation.started_at, invocation.pid};
	uint64 high = hash_bytes_extended((unsigned char *) key, sizeof(key), 1);
	uint64 low = hash_bytes_extended((unsigned char *) key, sizeof(key), 2);

	return psprintf("%08x-%04x-4%03x-%04x-%04x%08x", (uint32) (high >> 32), (uint16) (high >> 16),
					(uint16) high & 0xFFF, 0x8000 | (uint16) (low >> 50), (uint16) (low >> 32),
					(uint32) low);
}
