"""The option when_in_use of the modules that configure hosts' devices."""

from __future__ import annotations

WHEN_IN_USE = {"type": "str", "choices": ["fail", "defer"], "default": "fail"}
THE_ROLE_EVACUATES = "The role esxi_gpu evacuates the host for you if you set esxi_gpu_allow_reboot."
