libetl_a_SOURCES += \
	src/config/append.c \
	src/config/document.c \
	src/config/document.h \
	src/config/expand.c \
	src/config/expand.h \
	src/config/graph.c \
	src/config/kind.h \
	src/config/option.c \
	src/config/option.h \
	src/config/outline.c \
	src/config/outline.h \
	src/config/place.c \
	src/config/problems.c \
	src/config/problems.h \
	src/config/schema.c \
	src/config/schema.h \
	src/config/schema_values.c \
	src/config/stage.c \
	src/config/stage.h \
	src/config/syntax.c \
	src/config/syntax.h \
	src/config/tests.c \
	src/config/tests.h \
	src/config/topology.c \
	src/config/topology.h \
	src/config/values.c
