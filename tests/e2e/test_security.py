"""TLS, SASL and ACLs, on a broker that demands them."""

import contextlib
import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, Project, wait_for
from outsider import Outsider
from secure_broker import PASSWORD, SecureBroker, reserve_port

pytestmark = pytest.mark.xdist_group("security")

FOREIGN = "theirs"
WRONG_PASSWORD = "not-the-password-0815"
# A stage tries for 10 s. The rest is for a busy machine.
PROMPTLY = 40


def documented_rights():
    """The rows of the table in docs/kafka.md: resource, pattern and operations."""
    text = (ROOT / "docs/kafka.md").read_text()
    rows = re.findall(r"^\| ([\w ]+) \| (prefixed|literal) .*? \| ([\w, ]+) \|", text, re.M)
    assert len(rows) == 4
    return [(kind, pattern, operations.split(", ")) for kind, pattern, operations in rows]


class Cluster:
    def __init__(self, broker, admin):
        self.broker, self.admin = broker, admin

    def grant(self, user, project, but=None, kinds=None):
        """Gives the rights that the documentation lists, `but` a (resource, operation)."""
        for kind, pattern, operations in documented_rights():
            name = f"{project.name}." if pattern == "prefixed" else FOREIGN
            words = [
                re.sub(r"(?<=[a-z])(?=[A-Z])", "_", operation).upper()
                for operation in operations
                if (kind, operation) != but
            ]
            resource = kind.upper().replace(" ", "_").removeprefix("CONSUMED_")
            if words and (kinds is None or kind in kinds):
                self.admin.ask("allow", user, resource, pattern.upper(), name, *words)

    def tls(self, authority="authority", certificate=None):
        properties = {"security.protocol": "ssl"}
        properties["ssl.ca.location"] = f"{self.broker.dir}/{authority}.pem"
        if certificate:
            properties["ssl.certificate.location"] = f"{self.broker.dir}/{certificate}.pem"
            properties["ssl.key.location"] = f"{self.broker.dir}/{certificate}.key"
        return properties

    def sasl(self, user="etl", password="${SECRET}", mechanism="PLAIN", protocol="sasl_ssl"):
        return self.tls() | {
            "security.protocol": protocol,
            "sasl.mechanism": mechanism,
            "sasl.username": user,
            "sasl.password": password,
        }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with contextlib.closing(
        SecureBroker(tmp_path_factory.mktemp("broker"), ["etl", "stranger"])
    ) as broker:
        broker.wait_until_started()
        with contextlib.closing(Outsider(broker.address("ADMIN"))) as admin:
            admin.create(FOREIGN)
            # This also has the broker set up its coordinator of transactions.
            admin.connect(transactional_id="outsider")
            admin.ask("begin")
            admin.send(FOREIGN, [("a", "one"), ("a", "again"), ("b", "two")])
            admin.ask("commit")
            yield Cluster(broker, admin)


def configure(project, address, properties, stages=f"sources: {{feed: {{consume: {FOREIGN}}}}}\n"):
    project.env["SECRET"] = PASSWORD
    project.topology(
        f"kafka: {json.dumps({'brokers': address, 'properties': properties})}\n", stages
    )


def assert_no_secret(project, *printed):
    stored = [path.read_bytes() for path in project.dir.glob(".etl/**/*") if path.is_file()]
    assert stored
    for secret in [PASSWORD, WRONG_PASSWORD]:
        assert not any(secret in text for text in printed)
        assert not any(secret.encode() in content for content in stored)


def failure_of(project):
    """The last line of a run that fails, promptly and with no secret shown."""
    began = time.monotonic()
    result = project.etl("run", expect=1)
    assert time.monotonic() - began < PROMPTLY
    assert_no_secret(project, result.stdout, result.stderr)
    return result.stderr.splitlines()[-1]


@pytest.mark.parametrize("listener", ["SECURE", "CLEAR", "MUTUAL"])
def test_the_documented_rights_are_enough(local, cluster, listener):
    user, properties = {
        "SECURE": ("etl", cluster.sasl() | {"debug": "security,conf"}),
        "CLEAR": ("etl", cluster.sasl(protocol="sasl_plaintext")),
        "MUTUAL": ("certified", cluster.tls(certificate="certified")),
    }[listener]
    cluster.grant(user, local)
    stages = f"""
        sources:
          feed: {{consume: {FOREIGN}}}
        processors:
          fresh: {{from: feed, key_filter: new}}
        """
    configure(local, cluster.broker.address(listener), properties, stages)
    local.start()
    local.wait_stage("fresh", in_=3, lag=0)
    arguments = subprocess.check_output(["ps", "-o", "args=", *map(str, local.processes())])
    status = local.etl("status", "--json")
    assert "cannot" not in status.stderr
    assert "was not paused" in local.etl("resume", "fresh").stdout
    local.stop()
    assert local.tail("fresh") == ["one", "two"]
    assert local.dead("fresh") == []
    assert_no_secret(local, local.log(), status.stdout, status.stderr, arguments.decode())


@pytest.mark.parametrize(
    ("withheld", "expected"),
    [
        (("Topic", "Create"), r"create the topic \S+\.feed: .* Create on the topic"),
        (("Topic", "DescribeConfigs"), r"topic \S+\.feed: .* DescribeConfigs on the topic"),
        (("Topic", "Write"), r"Topic authorization failed.* Write on the topology's own topics"),
        (("Topic", "Read"), r"Topic authorization failed.* Read and Write on the topology's own"),
        (("Consumed topic", "Read"), rf"topic {FOREIGN}: .* Read on the topic"),
        (("Group", "Read"), r"group \S+\.feed: .* Read on the groups"),
        (("Transactional id", "Write"), r"Write on the transactional ids"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, tuple) else "",
)
def test_each_documented_right_is_needed_and_named(local, cluster, withheld, expected):
    # The foreign topic is the same for all tests, and so are a user's rights to it.
    user = "stranger" if withheld[0] == "Consumed topic" else "etl"
    cluster.grant(user, local, but=withheld)
    configure(local, cluster.broker.address("SECURE"), cluster.sasl(user))
    assert re.search(expected, failure_of(local))


def test_a_topology_runs_without_rights_on_its_control_topics(local, cluster):
    cluster.grant("etl", local, kinds=["Consumed topic", "Group", "Transactional id"])
    for topic in ["feed", "feed.dead", "feed._state"]:
        rights = ["CREATE", "DESCRIBE_CONFIGS", "READ", "WRITE"]
        cluster.admin.ask("allow", "etl", "TOPIC", "LITERAL", f"{local.name}.{topic}", *rights)
    configure(local, cluster.broker.address("SECURE"), cluster.sasl())
    local.start()
    local.wait_log("repairs cannot reach the stage")
    refusal = local.etl("pause", "feed", expect=1).stderr
    assert re.search(r"\.feed\._control: .*grant this Kafka user", refusal)
    assert local.wait_stage("feed", out=3)["restarts"] == 0


def test_a_failure_to_connect_names_its_cause(cluster, tmp_path):
    """The cases run side by side, since some have to wait until a stage gives up."""
    address = cluster.broker.address
    secure, mutual = address("SECURE"), address("MUTUAL")
    with contextlib.ExitStack() as stack:
        deaf = stack.enter_context(reserve_port())
        mute = stack.enter_context(reserve_port())
        mute.listen()
        cases = [
            (f"127.0.0.1:{deaf.getsockname()[1]}", {}, "Connection refused; check that it is"),
            (f"127.0.0.1:{mute.getsockname()[1]}", {}, "no connection to Kafka at 127.0.0.1"),
            (secure, {}, "may need TLS"),
            (secure, cluster.tls(), "may need SASL"),
            (address("ADMIN"), cluster.tls(), "may not speak TLS"),
            (address("ADMIN"), cluster.sasl(protocol="sasl_plaintext"), "takes no SASL"),
            (secure, cluster.sasl(password=WRONG_PASSWORD), "refuses the credentials"),
            (secure, cluster.sasl(mechanism="SCRAM-SHA-512"), "set sasl.mechanism"),
            (mutual, cluster.tls("stranger"), "certificate is not trusted"),
            # The same address, by a name that the broker's certificate does not have.
            (secure.replace("127.0.0.1", "127.1"), cluster.sasl(), "certificate is not trusted"),
            (mutual, cluster.tls(), "wants a client certificate"),
            (mutual, cluster.tls(certificate="stranger"), "wants a client certificate"),
            (mutual, cluster.tls("absent"), "ssl.ca.location failed"),
        ]
        projects = []
        for number, (brokers, properties, _) in enumerate(cases):
            project = Project(tmp_path / str(number), "embedded")
            stack.callback(project.close)
            configure(project, brokers, properties)
            projects.append(project)
        with ThreadPoolExecutor(len(cases)) as pool:
            failures = list(pool.map(failure_of, projects))
    for (_, _, expected), failure in zip(cases, failures, strict=True):
        assert expected in failure


def test_scram_works_or_blames_the_old_librdkafka(local, cluster):
    found = subprocess.check_output(["pkg-config", "--modversion", "rdkafka"], text=True)
    cluster.grant("etl", local)
    configure(local, cluster.broker.address("SECURE"), cluster.sasl(mechanism="SCRAM-SHA-256"))
    if tuple(map(int, re.findall(r"\d+", found)[:3])) >= (2, 6, 1):
        assert local.run()["feed"]["out"] == 3
    else:
        assert "upgrade librdkafka to 2.6.1" in failure_of(local)


def test_a_started_stage_recovers_once_it_has_its_rights(local, cluster):
    cluster.grant("etl", local, but=("Group", "Read"))
    stages = f"sources: {{feed: {{consume: {FOREIGN}, backoff: {{max: 200ms}}}}}}\n"
    configure(local, cluster.broker.address("SECURE"), cluster.sasl(), stages)
    local.supervisor = local.spawn("start")
    local.wait_log("Read on the groups")
    cluster.grant("etl", local)
    wait_for(lambda: len(local.tail("feed")) == 3, "the records")
    local.stop()
