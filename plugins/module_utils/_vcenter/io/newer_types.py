"""Reads a SOAP answer that holds more than this pyVmomi knows, as that of a newer vCenter may.

An unknown field is left out, an unknown value of an enumeration stays text, and an object of an unknown type is read as
the type that its place declares, with its own type's name in `dynamicType`.
"""

from __future__ import annotations

import io
from typing import Any

from .sdk import soap_adapter, support

PARSE_ERRORS = (KeyError, AttributeError, TypeError, ValueError)


class UnreadableAnswer(Exception):
    """Well-formed XML that cannot be read even so."""


def parse_answer(xml: bytes, stub: Any, kind: Any) -> Any:
    try:
        return soap_adapter.SoapResponseDeserializer(stub).Deserialize(io.BytesIO(xml), kind)
    except PARSE_ERRORS as error:
        cause = error
    # Only now, since it slows every element.
    parser = soap_adapter.SoapResponseDeserializer(stub)
    lenient = _Lenient(parser.deser)
    parser.deser.StartElementHandler, parser.deser.EndElementHandler = lenient.start, lenient.end
    try:
        return parser.Deserialize(io.BytesIO(xml), kind)
    except PARSE_ERRORS:
        raise UnreadableAnswer(str(cause)[:200]) from None


class _Lenient:
    def __init__(self, reader: Any) -> None:
        self._reader = reader
        self._start, self._end = reader.StartElementHandler, reader.EndElementHandler
        self._skipped_depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._skipped_depth:
            self._skipped_depth += 1
            return
        try:
            self._start(tag, attributes)
        except AttributeError:
            self._skipped_depth = 1
        except KeyError:
            self._start_as_declared(tag, attributes)

    def end(self, tag: str) -> None:
        if self._skipped_depth:
            self._skipped_depth -= 1
            return
        stack = self._reader.stack
        if stack and isinstance(stack[-1], type) and issubclass(stack[-1], support.Enum):
            stack[-1] = stack[-1] if hasattr(stack[-1], self._reader.data) else str
        self._end(tag)

    def _start_as_declared(self, tag: str, attributes: dict[str, str]) -> None:
        if "type" in attributes:
            self._start(tag, {**attributes, "type": "ManagedEntity"})
            return
        if self._reader.isFault and not self._reader.stack:
            tag = f"urn:vim25{soap_adapter.NS_SEP}RuntimeFaultFault"
        self._start(tag, {})
        self._reader.stack[-1].dynamicType = attributes.get(soap_adapter.XSI_TYPE, "").rpartition(":")[2]
