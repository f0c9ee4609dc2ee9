"""Ask Kafka for a topic's id, which changes when the topic is made anew. aiokafka lacks the request that gives it."""

from io import BytesIO
from uuid import UUID

from aiokafka.client import AIOKafkaClient, ConnectionGroup
from aiokafka.errors import for_code
from aiokafka.protocol.abstract import AbstractType
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Schema

_NO_ID = UUID(int=0)
_Text = CompactString("utf-8")


class _Uuid(AbstractType[UUID]):
    @classmethod
    def encode(cls, value: UUID) -> bytes:
        return value.bytes

    @classmethod
    def decode(cls, data: BytesIO) -> UUID:
        return UUID(bytes=data.read(16))


class _MetadataResponse(Response):
    """Only one topic is asked about, so nothing after its id needs to be decoded."""

    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("id", Int32), ("host", _Text), ("port", Int32), ("rack", _Text), tagged_fields=())),
        ("cluster_id", _Text),
        ("controller_id", Int32),
        ("topics", CompactArray(("error_code", Int16), ("name", _Text), ("id", _Uuid))),
    )


class _MetadataRequestStruct(RequestStruct):
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 10, _MetadataResponse
    SCHEMA = Schema(
        ("topics", CompactArray(("id", _Uuid), ("name", _Text), tagged_fields=())),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        tagged_fields=(),
    )


class _MetadataRequest(Request[_MetadataRequestStruct]):
    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, struct_class: type[_MetadataRequestStruct]) -> _MetadataRequestStruct:
        return struct_class([(_NO_ID, self._topic)], False, False, False)


async def topic_id(client: AIOKafkaClient, topic: str, *, broker: int) -> UUID:
    """It is all zeros where topics have no ids, as before Kafka 2.8."""
    try:
        # On the usual connection, the answer would wait behind a fetch that the broker holds open.
        reply = await client.send(broker, _MetadataRequest(topic), group=ConnectionGroup.COORDINATION)
    except NotImplementedError:
        return _NO_ID
    id: UUID
    [(error_code, _, id)] = reply.topics
    if error_code:
        raise for_code(error_code)(topic)
    return id
