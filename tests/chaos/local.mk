check_PROGRAMS += tests/chaos/broken-adapter
tests_chaos_broken_adapter_SOURCES = src/adapters/main.c tests/chaos/broken.c
tests_chaos_broken_adapter_LDFLAGS = \
	-Wl,--wrap=engine_advance,--wrap=engine_commit,--wrap=engine_emit

# CHAOS holds arguments for run.py, as in: make chaos CHAOS='--engine embedded --seed 7'
chaos: all tests/chaos/broken-adapter tests/faults/preload.so
	python3 -B $(srcdir)/tests/chaos/run.py --build $(builddir) $(CHAOS)

.PHONY: chaos
