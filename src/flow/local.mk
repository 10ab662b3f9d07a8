flow_dictionaries = \
	src/flow/dictionary/kettle_read.json \
	src/flow/dictionary/kettle_write.json \
	src/flow/dictionary/pig_read.json \
	src/flow/dictionary/pig_write.json \
	src/flow/dictionary/postgres.json \
	src/flow/dictionary/sqlite.json
EXTRA_DIST += $(flow_dictionaries)

if SQL
libetl_a_SOURCES += \
	src/flow/dataset.c \
	src/flow/dictionary.c \
	src/flow/dictionary.h \
	src/flow/explain.c \
	src/flow/explain.h \
	src/flow/files/csv.c \
	src/flow/files/kettle.c \
	src/flow/files/kettle.h \
	src/flow/files/kettle_lines.c \
	src/flow/files/kettle_list.c \
	src/flow/files/kettle_read.c \
	src/flow/files/pig.c \
	src/flow/files/pig.h \
	src/flow/files/pig_nested.c \
	src/flow/files/pig_paths.c \
	src/flow/files/pig_text.c \
	src/flow/files/style.c \
	src/flow/files/style.h \
	src/flow/flow.c \
	src/flow/flow.h \
	src/flow/graph.c \
	src/flow/graph.h \
	src/flow/kettle_in/calculator.c \
	src/flow/kettle_in/concat.c \
	src/flow/kettle_in/condition.c \
	src/flow/kettle_in/fields.c \
	src/flow/kettle_in/files.c \
	src/flow/kettle_in/graph.c \
	src/flow/kettle_in/group.c \
	src/flow/kettle_in/hops.c \
	src/flow/kettle_in/joins.c \
	src/flow/kettle_in/kettle_in.h \
	src/flow/kettle_in/mapping.c \
	src/flow/kettle_in/masks.c \
	src/flow/kettle_in/numbering.c \
	src/flow/kettle_in/options.c \
	src/flow/kettle_in/order.c \
	src/flow/kettle_in/read.c \
	src/flow/kettle_in/reader.h \
	src/flow/kettle_in/regex.c \
	src/flow/kettle_in/routing.c \
	src/flow/kettle_in/rows.c \
	src/flow/kettle_in/rows.h \
	src/flow/kettle_in/select.c \
	src/flow/kettle_in/sorting.c \
	src/flow/kettle_in/sources.c \
	src/flow/kettle_in/steps.h \
	src/flow/kettle_in/strings.c \
	src/flow/kettle_in/tables.c \
	src/flow/kettle_in/types.c \
	src/flow/kettle_in/values.h \
	src/flow/kettle_in/variables.c \
	src/flow/kettle_out/language.c \
	src/flow/kettle_text/kettle_text.h \
	src/flow/kettle_text/options.c \
	src/flow/kettle_text/options.h \
	src/flow/kettle_text/read.c \
	src/flow/kettle_text/write.c \
	src/flow/language.c \
	src/flow/language.h \
	src/flow/phrase.c \
	src/flow/phrase.h \
	src/flow/pig_in/pig_in.h \
	src/flow/pig_in/read.c \
	src/flow/pig_out/language.c \
	src/flow/rewrite/conditions.c \
	src/flow/rewrite/correlation.h \
	src/flow/rewrite/correlation_pull.c \
	src/flow/rewrite/correlation_push.c \
	src/flow/rewrite/forward.c \
	src/flow/rewrite/hazards.c \
	src/flow/rewrite/inline.c \
	src/flow/rewrite/join_keys.c \
	src/flow/rewrite/joins.c \
	src/flow/rewrite/lower.c \
	src/flow/rewrite/order.c \
	src/flow/rewrite/passes.h \
	src/flow/rewrite/prune.c \
	src/flow/rewrite/reshape.c \
	src/flow/rewrite/reshape.h \
	src/flow/rewrite/rewrite.h \
	src/flow/rewrite/sets.c \
	src/flow/rewrite/settle.c \
	src/flow/rewrite/subqueries.c \
	src/flow/rewrite/summaries.c \
	src/flow/rewrite/terms.c \
	src/flow/rewrite/terms.h \
	src/flow/rewrite/windows.c \
	src/flow/signature.c \
	src/flow/signature.h \
	src/flow/sql_in/read.c \
	src/flow/sql_in/sql_in.h \
	src/flow/sql_in/traits.h \
	src/flow/sql_out/language.c \
	src/flow/sql_out/sql_out.h \
	src/flow/verify.c \
	src/flow/xlm/language.c \
	src/flow/xlm/read.c \
	src/flow/xlm/read_operator.c \
	src/flow/xlm/write.c \
	src/flow/xlm/xlm.h \
	src/flow/xml.c \
	src/flow/xml.h
nodist_libetl_a_SOURCES = dictionary_assets.c
endif

CLEANFILES += dictionary_assets.c
dictionary_assets.c: src/flow/local.mk $(flow_dictionaries)
	$(AM_V_GEN)table=dictionary_assets files='$(flow_dictionaries)'; $(EMBED)
