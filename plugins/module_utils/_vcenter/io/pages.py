"""Sends SOAP calls. In a page of the PropertyCollector, a value that several objects have is parsed once.

Hosts of one make report the same PCI devices, letter for letter. Those are nearly all of an answer about hosts, and
parsing them is nearly all of a task's time. So repeats are taken out before pyVmomi reads the page, and put back after.
"""

from __future__ import annotations

import gzip
import zlib
from dataclasses import dataclass
from http.client import INTERNAL_SERVER_ERROR, OK, HTTPException
from typing import Any

from .newer_types import parse_answer

OBJECT, PROPERTY, PROPERTY_END = b"<objects>", b"<propSet>", b"</propSet>"


@dataclass(frozen=True)
class _Thinned:
    """`objects` has each object's properties, as numbers into the `distinct` ones that are left in `xml`."""

    xml: bytes
    distinct: int
    objects: list[list[int]]


def invoke(stub: Any, receiver: Any, method: Any, arguments: Any) -> Any:
    """In place of the stub's `InvokeMethod`. The objects of a page share equal values, so change none."""
    status, xml = _post(stub, stub.SerializeRequest(receiver, method, arguments))
    parse = parse_page if method.wsdlName.endswith("RetrievePropertiesEx") else parse_answer
    answer = parse(xml, stub, method.result)
    # A proxy's own page may be well-formed too, and must not pass for an empty answer.
    if status == OK and b"Response" in xml:
        return answer
    raise answer if isinstance(answer, Exception) else HTTPException(f"{status} without a SOAP answer")


def parse_page(xml: bytes, stub: Any, kind: Any) -> Any:
    thinned = _without_repeats(xml)
    if thinned is None:
        return parse_answer(xml, stub, kind)
    page = parse_answer(thinned.xml, stub, kind)
    objects = getattr(page, "objects", ())
    properties = [entry for item in objects for entry in item.propSet]
    if (len(objects), len(properties)) != (len(thinned.objects), thinned.distinct):
        return parse_answer(xml, stub, kind)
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
    stub.cookie = response.getheader("Set-Cookie") or stub.cookie
    if response.getheader("Content-Encoding", "").lower() != "gzip":
        return response.status, body
    try:
        return response.status, gzip.decompress(body)
    except (EOFError, zlib.error) as error:
        raise HTTPException(f"a damaged answer: {error}") from None
