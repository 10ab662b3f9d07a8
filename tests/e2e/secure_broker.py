"""A broker of the tests' own, on loopback, with TLS, SASL and an authorizer."""

import socket
import subprocess

from harness import wait_for
from outsider import java

PASSWORD = "open-sesame-4711"
LISTENERS = {
    "ADMIN": "PLAINTEXT",  # whoever comes this way may do anything
    "CONTROLLER": "PLAINTEXT",
    "MUTUAL": "SSL",
    "SECURE": "SASL_SSL",
    "CLEAR": "SASL_PLAINTEXT",
}


def reserve_port():
    """A socket that keeps others off a port, but for a listener that also reuses addresses."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class SecureBroker:
    def __init__(self, folder, users):
        self.dir = folder
        self.ports = {name: reserve_port() for name in LISTENERS}
        self.make_certificate("authority")
        self.make_certificate("stranger")
        for name in ["broker", "certified"]:
            self.make_certificate(name, "authority")
        (folder / "broker.both").write_text(
            (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
        )
        config = folder / "server.properties"
        config.write_text("".join(f"{k}={v}\n" for k, v in self.settings(users).items()))
        subprocess.run(
            [*java(), "kafka.tools.StorageTool", "format", "--config", config]
            + ["--cluster-id", "etlctlSecureBroker000A"]
            + ["--add-scram", f"SCRAM-SHA-256=[name={users[0]},password={PASSWORD}]"],
            check=True,
        )
        announce = "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info"
        with open(folder / "log", "wb") as log:
            self.process = subprocess.Popen(
                [*java(), announce, "kafka.Kafka", config],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def address(self, listener):
        return f"127.0.0.1:{self.ports[listener].getsockname()[1]}"

    def make_certificate(self, name, signer=None):
        command = "openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
        if signer:
            command += f" -CA {signer}.pem -CAkey {signer}.key -addext basicConstraints=CA:FALSE"
            command += " -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
        subprocess.run(command.split(), cwd=self.dir, check=True, capture_output=True)

    def settings(self, users):
        modules = "org.apache.kafka.common.security"
        accounts = " ".join(f'user_{user}="{PASSWORD}"' for user in users)
        plain = f"{modules}.plain.PlainLoginModule required {accounts};"
        scram = f"{modules}.scram.ScramLoginModule required;"
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": self.dir / "data",
            "controller.quorum.voters": f"1@{self.address('CONTROLLER')}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "ADMIN",
            "listeners": ",".join(f"{name}://{self.address(name)}" for name in LISTENERS),
            "listener.security.protocol.map": ",".join(map(":".join, LISTENERS.items())),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.dir / "broker.both",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.dir / "authority.pem",
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.secure.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256",
            "listener.name.secure.plain.sasl.jaas.config": plain,
            "listener.name.secure.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.clear.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.clear.plain.sasl.jaas.config": plain,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "broker.heartbeat.interval.ms": 500,
            "num.network.threads": 1,
            "log.cleaner.dedupe.buffer.size": 8388608,
            "log.index.size.max.bytes": 1048576,
        }

    def wait_until_started(self):
        def has_started():
            log = (self.dir / "log").read_text()
            assert self.process.poll() is None, log[-4000:]
            return "Kafka Server started" in log

        wait_for(has_started, "the secure broker", patience=180)

    def close(self):
        self.process.kill()
        self.process.wait()
        for holder in self.ports.values():
            holder.close()
