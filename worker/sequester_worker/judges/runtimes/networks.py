"""Chooses how a torch network of one input size runs. Torch is imported only if there is no export yet."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from sequester_worker.judges.model import Network, Runtime
from sequester_worker.judges.runtimes.sessions import DamagedExport, exported_network

if TYPE_CHECKING:
    from sequester_worker.judges.runtimes.eager import OnPixels


def network(build: Callable[[], "OnPixels"], runtime: Runtime) -> Network:
    if runtime.exported is None:
        from sequester_worker.judges.runtimes.eager import eager_network

        return eager_network(build(), runtime.device)
    with suppress(FileNotFoundError, DamagedExport):  # then it is made again
        os.utime(runtime.exported)
        return exported_network(runtime.exported)
    from sequester_worker.judges.runtimes.export import exported_or_eager

    return exported_or_eager(build, runtime.exported)
