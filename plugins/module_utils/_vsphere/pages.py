"""Pages of the PropertyCollector, in which a value that several objects have is parsed once.

Hosts of one make report the same PCI devices, letter for letter. Those are nearly all of an answer about hosts, and
parsing them is nearly all of a task's time. So repeats are taken out before pyVmomi reads the page, and put back after.
"""

from __future__ import annotations

import gzip
import io
import zlib
from dataclasses import dataclass
from http.client import INTERNAL_SERVER_ERROR, OK, HTTPException
from typing import Any

from .sdk import soap_adapter

OBJECT, PROPERTY, PROPERTY_END = b"<objects>", b"<propSet>", b"</propSet>"


@dataclass(frozen=True)
class _Thinned:
    """`objects` has each object's properties, as numbers into the `distinct` ones that are left in `xml`."""

    xml: bytes
    distinct: int
    objects: list[list[int]]


def fetch_page(collector: Any, method: str, *arguments: Any) -> Any:
    """Gives and raises what `collector.method(*arguments)` would. Objects share equal values, so change none."""
    stub, info = collector._stub, collector._GetMethodInfo(method)
    status, xml = _post(stub, stub.SerializeRequest(collector, info, arguments))
    answer = parse_page(xml, stub, info.result)
    if status == OK:
        return answer
    raise answer if isinstance(answer, Exception) else HTTPException(f"{status} without a SOAP fault")


def parse_page(xml: bytes, stub: Any, kind: Any) -> Any:
    def parse(text: bytes) -> Any:
        return soap_adapter.SoapResponseDeserializer(stub).Deserialize(io.BytesIO(text), kind)

    thinned = _without_repeats(xml)
    if thinned is None:
        return parse(xml)
    page = parse(thinned.xml)
    objects = getattr(page, "objects", ())
    properties = [entry for item in objects for entry in item.propSet]
    if (len(objects), len(properties)) != (len(thinned.objects), thinned.distinct):
        return parse(xml)
    for item, numbers in zip(objects, thinned.objects):
        item.propSet[:] = [properties[number] for number in numbers]
    return page


def _without_repeats(xml: bytes) -> _Thinned | None:
    """None where tags cannot be found by their letters. Only in a comment or CDATA can text look like one."""
    if PROPERTY not in xml or b"<!" in xml:
        return None
    numbers: dict[bytes, int] = {}
    objects: list[list[int]] = []
    kept, position = [], 0
    while (start := xml.find(PROPERTY, position)) >= 0:
        kept.append(xml[position:start])
        objects.extend([] for count in range(kept[-1].count(OBJECT)))
        end = xml.find(PROPERTY_END, start)
        if end < 0 or not objects:
            return None
        position = end + len(PROPERTY_END)
        entry = xml[start:position]
        if entry not in numbers:
            numbers[entry] = len(numbers)
            kept.append(entry)
        objects[-1].append(numbers[entry])
    kept.append(xml[position:])
    objects.extend([] for count in range(kept[-1].count(OBJECT)))
    return _Thinned(b"".join(kept), len(numbers), objects)


def _post(stub: Any, request: bytes) -> tuple[int, bytes]:
    """On the stub's own connections. pyVmomi would hand over nothing but the parsed answer."""
    headers = {"Cookie": stub.cookie, "SOAPAction": stub.versionId, "Content-Type": "text/xml; charset=UTF-8"}
    connection = stub.GetConnection()
    try:
        connection.request("POST", stub.path, request, {**headers, "Accept-Encoding": "gzip"})
        response = connection.getresponse()
        if response.status not in (OK, INTERNAL_SERVER_ERROR):
            raise HTTPException(f"{response.status} {response.reason}")
        body = response.read()
    except (OSError, HTTPException):
        # The pool's other connections are likely to be as dead as this one.
        connection.close()
        stub.DropConnections()
        raise
    stub.ReturnConnection(connection)
    if response.getheader("Content-Encoding", "").lower() != "gzip":
        return response.status, body
    try:
        return response.status, gzip.decompress(body)
    except (EOFError, zlib.error) as error:
        raise HTTPException(f"a damaged answer: {error}") from None
