/*
 * facts.c
 *	  What kind of relation a target is.
 */
#include "postgres.h"

#include "base/citus.h"
#include "base/sql.h"
#include "target/facts.h"
#include "target/partitions.h"

TargetFacts
target_facts(Oid target)
{
	TargetFacts facts = {0};

	if (!OidIsValid(target))
		return facts;
	facts.columns = sql_table_columns(target);
	facts.is_partitioned = partitions_divide(target);
	facts.range_column = partitions_range_column(target);
	facts.has_foreign_partitions = facts.is_partitioned && partitions_foreign(target) != NIL;
	facts.is_in_citus = citus_manages(target);
	facts.distribution_column = citus_distribution_column(target);
	return facts;
}
