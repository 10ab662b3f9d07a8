AM_CPPFLAGS = -I$(srcdir)/src -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	$(KAFKA_CFLAGS) $(YAML_CFLAGS) $(JANSSON_CFLAGS) $(SQLITE_CFLAGS) $(XXHASH_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -fstack-protector-strong $(EXTRA_CFLAGS)
LDADD = libetl.a $(KAFKA_LIBS) $(YAML_LIBS) $(JANSSON_LIBS) $(SQLITE_LIBS) $(XXHASH_LIBS) \
	$(EV_LIBS)

bin_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES = libetl.a
libetl_a_SOURCES =

include src/base/local.mk
include src/topics/local.mk
include src/topics/kafka/local.mk
include tests/contract/local.mk
