"""Comparing JSON documents."""

from __future__ import annotations


def paths(document, above=()):
    """Every key of a document, with list positions left out."""
    if isinstance(document, list):
        return {path for item in document for path in paths(item, above)}
    if isinstance(document, dict):
        return {above} | {path for key, value in document.items() for path in paths(value, (*above, key))}
    return {above}
