check_PROGRAMS += tests/contract/run
tests_contract_run_CPPFLAGS = $(AM_CPPFLAGS) $(CHECK_CFLAGS)
tests_contract_run_LDADD = $(LDADD) $(CHECK_LIBS)
tests_contract_run_SOURCES = \
	tests/contract/cluster.c \
	tests/contract/commits.c \
	tests/contract/files.c \
	tests/contract/harness.c \
	tests/contract/harness.h \
	tests/contract/hosts.c \
	tests/contract/inspection.c \
	tests/contract/mail.c \
	tests/contract/main.c \
	tests/contract/outsider.c \
	tests/contract/outsider.h \
	tests/contract/reading.c \
	tests/contract/relay.c \
	tests/contract/relay.h \
	tests/contract/state.c
