from __future__ import annotations

from .management import ManagementCluster

__all__ = ["ManagementCluster"]
