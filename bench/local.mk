BENCH_PROGS = bench/programs/echo bench/programs/lockstep bench/programs/prepared \
	bench/programs/topic bench/programs/unmetered
EXTRA_PROGRAMS = $(BENCH_PROGS)
CLEANFILES += $(BENCH_PROGS)
bench_programs_echo_SOURCES = bench/programs/echo.c
bench_programs_echo_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/modules/c
bench_programs_echo_LDADD =
bench_programs_lockstep_SOURCES = bench/programs/lockstep.c
bench_programs_lockstep_LDADD =
bench_programs_prepared_SOURCES = bench/programs/prepared.c
bench_programs_prepared_LDADD = $(LIBPQ_LIBS)
bench_programs_topic_SOURCES = bench/programs/topic.c
bench_programs_unmetered_SOURCES = bench/programs/no_meter.c src/adapters/main.c
# Naming the whole folder would run the target of that name.
EXTRA_DIST += bench/cases bench/peers $(srcdir)/bench/*.py $(srcdir)/bench/programs/*.py

# BENCH holds arguments for run.py, as in: make bench BENCH='--repeats 9 files'
bench: all $(BENCH_PROGS)
	python3 -B $(srcdir)/bench/run.py --build $(builddir) $(BENCH)

.PHONY: bench
