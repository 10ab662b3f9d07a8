module_libraries = \
	modules/c/etl.h \
	modules/javascript/etl.cjs \
	modules/php/etl.php \
	modules/python/etl.py \
	modules/shell/etl.sh

# `init` writes those whose folder is named for the language, and the common ones.
module_starters = \
	modules/starters/c/topology.yaml \
	modules/starters/c/measure.c \
	modules/starters/javascript/topology.yaml \
	modules/starters/javascript/measure.mjs \
	modules/starters/php/topology.yaml \
	modules/starters/php/measure.php \
	modules/starters/python/topology.yaml \
	modules/starters/python/measure.py \
	modules/starters/shell/topology.yaml \
	modules/starters/shell/measure.sh \
	modules/starters/common/words.jsonl

nobase_dist_pkgdata_DATA = modules/README.md $(module_libraries) \
	modules/javascript/fallback/etlctl.js \
	modules/javascript/package.json \
	modules/python/fallback/etl.py \
	modules/python/pyproject.toml
dist_noinst_DATA = modules/embed.sh $(module_starters)

nodist_etlctl_SOURCES = starter_files.c
CLEANFILES += starter_files.c
starter_files.c: modules/embed.sh modules/local.mk $(module_starters) $(module_libraries)
	$(AM_V_GEN)$(SHELL) $(srcdir)/modules/embed.sh $(srcdir) $(module_starters) \
		$(module_libraries) >$@.new && mv $@.new $@
