"""Carry the user's pip settings into the private home. ansible-test hands its pip nothing but HOME and PATH."""

from __future__ import annotations

import ast
import configparser
import os
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

from . import environment
from .checkout import ToolError, build_dir, link


def _user_settings() -> dict[str, str]:
    command = [environment.python(), "-m", "pip", "config", "list"]
    listing = subprocess.run(command, env=os.environ | {"PIP_QUIET": "0"}, capture_output=True, text=True, check=False)
    if listing.returncode:
        raise ToolError(f"Could not read pip's settings: {listing.stdout}{listing.stderr}")
    entries = [line.partition("=") for line in listing.stdout.splitlines()]
    return {
        key.removeprefix(section): os.path.expanduser(ast.literal_eval(value))
        for section in ("global.", "install.", ":env:.")  # in rising precedence
        for key, separator, value in entries
        if key.startswith(section)
    }


def _network_settings(index_url: str | None) -> dict[str, str]:
    """Return as pip settings what pip would have taken from general variables."""
    index = urllib.parse.urlsplit(index_url or "")
    proxies = urllib.request.getproxies()
    bypassed = index.hostname and urllib.request.proxy_bypass(index.hostname)
    settings = {
        "proxy": None if bypassed else proxies.get(index.scheme or "https") or proxies.get("all"),
        "cert": next(filter(None, map(os.getenv, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"))), None),
    }
    return {name: value for name, value in settings.items() if value}


def export_pip_settings() -> None:
    user = _user_settings()
    ours = {"cache-dir": str(build_dir() / "cache/pip"), "user": "0", "quiet": "1", "disable-pip-version-check": "1"}
    config = configparser.RawConfigParser()
    config["global"] = _network_settings(user.get("index-url")) | user | ours
    for name in ("config-file", "log"):
        config.remove_option("global", name)

    path = environment.home() / ".pip/pip.conf"
    path.parent.mkdir(exist_ok=True)
    # An index or proxy URL may hold a password.
    path.touch(mode=0o600)
    with path.open("w") as file:
        config.write(file)
    netrc = Path(os.environ.get("NETRC") or Path.home() / ".netrc")
    if netrc.exists() and netrc.parent != environment.home():
        link(environment.home() / ".netrc", netrc.resolve())
