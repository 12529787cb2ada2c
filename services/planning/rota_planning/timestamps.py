"""Instants as /v1 records carry them."""

from google.protobuf.timestamp_pb2 import Timestamp


def timestamp(instant: int | None) -> Timestamp | None:
    if instant is None:
        return None
    seconds, milliseconds = divmod(instant, 1_000)
    return Timestamp(seconds=seconds, nanos=milliseconds * 1_000_000)
