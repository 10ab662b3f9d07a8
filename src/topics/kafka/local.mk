libetl_a_SOURCES += \
	src/topics/kafka/census.c \
	src/topics/kafka/census.h \
	src/topics/kafka/changelog.c \
	src/topics/kafka/changelog.h \
	src/topics/kafka/client.c \
	src/topics/kafka/client.h \
	src/topics/kafka/cluster.c \
	src/topics/kafka/cluster.h \
	src/topics/kafka/fetcher.c \
	src/topics/kafka/fetcher.h \
	src/topics/kafka/kafka.c \
	src/topics/kafka/keeper.c \
	src/topics/kafka/keeper.h \
	src/topics/kafka/landing.c \
	src/topics/kafka/layout.c \
	src/topics/kafka/layout.h \
	src/topics/kafka/lease.c \
	src/topics/kafka/lease.h \
	src/topics/kafka/producer.c \
	src/topics/kafka/producer.h \
	src/topics/kafka/properties.c \
	src/topics/kafka/restore.c \
	src/topics/kafka/restore.h \
	src/topics/kafka/survey.c \
	src/topics/kafka/survey.h \
	src/topics/kafka/tenure.c \
	src/topics/kafka/tenure.h
