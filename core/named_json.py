"""Messages as they are stored. The wire gives fields by place; files name them, so that fields can be added."""

from functools import cache
from typing import TypeVar

import msgspec

_Message = TypeVar("_Message", bound=msgspec.Struct)


def to_json(message: msgspec.Struct) -> bytes:
    return msgspec.json.encode(msgspec.structs.asdict(message))


@cache
def _decoder(kind: type[msgspec.Struct]) -> msgspec.json.Decoder:
    fields = [(f.name, f.type) if f.required else (f.name, f.type, f.default) for f in msgspec.structs.fields(kind)]
    return msgspec.json.Decoder(msgspec.defstruct(kind.__name__, fields))


def from_json(kind: type[_Message], encoded: bytes | str | memoryview) -> _Message:
    return kind(*msgspec.structs.astuple(_decoder(kind).decode(encoded)))
