"""A call into librdkafka that never returns. hang.c sees to that."""

import pytest
from harness import QUICK, wait_for
from kit import append, numbers


@pytest.fixture
def hanging(kafka):
    kafka.preload("hang")
    kafka.write_lines("in.txt", numbers(3))
    kafka.topology(
        QUICK,
        """
        kafka: {properties: {transaction.timeout.ms: 3000}}
        sources:
          feed: {file: in.txt, every: 100ms, settle: 0}
        """,
    )
    return kafka


@pytest.mark.parametrize("call", ["send_offsets_to_transaction", "commit_transaction"])
def test_hang_in_a_commit_restarts_the_stage(hanging, call):
    hanging.start()
    first = hanging.wait_stage("feed", out=3)["pid"]
    hanging.write(f"rd_kafka_{call}", "")
    append(hanging, "in.txt", "4\n5\n")
    hanging.wait_log("hung while committing a transaction")
    wait_for(lambda: hanging.stage("feed")["pid"] not in (first, None), "a new adapter")
    hanging.wait_stage("feed", out=5)
    hanging.stop()
    assert hanging.tail("feed") == numbers(5)


def test_hang_on_the_way_out_does_not_fail_the_run(hanging):
    hanging.write("rd_kafka_unsubscribe", "")
    assert "hung while leaving the consumer group" in hanging.etl("run").stderr


def test_hang_in_a_command_ends_it(hanging):
    hanging.run()
    hanging.write("rd_kafka_consume_stop", "")
    result = hanging.etl("tail", "feed", "--from-start", expect=1)
    assert "hung while stopping a fetch" in result.stderr
