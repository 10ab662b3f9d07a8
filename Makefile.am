AM_CPPFLAGS = -I$(srcdir)/src -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	$(KAFKA_CFLAGS) $(YAML_CFLAGS) $(JANSSON_CFLAGS) $(SQLITE_CFLAGS) $(XXHASH_CFLAGS) \
	$(LZ4_CFLAGS) $(ZLIB_CFLAGS) $(GMP_CFLAGS) $(PCRE2_CFLAGS) $(MD_CFLAGS) $(LIBPQ_CFLAGS) \
	$(EXPAT_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -fstack-protector-strong $(EXTRA_CFLAGS)
LDADD = libetl.a $(KAFKA_LIBS) $(YAML_LIBS) $(JANSSON_LIBS) $(SQLITE_LIBS) $(XXHASH_LIBS) \
	$(EV_LIBS) $(LZ4_LIBS) $(ZLIB_LIBS) $(CSV_LIBS) $(GMP_LIBS) $(PCRE2_LIBS) $(MD_LIBS) -lm

ARFLAGS = cr

# With $$files and $$table set, writes the C of a list of `struct asset` that holds those files.
EMBED = (cd $(srcdir) && \
	echo '\#include "base/asset.h"' && echo "const struct asset $$table[] = {" && \
	for file in $$files; do \
		size=$$(wc -c <$$file) && bytes=$$(od -An -v -tu1 $$file) || exit; \
		echo "{\"$$(basename $$file)\", $$size, (const unsigned char[]){"; \
		echo "$$bytes }}," | sed 's/[0-9][0-9]*/&,/g'; \
	done && echo '{0}};') >$@.new && mv $@.new $@

bin_PROGRAMS = etlctl
pkglibexec_PROGRAMS = etl-adapter
etlctl_SOURCES = src/cli/main.c
etlctl_LDADD = $(LDADD) $(EXPAT_LIBS)
etl_adapter_SOURCES = src/adapters/main.c
check_PROGRAMS =
CLEANFILES =
noinst_LIBRARIES = libetl.a
libetl_a_SOURCES =
# A folder is taken from the build tree too, so none is named that has objects there.
EXTRA_DIST = .ci .clang-format .clang-tidy .gitignore docs eslint.config.js examples pyproject.toml \
	scripts $(srcdir)/tests/chaos/*.py tests/e2e tests/faults tests/fuzz/words.dict \
	tests/fuzz/ignored.txt tests/fuzz/seeds tests/install topologies
EXTRA_DIST += CONTRIBUTING.md LICENSE

include src/base/local.mk
include src/protocol/local.mk
include src/config/local.mk
include src/sql/local.mk
include src/topics/local.mk
include src/topics/kafka/local.mk
include src/operators/local.mk
include src/adapters/local.mk
include src/flow/local.mk
include src/supervisor/local.mk
include src/dashboard/local.mk
include src/cli/local.mk
include modules/local.mk
include completions/local.mk
include install.mk
include man/local.mk
include packaging/local.mk
include bench/local.mk
include tests/chaos/local.mk
include tests/contract/local.mk
include tests/faults/local.mk
include tests/unit/local.mk
include tests/fuzz/local.mk

# The tests that need no broker and install nothing. scripts/test runs them all.
check-local: $(check_PROGRAMS)
	tests/unit/run
	CK_RUN_CASE=embedded tests/contract/run

test-programs: $(check_PROGRAMS)

# How clang-tidy and clangd are to read the sources.
compile_flags.txt: Makefile layout.h
	$(AM_V_GEN)printf '%s\n' $(DEFS) -I. $(AM_CPPFLAGS) -I$(srcdir)/modules/c $(CHECK_CFLAGS) \
		$(AM_CFLAGS) >$@
CLEANFILES += compile_flags.txt

# Kettle's format masks, beside Java's own.
check-masks:
	$(srcdir)/scripts/test tests/e2e/check_masks.py

.PHONY: check-masks

# A hundred ad-hoc queries come and go under load, on both engines.
check-churn:
	$(srcdir)/scripts/test tests/e2e/check_churn.py

# ETL_TEST_KETTLE names a folder of .ktr files.
check-kettle:
	$(srcdir)/scripts/test tests/e2e/check_kettle.py

# TPC-H and TPC-DS go to each language and back, and must give PostgreSQL's answers.
check-tpc:
	$(srcdir)/scripts/test tests/e2e/check_tpc.py

# Pig scripts, written and generated, run on Apache Pig.
check-pig:
	$(srcdir)/scripts/test tests/e2e/check_pig.py tests/e2e/check_pig_tpc.py

# Ten flows in mixed languages, with their parts on each engine in turn; and as topologies.
check-hybrid:
	$(srcdir)/scripts/test tests/e2e/check_hybrid.py tests/e2e/check_topology.py

.PHONY: check-hybrid check-pig check-kettle check-churn check-tpc test-programs
