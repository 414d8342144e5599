"""The HTML report in a real Firefox: on screen, on paper and without colour."""

from __future__ import annotations

import os
import re
from pathlib import Path

import pypdfium2
import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import DEMO_FLEET, VCenter
from ansible_collections.gpuops.vsphere.tests.support.browser import firefox
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.reports import ODD_NAMES, large_fleet, troubled_fleet

SECTIONS = [
    "Clusters",
    "Owners",
    "Idle allocations",
    "Remaining on each host",
    "GPUs and their VMs",
    "Stranded memory",
    "Pending reboots",
    "Drift",
]
LUMINANCE = """
const luminance = colour => {
  const [r, g, b] = colour.match(/[0-9.]+/g).map(v => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const behind = e => getComputedStyle(e).backgroundColor == 'rgba(0, 0, 0, 0)'
  ? behind(e.parentElement) : luminance(getComputedStyle(e).backgroundColor);
"""
WORST_CONTRAST = """
return Math.min(...[...document.querySelectorAll('body *')].filter(e => e.textContent.trim()).map(e => {
  const ratio = luminance(getComputedStyle(e).color) / behind(e);
  return Math.max(ratio, 1 / ratio);
}));
"""
OVERFLOWING = """
document.querySelectorAll('details').forEach(e => e.open = true);
return [...document.querySelectorAll('html, th, td')].filter(e => e.scrollWidth > e.clientWidth + 1)
  .slice(0, 5).map(e => e.outerHTML.slice(0, 200));
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    prefix = Path(os.environ.get("GPUOPS_BROWSER", "none"))
    if not (prefix / "bin/geckodriver").exists():
        pytest.skip("GPUOPS_BROWSER names no Firefox; `make scenario` installs one where conda-forge has it")
    with firefox(prefix, tmp_path_factory.mktemp("firefox")) as started:
        yield started


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    long_names = {
        "clusters": [{"name": "C" * 80, "hosts": [{"name": "h" * 63 + ".example.com", "graphics": "sharedDirect"}]}],
        "profiles": [{"name": f"{size}".ljust(80, "W"), "vgpu": f"nvidia_l4-{size}q"} for size in (1, 2, 4, 8, 12)],
    }
    long_names["clusters"][0]["hosts"][0].update(devices=["L4"], vms=[{"name": "v" * 80, "vgpus": ["nvidia_l4-4q"]}])
    fleets = {
        "demo": (DEMO_FLEET, "9.0"),
        "troubled": (troubled_fleet(), "9.0"),
        "estimated": (troubled_fleet(), "8.0.3"),
        "long names": (long_names, "9.0"),
        "large": (large_fleet(), "8.0.3"),
    }

    def page(name):
        if not (folder / f"{name}.html").exists():
            with VCenter(*fleets[name]) as vcenter:
                succeeds("gpu_capacity_report", dest=folder, name=name, formats="html", **vcenter.connection)
        return folder / f"{name}.html"

    return page


def printed(browser):
    """The text of each page, after checking that none of it runs into the margins."""
    texts = []
    with pypdfium2.PdfDocument(browser.pdf()) as document:
        for page in document:
            text = page.get_textpage()
            boxes = [text.get_rect(index) for index in range(text.count_rects())]
            assert max(box[2] for box in boxes) < page.get_width() - 25
            texts.append(" ".join(text.get_text_range().split()))
    return texts


def test_the_page_shows_clusters_hosts_gpus_and_findings(browser, pages):
    browser.open(pages("troubled"))
    assert browser.texts("h2") == SECTIONS
    assert browser.texts("nav b") == ["9", "66 GB", "0 GB", "48 GB", "1", "3"]
    assert {"L4 12C 5 9 16 5", "L4 4Q ? ? ? ? see note 1"} <= set(browser.texts(".cards tr"))
    assert {
        "esx2.example.com 7/16 ? 1/4 \u00b7",
        "esx5.example.com ? the host is not responding",
    } <= set(browser.texts(".heat tr"))
    assert (
        "esx2.example.com L4 0000:3b:00.0 locked to 3 GB 3/24 GB busy 60% in 1 h nvidia_l4-3b: esx2-desk-1"
        in browser.texts(".gpus tr")
    )
    assert browser.texts("#stranded tbody tr")[0].startswith(
        "Compute 48 GB The graphics type is not Shared Direct esx6"
    )
    assert browser.texts("#reboots tbody tr")[0].endswith("host \u2192 passthrough esx3.example.com")
    assert "Compute Graphics type shared esx6.example.com" in browser.texts("#drift tr")


def test_the_demo_has_an_owner_and_one_idle_card(browser, pages):
    browser.open(pages("demo"))
    assert browser.texts(".owners tbody tr") == ["/Lab/vm folder 1 3 GB 3 GB 0 GB"]
    assert browser.texts(".idle tbody tr") == ["vdi01.example.com 0000:3b:00.0 3 GB 24 h /Lab/vm desktop-1"]
    assert browser.run("return document.querySelector('.gpus path').getBoundingClientRect().width") > 50


def test_the_estimate_is_marked_and_bounds_are_not_figures(browser, pages):
    browser.open(pages("estimated"))
    assert "The figures are an estimate" in browser.texts("#clusters")[0]
    assert "nvidia_l4-4a/c/q 0 \u22653 4 ? see note 1" in browser.texts(".cards tr")
    assert "\u22653/4" in browser.texts(".heat .unknown")
    assert {"0 full", "0 locked", "0 host in maintenance"} <= set(browser.texts(".heat .zero"))


def test_names_stay_text_and_nothing_is_loaded(browser, pages):
    browser.open(pages("troubled"))
    (text,) = browser.texts("body")
    assert [name for name in ODD_NAMES.values() if name not in text] == []
    assert browser.texts("script, link, [src], [href]:not([href^='#'])") == []
    assert browser.run("return [document.title.slice(0, 12), performance.getEntriesByType('resource').length]") == [
        "GPU capacity",
        0,
    ]
    assert browser.run("return [...document.links].filter(a => !document.querySelector(a.hash)).length") == 0


def test_the_test_browser_is_offline(browser):
    assert browser.run("return navigator.onLine") is False


@pytest.mark.parametrize("width", [500, 1024, 1920])
@pytest.mark.parametrize("name", ["demo", "estimated", "long names"])
def test_nothing_overflows(browser, pages, name, width):
    browser.open(pages(name), width)
    assert browser.run(OVERFLOWING) == []


def test_it_reads_without_colour(browser, pages):
    browser.open(pages("estimated"))
    assert browser.run(LUMINANCE + WORST_CONTRAST) >= 4.5
    for scale in (["zero", "s1", "s2", "s3", "s4"], ["free", "unknown", "stranded", "used"]):
        greys = browser.run(
            LUMINANCE + "return arguments[0].map(s => behind(document.querySelector('.key.' + s)))", scale
        )
        assert min(lighter / darker for lighter, darker in zip(greys, greys[1:])) > 1.18, greys


@pytest.mark.parametrize("name", ["demo", "estimated", "long names"])
def test_a_small_fleet_prints_whole(browser, pages, name):
    browser.open(pages(name))
    texts = printed(browser)
    assert len(texts) <= 3
    assert [section for section in SECTIONS if section not in " ".join(texts)] == []


def test_640_hosts_start_with_an_overview_that_leads_to_each_cluster(browser, pages):
    browser.open(pages("large"), 1280, 1000)
    assert len(browser.texts(".overview tbody tr")) == 20
    assert browser.run("return document.querySelector('.overview').getBoundingClientRect().bottom < innerHeight")
    assert len(set(browser.texts(".heat tbody th"))) == 640
    assert browser.run("return document.querySelectorAll('details[open]').length") == 0

    browser.click(".overview tbody tr:nth-child(12) a")
    top = "return document.elementFromPoint(60, 12).closest('thead').querySelector('th').innerText"
    browser.run("scrollBy(0, 400)")
    assert browser.run(top) == "Cluster 12"

    browser.click("#gpus summary")
    assert browser.run("return document.querySelector('.gpus').checkVisibility()")
    assert browser.run(OVERFLOWING) == []


def test_640_hosts_print_with_what_is_folded_and_with_headings_on_every_page(browser, pages):
    browser.open(pages("large"))
    texts = printed(browser)
    running = set(re.findall(r"c[0-9]+-esx[0-9]+-vm-[0-9]+", pages("large").read_text()))
    assert len(running) > 3000
    assert set(re.findall(r"c[0-9]+-esx[0-9]+-vm-[0-9]+", " ".join(texts))) == running
    headed = re.compile("Host GPU (Mode|Allocated)")
    assert [number for number, text in enumerate(texts) if "-vm-" in text and not headed.search(text)] == []
    assert len(texts) < 90
