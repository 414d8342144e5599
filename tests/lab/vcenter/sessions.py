"""Logins. SOAP and REST share the pool, but not their tokens."""

from __future__ import annotations

import secrets

from .model import Session
from .state import State


def log_in(state: State, protocol: str, username: str, password: str) -> Session | None:
    user = state.check_credentials(username, password)
    if user is None:
        state.failed_logins += 1
        return None
    state.logins += 1
    session = Session(secrets.token_hex(16), protocol, user, state.clock.now())
    state.sessions[session.key] = session
    return session


def find(state: State, protocol: str, key: str | None) -> Session | None:
    session = state.sessions.get(key or "")
    return session if session and session.protocol == protocol else None
