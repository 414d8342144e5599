"""A headless Firefox that opens files and has no network. The set-up installs it, and GPUOPS_BROWSER says where."""

from __future__ import annotations

import base64
import contextlib
import http.client
import json
import os
import re
import subprocess
import time
from pathlib import Path

# Offline from the start, with no name look-ups. The driver talks to Firefox over loopback, which stays open.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.manage-offline-status": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "app.update.disabledForTesting": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}


class Browser:
    """The few WebDriver commands that the tests need."""

    def __init__(self, port):
        self.port, self.session = port, ""

    def send(self, method, path="", body=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            content = None if body is None else json.dumps(body)
            connection.request(method, f"/session{self.session}{path}", content, {"Content-Type": "application/json"})
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def open(self, path, width=1280, height=900):
        self.send("POST", "/window/rect", {"width": width, "height": height})
        self.send("POST", "/url", {"url": "about:blank"})
        self.send("POST", "/url", {"url": Path(path).as_uri()})

    def run(self, script, *args):
        return self.send("POST", "/execute/sync", {"script": script, "args": args})

    def texts(self, selector):
        """What a reader sees of each element."""
        found = self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector)
        return [" ".join(text.split()) for text in found]

    def click(self, selector):
        (element,) = self.send("POST", "/element", {"using": "css selector", "value": selector}).values()
        self.send("POST", f"/element/{element}/click", {})

    def screenshot(self):
        return base64.b64decode(self.send("GET", "/screenshot"))

    def pdf(self, pages=()):
        """On A4 with the defaults of a print dialog: no backgrounds asked for, and here no shrinking to fit."""
        options = {"page": {"width": 21.0, "height": 29.7}, "shrinkToFit": False, "pageRanges": pages}
        return base64.b64decode(self.send("POST", "/print", options))


@contextlib.contextmanager
def firefox(prefix, folder):
    log, fonts = folder / "geckodriver.log", folder / "fonts.conf"
    # Only the fonts that came with it, so that the layout is the same on every machine.
    fonts.write_text(
        f"<fontconfig><dir>{prefix}/fonts</dir><cachedir>{folder}/fonts</cachedir>"
        '<match><edit name="family" mode="append_last"><string>Ubuntu</string></edit></match></fontconfig>'
    )
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    env |= {"HOME": str(folder), "LD_LIBRARY_PATH": str(prefix / "lib"), "FONTCONFIG_FILE": str(fonts)}
    command = [prefix / "bin/geckodriver", "--port=0", "--websocket-port=0", f"--profile-root={folder}"]
    with log.open("w") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as driver:
        try:
            while not (listening := re.search(r"Listening on 127\.0\.0\.1:([0-9]+)\n", log.read_text())):
                assert driver.poll() is None, log.read_text()
                time.sleep(0.05)
            browser = Browser(int(listening[1]))
            (binary,) = prefix.resolve().glob("bin/FirefoxApp/**/firefox")
            options = {"binary": str(binary), "args": ["-headless", "-offline"], "prefs": PREFERENCES}
            started = browser.send("POST", body={"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}})
            browser.session = f"/{started['sessionId']}"
            try:
                yield browser
            finally:
                browser.send("DELETE")
        finally:
            driver.terminate()
