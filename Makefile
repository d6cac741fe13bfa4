EXTENSION = incmodel
MODULE_big = incmodel
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*/*.c src/*/*/*.c)))
DATA = $(wildcard sql/extension/*.sql)
PG_CPPFLAGS = -Isrc

# For "make installcheck", which tests a server that you run yourself.
REGRESS = $(basename $(notdir $(sort $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=incmodel --encoding=UTF8 --no-locale
ISOLATION = $(basename $(notdir $(sort $(wildcard test/specs/*.spec))))
ISOLATION_OPTS := $(REGRESS_OPTS) --inputdir=test

PG_CONFIG ?= pg_config

# These install what they need, PGXS included, so they must not depend on it.
TASKS = test sanitize fuzz demo bench bench-citus lint dist deb test-packages

ifneq (,$(filter-out $(TASKS),$(or $(MAKECMDGOALS),all)))
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs))
ifeq (,$(PGXS))
$(error $(PG_CONFIG) finds no PGXS: run scripts/install-packages server, or set PG_CONFIG)
endif
include $(PGXS)
$(OBJS): $(wildcard src/*/*.h src/*/*/*.h)
include client/client.mk
endif

# The scripts read PG_CONFIG, TESTS, DATA_FILE, ROWS and their other settings from the environment.
.PHONY: $(TASKS)
test:
	@scripts/install-packages server test
	@scripts/with-server scripts/run-tests
sanitize:
	@scripts/sanitize
fuzz:
	@scripts/fuzz
demo:
	@demo/run
bench:
	@scripts/with-server -f test/bench/server.conf perl test/bench/bench.pl
bench-citus:
	@scripts/with-server perl test/bench/citus.pl
lint:
	@scripts/lint
dist deb:
	@scripts/package $@ dist
test-packages:
	@scripts/test-packages
