libetl_a_SOURCES += \
	src/cli/command.c \
	src/cli/command.h \
	src/cli/difference.c \
	src/cli/difference.h \
	src/cli/dlq.c \
	src/cli/init.c \
	src/cli/migrate.c \
	src/cli/output.c \
	src/cli/output.h \
	src/cli/run.c \
	src/cli/site.c \
	src/cli/site.h \
	src/cli/start.c \
	src/cli/starter.h \
	src/cli/status.c \
	src/cli/steer.c \
	src/cli/stop.c \
	src/cli/tail.c \
	src/cli/test.c \
	src/cli/trial.c \
	src/cli/trial.h \
	src/cli/try.c \
	src/cli/validate.c
