/* What a failed connection means. librdkafka tells of one only in words, which this reads. */
#ifndef ETL_TOPICS_KAFKA_DIAGNOSIS_H
#define ETL_TOPICS_KAFKA_DIAGNOSIS_H

/* How much a failure tells, in ascending order. */
enum finding {
    FINDING_HANG_UP, /* the broker closed the connection, and its reason was not read */
    FINDING_ORDINARY,
    FINDING_REFUSAL, /* a broker was reached, and the same settings will fail again */
};

#define DIAGNOSIS_USUAL_ADVICE                                                                     \
    "check that it is running, and that kafka.brokers or --brokers is right"

struct diagnosis {
    const char *advice; /* the likely cause, and the fix */
    enum finding finding;
};

/* `version` is librdkafka's, as rd_kafka_version() gives it. */
struct diagnosis diagnose(const char *trouble, int version);

#endif
