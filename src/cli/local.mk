libetl_a_SOURCES += \
	src/cli/command.c \
	src/cli/command.h \
	src/cli/dlq.c \
	src/cli/output.c \
	src/cli/output.h \
	src/cli/run.c \
	src/cli/site.c \
	src/cli/site.h \
	src/cli/start.c \
	src/cli/status.c \
	src/cli/steer.c \
	src/cli/stop.c \
	src/cli/tail.c \
	src/cli/validate.c
