"""Install conda-forge packages with no conda. Runs in the venv: conda_install PREFIX CACHE SPEC..."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path

NO_BUILD = 3


async def install(prefix: Path, cache: Path, specs: Sequence[str]) -> int:
    # Imported here, because set-up reads NO_BUILD before there is a venv.
    import rattler
    from rattler import exceptions

    try:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=cache / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)
    except exceptions.SolverError as error:
        print(error, file=sys.stderr)
        return NO_BUILD
    except (exceptions.GatewayError, exceptions.InstallerError) as error:
        print(f"conda-forge: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    status = asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    sys.stderr.flush()
    # rattler's threads can still call into Python while it shuts down, which aborts a finished install.
    os._exit(status)
