"""Addresses that vCenter or a host downloads from."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from .errors import InvalidInput
from .text import quoted_text

URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")


def download_url(value: object, option: str, local_paths: bool = False) -> str:
    """With `local_paths`, a file on the machine that does the download passes too."""
    url = quoted_text(value, option)
    try:
        parts = urlsplit(url)
    except ValueError:
        raise InvalidInput(f"{option} is not a URL.") from None
    if "@" in parts.netloc:
        raise InvalidInput(
            f"{option}: a URL must not contain a user name or password, because vCenter shows and logs it."
        )
    is_local = local_paths and parts.scheme in ("", "file") and parts.path.startswith("/")
    if not is_local and (parts.scheme not in ("http", "https") or not parts.hostname):
        kinds = "an http or https URL" + (", or an absolute path on the host" if local_paths else "")
        raise InvalidInput(f"{option}: '{shown(url)}' is not {kinds}.")
    return url


def shown(url: str) -> str:
    """The query of a signed URL is a credential, so messages leave it out."""
    return url.partition("?")[0]
