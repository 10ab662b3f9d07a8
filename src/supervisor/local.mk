libetl_a_SOURCES += \
	src/supervisor/control.c \
	src/supervisor/control.h \
	src/supervisor/gauge.c \
	src/supervisor/gauge.h \
	src/supervisor/host_name.c \
	src/supervisor/host_name.h \
	src/supervisor/journal.c \
	src/supervisor/journal.h \
	src/supervisor/journal_file.c \
	src/supervisor/journal_file.h \
	src/supervisor/journal_read.c \
	src/supervisor/journal_read.h \
	src/supervisor/member.c \
	src/supervisor/member.h \
	src/supervisor/migration.c \
	src/supervisor/migration.h \
	src/supervisor/peer.c \
	src/supervisor/peer.h \
	src/supervisor/repairer.c \
	src/supervisor/repairer.h \
	src/supervisor/report.c \
	src/supervisor/report.h \
	src/supervisor/state_dir.c \
	src/supervisor/state_dir.h \
	src/supervisor/supervisor.c \
	src/supervisor/supervisor.h
