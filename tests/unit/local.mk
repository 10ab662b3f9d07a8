check_PROGRAMS += tests/unit/run
tests_unit_run_CPPFLAGS = $(AM_CPPFLAGS) $(CHECK_CFLAGS)
tests_unit_run_LDADD = $(LDADD) $(CHECK_LIBS)
tests_unit_run_SOURCES = \
	tests/unit/blame.c \
	tests/unit/codec.c \
	tests/unit/field.c \
	tests/unit/generate.c \
	tests/unit/json.c \
	tests/unit/main.c \
	tests/unit/measures.c \
	tests/unit/place.c \
	tests/unit/plans.c \
	tests/unit/programs.c \
	tests/unit/schedule.c \
	tests/unit/splitter.c \
	tests/unit/statements.c \
	tests/unit/store.c \
	tests/unit/unit.h \
	tests/unit/values.c
