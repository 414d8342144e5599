"""Password hashes, as Dex takes them."""

from __future__ import annotations

from ..._core.io.libraries import missing_library
from ..secrets import BCRYPT_HASH

try:
    import bcrypt
except ImportError:
    HAS_BCRYPT = False
else:
    HAS_BCRYPT = True

COST = 12


def is_hash_of(password: str, hashed: str | None) -> bool:
    """False, too, where it cannot be told."""
    if not HAS_BCRYPT or not hashed or not BCRYPT_HASH.fullmatch(hashed):
        return False
    try:
        return bool(bcrypt.checkpw(password.encode(), hashed.encode()))
    except ValueError:
        return False


def hash_of(password: str, stored: str | None) -> str:
    """A hash is salted, so the stored one is kept while it fits."""
    if not HAS_BCRYPT:
        raise missing_library("bcrypt")
    if stored and is_hash_of(password, stored):
        return stored
    return str(bcrypt.hashpw(password.encode(), bcrypt.gensalt(COST)).decode())
