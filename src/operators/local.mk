libetl_a_SOURCES += \
	src/operators/consume.c \
	src/operators/cursor.c \
	src/operators/cursor.h \
	src/operators/deletes.c \
	src/operators/deletes.h \
	src/operators/feed.c \
	src/operators/feed.h \
	src/operators/file_reader.c \
	src/operators/file_reader.h \
	src/operators/file_sink.c \
	src/operators/file_sink.h \
	src/operators/file_source.c \
	src/operators/host.h \
	src/operators/intent.c \
	src/operators/intent.h \
	src/operators/key_filter.c \
	src/operators/key_filter.h \
	src/operators/listen.c \
	src/operators/operator.c \
	src/operators/operator.h \
	src/operators/postgres/sink.c \
	src/operators/postgres/source.c
