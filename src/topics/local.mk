libetl_a_SOURCES += \
	src/topics/backend.h \
	src/topics/changes.c \
	src/topics/changes.h \
	src/topics/committer.c \
	src/topics/committer.h \
	src/topics/engine.c \
	src/topics/engine.h \
	src/topics/inspect.c \
	src/topics/inspect.h \
	src/topics/properties.h \
	src/topics/store.c \
	src/topics/store.h \
	src/topics/thread.c \
	src/topics/thread.h \
	src/topics/topic.h \
	src/topics/embedded/bell.c \
	src/topics/embedded/bell.h \
	src/topics/embedded/embedded.c \
	src/topics/embedded/reader.c \
	src/topics/embedded/reader.h \
	src/topics/embedded/retention.c \
	src/topics/embedded/retention.h \
	src/topics/embedded/segment.c \
	src/topics/embedded/segment.h \
	src/topics/embedded/writer.c \
	src/topics/embedded/writer.h
