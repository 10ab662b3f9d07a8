# Built without sanitizers, because modules load it too.
FAULTS_FILES = \
	tests/faults/ledger.c \
	tests/faults/ledger.h \
	tests/faults/preload.c \
	tests/faults/space.c \
	tests/faults/space.h
CLEANFILES += tests/faults/preload.so

tests/faults/preload.so: $(FAULTS_FILES)
	@$(MKDIR_P) tests/faults
	$(AM_V_CCLD)$(CC) -D_GNU_SOURCE $(AM_CFLAGS) $(CFLAGS) -fno-sanitize=all -fvisibility=hidden \
		-fPIC -shared -o $@ $(srcdir)/tests/faults/*.c -ldl

test-programs: tests/faults/preload.so

# A fault of each kind at every call of a small run. The other tests try a sample.
faults: all tests/faults/preload.so
	ETL_TEST_BUILD=$(abs_builddir) ETL_TEST_FAULTS=all /usr/bin/python3 -B -m pytest -s \
		$(srcdir)/tests/e2e/test_faults.py

.PHONY: faults
