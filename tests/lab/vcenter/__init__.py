"""A stateful stand-in for vCenter. See tests/lab/README.md."""

from __future__ import annotations

from .capacity import NoRoom
from .fleet import DEMO_FLEET
from .fleet_items import FleetError
from .model import Event
from .state import State
from .switches import Switches
from .traffic import Request
from .vcenter import VCenter

__all__ = ["DEMO_FLEET", "Event", "FleetError", "NoRoom", "Request", "State", "Switches", "VCenter"]
