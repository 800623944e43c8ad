"""Values as they cross the pipes. wire.go is the other end, and describes the form."""
from __future__ import annotations

import base64
import datetime
from collections.abc import Iterable, Mapping
from typing import Any, Callable

import jinja2
from ansible import release, template
from ansible.utils import unsafe_proxy

EPOCH = datetime.datetime(1970, 1, 1)
MICROSECOND = datetime.timedelta(microseconds=1)

# Since ansible-core 2.19 a plain str is no template, and its own undefined value works only inside its templating.
CLASSIC = tuple(map(int, release.__version__.split(".")[:2])) < (2, 19)
Undefined: type[jinja2.Undefined] = template.AnsibleUndefined if CLASSIC else jinja2.StrictUndefined


def decode(wire: Any) -> Any:
    if type(wire) is not list:
        return wire
    return DECODERS[wire[0]]([decode(part) if type(part) is list else part for part in wire[1:]])


def decode_datetime(micros: int, offset: int | None) -> datetime.datetime:
    moment = EPOCH + micros * MICROSECOND
    if offset is None:
        return moment
    shift = datetime.timedelta(seconds=offset)
    return (moment + shift).replace(tzinfo=datetime.timezone(shift))


DECODERS: dict[str, Callable[[list[Any]], object]] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "dict": lambda parts: dict(zip(parts[::2], parts[1::2])),
    "int": lambda parts: int(parts[0], 16),
    "float": lambda parts: float(parts[0]),
    "bytes": lambda parts: base64.b64decode(parts[0]),
    "raw": lambda parts: base64.b64decode(parts[0]).decode("utf-8", "surrogateescape"),
    "unsafe": lambda parts: unsafe_proxy.wrap_var(parts[0]) if CLASSIC else parts[0],
    "undefined": lambda parts: (jinja2.Undefined if parts[1] else Undefined)(hint=parts[0]),
    "datetime": lambda parts: decode_datetime(*parts),
    "date": lambda parts: (EPOCH + datetime.timedelta(seconds=parts[0])).date(),
    "timedelta": lambda parts: parts[0] * MICROSECOND,
}

# A little under the limit of reeve's JSON reader, since a message nests too.
MAX_DEPTH = 490


def encode(value: Any, depth: int = 0) -> object:
    """Return the wire form. An iterator becomes a list, and an object of an unknown class its str()."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, jinja2.Undefined):
        return ["undefined", value._undefined_message, not isinstance(value, jinja2.StrictUndefined)]
    if isinstance(value, str):
        return ["unsafe", encode_str(value)] if hasattr(value, "__UNSAFE__") else encode_str(value)
    if isinstance(value, int):
        return int(value) if -(2**63) <= value < 2**63 else ["int", format(value, "x")]
    if isinstance(value, float):
        return ["float", float.__repr__(value)]
    if isinstance(value, (bytes, bytearray)):
        return ["bytes", base64.b64encode(value).decode()]
    if isinstance(value, (datetime.date, datetime.timedelta)):
        return encode_time(value)
    if depth > MAX_DEPTH:
        raise ValueError(f"the result nests deeper than the limit of {MAX_DEPTH}")
    if isinstance(value, Mapping):
        return ["dict"] + [encode(part, depth + 1) for entry in value.items() for part in entry]
    if isinstance(value, Iterable):
        tag = "tuple" if isinstance(value, tuple) else "set" if isinstance(value, (set, frozenset)) else "list"
        return [tag] + [encode(item, depth + 1) for item in value]
    return encode_str(str(value))


def encode_str(text: str) -> object:
    if not text.isascii():
        try:
            str.encode(text)
        except UnicodeEncodeError:
            return ["raw", base64.b64encode(str.encode(text, "utf-8", "surrogateescape")).decode()]
    return text


def encode_time(value: datetime.date | datetime.timedelta) -> object:
    if isinstance(value, datetime.timedelta):
        return ["timedelta", value // MICROSECOND]
    if not isinstance(value, datetime.datetime):
        return ["date", (value - EPOCH.date()).days * 86400]
    offset = value.utcoffset()
    micros = (value.replace(tzinfo=None) - EPOCH - (offset or datetime.timedelta())) // MICROSECOND
    return ["datetime", micros, None if offset is None else int(offset.total_seconds())]
