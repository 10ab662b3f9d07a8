libetl_a_SOURCES += \
	src/base/backoff.c \
	src/base/backoff.h \
	src/base/buf.c \
	src/base/buf.h \
	src/base/clock.c \
	src/base/clock.h \
	src/base/error.c \
	src/base/error.h \
	src/base/file.c \
	src/base/file.h \
	src/base/log.c \
	src/base/log.h \
	src/base/map.c \
	src/base/map.h \
	src/base/mem.c \
	src/base/mem.h \
	src/base/pack.h \
	src/base/random.c \
	src/base/random.h \
	src/base/spec.h \
	src/base/text.c \
	src/base/text.h \
	src/base/units.c \
	src/base/units.h
