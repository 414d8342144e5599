"""SOAP envelopes in and out, through pyVmomi's own serializers."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

from pyVmomi import SoapAdapter, VmomiSupport
from pyVmomi.VmomiSupport import F_OPTIONAL, ManagedObject, Object

from .constants import serialize

NAMESPACE = "urn:vim25"
# Newest first.
API_VERSIONS = (
    "9.1.0.0",
    "9.0.0.0",
    "8.0.3.0",
    "8.0.2.0",
    "8.0.1.0",
    "8.0.0.0",
    "7.0.3.0",
    "7.0.2.0",
    "7.0.0.0",
    "6.7",
)

NS_MAPS = {it: {**SoapAdapter.SOAP_NSMAP, it: ""} for it in (NAMESPACE, "urn:pbm", "urn:vsan")}
# pyVmomi sends an attribute read as this method, which its own tables do not list.
_FETCH = Object(
    wsdlName="Fetch",
    version="vim.version.version1",
    params=(Object(name="prop", type=str, flags=0, privId=None),),
    result=object,
    resultFlags=F_OPTIONAL,
    privId="System.Anonymous",
    isTask=False,
)


@dataclass
class Message:
    info: Any = None
    this: Any = None
    arguments: dict[str, Any] = field(default_factory=dict)


def api_versions(release: tuple[int, int, int]) -> list[str]:
    return [name for name in API_VERSIONS if tuple(map(int, name.split(".")[:3])) <= release]


def service_versions(service: str, versions: list[str]) -> bytes:
    newest, *prior = (f"<version>{name}</version>" for name in versions)
    namespace = f"<name>{service}</name>{newest}<priorVersions>{''.join(prior)}</priorVersions>"
    return f'{SoapAdapter.XML_HEADER}<namespaces version="1.0"><namespace>{namespace}</namespace></namespaces>'.encode()


class _Parser(SoapAdapter.ExpatDeserializerNSHandlers):
    """Finds the method, and lends the XML parser to a pyVmomi deserializer for each argument."""

    def __init__(self, version: str) -> None:
        super().__init__()
        self.message = Message()
        self.values: list[tuple[str, Any]] = []
        self._version = version
        self._in_body = False
        self.xml = expat.ParserCreate(namespace_separator=SoapAdapter.NS_SEP)
        self.xml.buffer_text = True
        self.xml.StartElementHandler = self._start
        self.xml.StartNamespaceDeclHandler = self.StartNamespaceDeclHandler
        self.xml.EndNamespaceDeclHandler = self.EndNamespaceDeclHandler

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        namespace, _separator, name = tag.rpartition(SoapAdapter.NS_SEP)
        if not self._in_body:
            self._in_body = name == "Body"
        elif self.message.info is None:
            self.message.info = _method(namespace, name)
        else:
            kind = {"_this": ManagedObject, **{it.name: it.type for it in self.message.info.params}}[name]
            deserializer = SoapAdapter.SoapDeserializer(version=self._version)
            deserializer.Deserialize(self.xml, kind.Item if issubclass(kind, list) else kind, False, self.nsMap)
            deserializer.StartElementHandler(tag, attributes)
            self.values.append((name, deserializer))


def _method(namespace: str, name: str) -> Any:
    if name == "Fetch":
        return _FETCH
    # The older vSAN methods are sent in urn:vsan too, but pyVmomi lists them under urn:vim25.
    if namespace == "urn:vsan":
        return VmomiSupport.GuessWsdlMethod(name).info
    return VmomiSupport.GetWsdlMethod(namespace, name).info


def parse(body: bytes, version: str) -> Message:
    """Raises ValueError for what is not a well-formed call."""
    parser = _Parser(version)
    try:
        parser.xml.Parse(body, True)
    except (expat.ExpatError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"Unable to parse the request: {error!r}") from error
    message = parser.message
    values = [(name, deserializer.GetResult()) for name, deserializer in parser.values]
    message.this = dict(values).get("_this")
    if message.this is None:
        raise ValueError("Required parameter _this is missing")
    for parameter in message.info.params:
        given = [value for name, value in values if name == parameter.name]
        if not given and not parameter.flags & F_OPTIONAL:
            raise ValueError(f"Required parameter {parameter.name} is missing")
        message.arguments[parameter.name] = given if issubclass(parameter.type, list) else next(iter(given), None)
    return message


def response(info: Any, value: Any, version: str, namespace: str = NAMESPACE) -> bytes:
    content = ""
    if value is not None:
        if isinstance(value, list) and info.result is not object:
            value = info.result(value)
        slot = Object(name="returnval", type=info.result, version=version, flags=info.resultFlags | F_OPTIONAL)
        content = serialize(value, slot, version, NS_MAPS[namespace])
    return _envelope(f'<{info.wsdlName}Response xmlns="{namespace}">{content}</{info.wsdlName}Response>')


def fault_response(fault: Any, version: str, namespace: str = NAMESPACE) -> bytes:
    bare = copy.copy(fault)
    bare.msg = None
    name = VmomiSupport.GetCompatibleType(type(fault), version)._wsdlName
    slot = Object(name=f"{name}Fault", type=object, version=version, flags=0)
    detail = SoapAdapter.SerializeFaultDetail(bare, slot, version, NS_MAPS[namespace])
    detail = detail.replace(f"<{name}Fault", f'<{name}Fault xmlns="{namespace}"', 1)
    text = (
        f"<faultcode>ServerFaultCode</faultcode><faultstring>{SoapAdapter.XmlEscape(fault.msg or name)}</faultstring>"
    )
    return _envelope(f"<soapenv:Fault>{text}<detail>{detail}</detail></soapenv:Fault>")


def _envelope(body: str) -> bytes:
    return f"{SoapAdapter.XML_HEADER}\n{SoapAdapter.SOAP_START}{body}{SoapAdapter.SOAP_END}".encode()
