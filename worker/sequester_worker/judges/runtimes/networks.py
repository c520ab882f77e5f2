"""Chooses how a torch network of one input size runs. Torch is imported only if there is no export yet."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sequester_worker.judges.model import Network, Runtime
from sequester_worker.judges.runtimes.sessions import exported_network

if TYPE_CHECKING:
    from sequester_worker.judges.runtimes.eager import OnPixels


def network(build: Callable[[], "OnPixels"], runtime: Runtime) -> Network:
    if runtime.exported is None:
        from sequester_worker.judges.runtimes.eager import eager_network

        return eager_network(build(), runtime.device)
    if not runtime.exported.exists():
        from sequester_worker.judges.runtimes.export import export

        export(build(), runtime.exported)
    return exported_network(runtime.exported, 1)
