"""A throwaway Kafka server: one node in KRaft mode, which creates no topic by itself."""

import asyncio
import subprocess
import uuid
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import for_code

from tests.support.brokers import PASSWORD, POWERLESS, USERNAME, BrokerServer
from tests.support.ports import port_kept_for
from tests.support.programs import CACHE, require_path, require_program

JARS = CACHE / "kafka-4.1.2"
"""Where scripts/fetch-kafka puts them."""
ADVERTISED_NAME = "advertised.test"

_LISTENERS = {
    "PLAIN": "PLAINTEXT",
    "RENAMED": "PLAINTEXT",
    "MUTUAL": "SSL",
    "SASL": "SASL_SSL",
    "CONTROLLER": "PLAINTEXT",
}


class KafkaServer(BrokerServer):
    """It has four addresses, each a `host:port`.

    `address` is plain text and open to all. So is `renamed_address`, where the server gives its own host as
    `ADVERTISED_NAME`. `mutual_address` is TLS with a client certificate, and `sasl_address` is TLS with a password.
    """

    READY = "Kafka Server started"

    def __init__(self, *, quick_start=True, joining=None, settings=()):
        """A benchmark turns `quick_start` off, so that Java optimises fully. `joining` makes it that server's peer."""
        self._java = [require_program("java"), "-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
        self._java += ["-XX:TieredStopAtLevel=1"] if quick_start else []
        self._java += ["-cp", f"{require_path(JARS, 'run scripts/fetch-kafka')}/*"]
        self._addresses = {name: f"127.0.0.1:{port_kept_for(self)}" for name in _LISTENERS}
        self.address, self.renamed_address, self.mutual_address, self.sasl_address, _ = self._addresses.values()
        self._overrides = dict(settings)
        if joining:
            voter = f"1@{joining._addresses['CONTROLLER']}"
            self._overrides |= {"process.roles": "broker", "node.id": 2, "controller.quorum.voters": voter}
            del self._addresses["CONTROLLER"]

    def _configure(self):
        advertised = self._addresses | {"RENAMED": self.renamed_address.replace("127.0.0.1", ADVERTISED_NAME)}
        security = "org.apache.kafka.common.security"
        users = f'user_{USERNAME}="{PASSWORD}" user_{POWERLESS}="{PASSWORD}"'
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": self.directory / "data",
            "controller.quorum.voters": f"1@{self._addresses.get('CONTROLLER')}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAIN",
            "listeners": ",".join(f"{name}://{address}" for name, address in self._addresses.items()),
            "advertised.listeners": ",".join(f"{name}://{address}" for name, address in advertised.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in _LISTENERS.items()),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._key_file,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file,
            "listener.name.mutual.ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl.plain.sasl.jaas.config": f"{security}.plain.PlainLoginModule required {users};",
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{USERNAME}",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "num.network.threads": 1,
            "num.io.threads": 2,
            "log.cleaner.dedupe.buffer.size": 2**21,
            **self._overrides,
        }
        self._settings = self.directory / "server.properties"
        self._settings.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        command = [*self._java, "kafka.tools.StorageTool", "format", "-c", self._settings, "-t", "A" * 21 + "w"]
        command += [f"--add-scram=SCRAM-SHA-{bits}=[name={USERNAME},password={PASSWORD}]" for bits in (256, 512)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def _launch(self):
        self._spawn(*self._java, "kafka.Kafka", str(self._settings))

    async def new_topic(self, *, partitions=1, replicas=1, settings=None):
        """Return the name of an empty topic, once it can be written to."""
        name = f"test-{uuid.uuid4().hex}"
        admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
        try:
            await admin.start()
            reply = await admin.create_topics([NewTopic(name, partitions, replicas, topic_configs=settings)])
            if code := reply.topic_errors[0][1]:
                raise for_code(code)(reply.topic_errors[0])
            while not (await admin.describe_topics([name]))[0]["partitions"]:
                await asyncio.sleep(0.01)
        finally:
            await admin.close()
        await self.read(name)
        return name

    async def read(self, topic, *, since=None):
        """Return the topic's records, each partition's in order. `since` has the offset at which to begin each."""
        async with self._reader(topic) as (consumer, partitions):
            ends, records = await consumer.end_offsets(partitions), []
            reached = {it: (since or {}).get(it.partition, 0) for it in partitions}
            for partition, offset in reached.items():
                consumer.seek(partition, offset)
            while any(reached[it] < ends[it] for it in partitions):
                for partition, batch in (await consumer.getmany(timeout_ms=1000)).items():
                    records += batch
                    reached[partition] = batch[-1].offset + 1
            return records

    @asynccontextmanager
    async def _reader(self, topic):
        options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 20, "retry_backoff_ms": 10}
        async with AIOKafkaConsumer(topic, bootstrap_servers=self.address, **options) as consumer:
            yield consumer, [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
