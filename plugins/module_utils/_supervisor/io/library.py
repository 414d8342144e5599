"""Content libraries."""

from __future__ import annotations

from ..._core.io.waiting import in_parallel
from ..._vcenter.io.rest import Rest, segment

LIBRARIES = "/content/library"


def read_library_names(rest: Rest) -> dict[str, str]:
    """Names by id. vCenter lists only the ids, and names need not be unique."""
    ids = rest.get(LIBRARIES, "list the content libraries")
    found = in_parallel(lambda key: rest.find(f"{LIBRARIES}/{segment(key)}", "read a content library"), ids)
    return {key: library["name"] for key, library in zip(ids, found) if library}
