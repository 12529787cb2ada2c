"""What no public request may hold, whichever method it is for."""

import math

from google.protobuf.message import Message
from google.protobuf.struct_pb2 import ListValue, Struct, Value

from rota.errors import BodyTooLarge, InvalidBody
from rota.inputs import MAX_BODY_BYTES, MAX_NESTING


def screen(request: Message) -> None:
    if request.ByteSize() > MAX_BODY_BYTES:
        raise BodyTooLarge("The request is larger than the limit of 2 MB")
    _screen_message(request, "", 1)


def _screen_message(message: Message, prefix: str, depth: int) -> None:
    for field, value in message.ListFields():
        name = prefix + field.json_name
        if field.is_repeated:
            for index, item in enumerate(value):
                _screen_value(item, f"{name}[{index}]", depth)
        else:
            _screen_value(value, name, depth)


def _screen_value(value: object, name: str, depth: int) -> None:
    if isinstance(value, str):
        if "\0" in value:
            raise InvalidBody(f"{name} holds a NUL character")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise InvalidBody(f"{name} must be a finite number")
    elif isinstance(value, Value):
        for _, content in value.ListFields():
            _screen_value(content, name, depth)
    elif isinstance(value, Message):
        _screen_nested(value, name, depth + 1)


def _screen_nested(value: Message, name: str, depth: int) -> None:
    if depth > MAX_NESTING:
        raise InvalidBody(f"{name} is nested more than {MAX_NESTING} levels deep")
    if isinstance(value, Struct):
        for key, item in value.fields.items():
            _screen_value(key, name, depth)
            _screen_value(item, name, depth)
    elif isinstance(value, ListValue):
        for item in value.values:
            _screen_value(item, name, depth)
    else:
        _screen_message(value, f"{name}.", depth)
