/* For LD_PRELOAD: a function of librdkafka never returns, once, if a file has its name.
 * It does its work first, which is the harder case. */
#include <dlfcn.h>
#include <librdkafka/rdkafka.h>
#include <unistd.h>

static void hang_if_asked(const char *name)
{
    if (unlink(name) == 0)
        for (;;)
            pause();
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists come in their own. */
#define WRAP(type, name, parameters, arguments)                                                    \
    type name parameters                                                                           \
    {                                                                                              \
        type result = ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))arguments;                     \
        hang_if_asked(#name);                                                                      \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP(rd_kafka_error_t *, rd_kafka_send_offsets_to_transaction,
     (rd_kafka_t * rk, const rd_kafka_topic_partition_list_t *offsets,
      const rd_kafka_consumer_group_metadata_t *member, int wait),
     (rk, offsets, member, wait))
WRAP(rd_kafka_error_t *, rd_kafka_commit_transaction, (rd_kafka_t * rk, int wait), (rk, wait))
WRAP(rd_kafka_resp_err_t, rd_kafka_unsubscribe, (rd_kafka_t * rk), (rk))
WRAP(int, rd_kafka_consume_stop, (rd_kafka_topic_t * topic, int32_t partition), (topic, partition))
