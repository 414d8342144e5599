"""A page gives the same values as pyVmomi alone would, however it is written and whatever its objects share."""

from __future__ import annotations

import gzip
import io
import re
from dataclasses import replace

import pytest
from pyVmomi import SoapAdapter, vim, vmodl

from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.pages import parse_page
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.soap import wire
from ansible_collections.gpuops.vsphere.tests.support.fleets import FIRST, NIC, SECOND, THIRD, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

Collector = vmodl.query.PropertyCollector
VERSION = "vim.version.v7_0_3_0"
STUB = SoapAdapter.SoapStubAdapter("127.0.0.1", version=VERSION)
TAGS_AS_TEXT = "</propSet></objects><objects><propSet>"


def content(number, **values):
    properties = [vmodl.DynamicProperty(name=name, val=value) for name, value in values.items()]
    gone = [] if values else [Collector.MissingProperty(path="name", fault=vmodl.fault.SystemError(reason="busy"))]
    return Collector.ObjectContent(obj=vim.HostSystem(f"host-{number}"), propSet=properties, missingSet=gone)


def cards(*names):
    return vim.host.PciDevice.Array([vim.host.PciDevice(id=FIRST, deviceName=name) for name in names])


OBJECTS = [
    content(1),
    content(2, cards=cards("L4", "L4"), name="a"),
    content(3, cards=cards("L4", "T4"), name="a"),
    content(4),
    content(5, name=TAGS_AS_TEXT, cards=cards("L4", "L4"), other=cards("L4", "T4")),
    content(6, cards=cards("L4", "T4"), name="a"),
    content(7),
]
PAGE = wire.response(
    Collector._GetMethodInfo("RetrievePropertiesEx"), Collector.RetrieveResult(token="next", objects=OBJECTS), VERSION
)
SPELLINGS = {
    "plain": lambda xml: xml,
    "indented": lambda xml: re.sub(rb"(</(?:propSet|objects)>)", rb"\1\n  ", xml),
    "prefixed": lambda xml: re.sub(rb"<(/?)propSet>", rb"<\1v:propSet>", xml).replace(
        b"<returnval", b'<returnval xmlns:v="urn:vim25"'
    ),
    "typed objects": lambda xml: xml.replace(b"<objects>", b'<objects xsi:type="ObjectContent">'),
    "one object unlike": lambda xml: xml.replace(b"<objects>", b"<objects >", 1),
    "one property unlike": lambda xml: xml.replace(b"<propSet>", b"<propSet >", 1),
    "one end unlike": lambda xml: xml.replace(b"</propSet>", b"</propSet >", 1),
    "CDATA": lambda xml: xml.replace(
        SoapAdapter.XmlEscape(TAGS_AS_TEXT).encode(), f"<![CDATA[{TAGS_AS_TEXT}]]>".encode()
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_page_is_what_pyvmomi_reads(spelling):
    xml = SPELLINGS[spelling](PAGE)
    assert (xml == PAGE) == (spelling == "plain")
    expected = SoapAdapter.SoapResponseDeserializer(STUB).Deserialize(io.BytesIO(xml), Collector.RetrieveResult)
    assert [len(item.propSet) for item in expected.objects] == [0, 2, 2, 0, 3, 2, 0]
    assert repr(parse_page(xml, STUB, Collector.RetrieveResult)) == repr(expected)


def test_an_equal_value_is_parsed_once():
    objects = parse_page(PAGE, STUB, Collector.RetrieveResult).objects
    assert objects[2].propSet[0].val is objects[5].propSet[0].val
    assert objects[2].propSet[0].val is not objects[1].propSet[0].val


def test_hosts_of_one_make_keep_their_own_settings_and_vms(start_vcenter):
    passed = ["L4", "L4", {"model": "ConnectX-6 Dx", "passthrough": True, "label": "rdma"}]
    busy = host("esx13", vms=[{"name": "vm", "vgpus": ["nvidia_l4-4q"]}])
    members = [hosts(2), host("esx11", passed), host("esx12", graphics="shared"), busy, host("esx14", ["T4", "L4"])]
    start_vcenter(fleet(*members))
    together = succeeds("gpu_info")["hosts"]
    assert together == [succeeds("gpu_info", esxi_hostname=row["name"])["hosts"][0] for row in together]
    assert [device["address"] for device in together[0]["devices"]][-3:] == [FIRST, SECOND, THIRD]
    assert succeeds("gpu_passthrough", devices=[NIC], cluster="GPU Cluster", state="absent")["diff"][
        "after"
    ].keys() == {"esx11"}


def rewrite_pages(vcenter, change):
    respond = vcenter._server.respond

    def rewritten(incoming):
        reply = respond(incoming)
        return change(reply) if b"RetrievePropertiesEx" in incoming.body else reply

    vcenter._server.respond = rewritten


def compressed(reply, keep=None):
    return replace(reply, body=gzip.compress(reply.body)[:keep], headers={"Content-Encoding": "gzip"})


def test_a_compressed_page_gives_the_same(demo):
    plain = succeeds("gpu_info")
    rewrite_pages(demo, compressed)
    assert succeeds("gpu_info") == plain


@pytest.mark.parametrize(
    "damage",
    [
        lambda reply: compressed(reply, keep=-20),
        lambda reply: replace(reply, headers={"Content-Encoding": "gzip"}),
        lambda reply: replace(reply, body=reply.body[: reply.body.rindex(b"<objects>")]),
        lambda reply: replace(reply, body=reply.body[: reply.body.rindex(b"</propSet>")]),
        lambda reply: replace(reply, status=500, body=b"<html>Internal error</html>"),
    ],
)
def test_a_damaged_page_is_an_error_and_never_a_smaller_fleet(demo, damage):
    rewrite_pages(demo, damage)
    assert "Cannot reach" in fails("gpu_info", "connection")["msg"]
