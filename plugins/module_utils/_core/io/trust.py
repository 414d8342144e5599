"""Which certificates are trusted: the same on every Python."""

from __future__ import annotations

import ssl

# ssl.VERIFY_X509_PARTIAL_CHAIN, which Python 3.9 does not name.
PARTIAL_CHAIN = 0x80000


def with_our_rules(context: ssl.SSLContext) -> ssl.SSLContext:
    """Chain, dates and name are verified. Any certificate that was given is an anchor, also an intermediate CA.

    Python 3.13 would refuse one without key identifiers, as older certificate authorities issue them.
    """
    context.verify_flags = ssl.VerifyFlags(context.verify_flags & ~ssl.VERIFY_X509_STRICT | PARTIAL_CHAIN)
    return context
