# These link only in the build that scripts/fuzz makes.
FUZZERS = tests/fuzz/formats tests/fuzz/json tests/fuzz/kettle tests/fuzz/pig \
	tests/fuzz/protocols tests/fuzz/scripts tests/fuzz/sql tests/fuzz/topology tests/fuzz/values \
	tests/fuzz/xlm
EXTRA_PROGRAMS += $(FUZZERS)
CLEANFILES += $(FUZZERS)
tests_fuzz_formats_SOURCES = tests/fuzz/formats.c tests/fuzz/fuzz.h
tests_fuzz_json_SOURCES = tests/fuzz/json.c
tests_fuzz_kettle_SOURCES = tests/fuzz/kettle.c tests/fuzz/flows.h
tests_fuzz_pig_SOURCES = tests/fuzz/pig.c
tests_fuzz_protocols_SOURCES = tests/fuzz/protocols.c
tests_fuzz_scripts_SOURCES = tests/fuzz/scripts.c
tests_fuzz_sql_SOURCES = tests/fuzz/sql.c
tests_fuzz_topology_SOURCES = tests/fuzz/topology.c
tests_fuzz_values_SOURCES = tests/fuzz/values.c
tests_fuzz_xlm_SOURCES = tests/fuzz/xlm.c
FLOW_FUZZ_LIBS = $(LDADD) $(EXPAT_LIBS)
tests_fuzz_kettle_LDADD = $(FLOW_FUZZ_LIBS)
tests_fuzz_pig_LDADD = $(FLOW_FUZZ_LIBS)
tests_fuzz_scripts_LDADD = $(FLOW_FUZZ_LIBS)
tests_fuzz_xlm_LDADD = $(FLOW_FUZZ_LIBS)

fuzzers: $(FUZZERS)

# FUZZ holds arguments for scripts/fuzz, as in: make fuzz FUZZ='600 json'
fuzz:
	$(srcdir)/scripts/fuzz $(FUZZ)

.PHONY: fuzz fuzzers
