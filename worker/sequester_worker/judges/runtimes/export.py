"""Exports a torch network to ONNX, and checks that it gives the same outputs."""

import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from sequester.values import Floats, Pixels
from sequester_worker.judges.model import Network
from sequester_worker.judges.runtimes.dense import share_dense_layers
from sequester_worker.judges.runtimes.eager import OnPixels, eager_network
from sequester_worker.judges.runtimes.graph import Graph
from sequester_worker.judges.runtimes.sessions import exported_network, weights_of
from sequester_worker.judges.runtimes.winograd import Rewriter

TOLERANCE = 1e-4  # of an output's largest value
KEPT_EXPORTS = 16
DRAFT_SECONDS = 3600

log = logging.getLogger(__name__)


def exported_or_eager(build: Callable[[], OnPixels], path: Path) -> Network:
    module = build()
    name, (width, height) = type(module.body).__name__, module.size
    probe = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    [expected] = eager_network(module, "cpu").run([probe])
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        try:
            _write(module, draft)
            del module  # before the runtime makes its own copy of the weights
            network = exported_network(draft)
            _check(network, probe, expected)
        except (OSError, MemoryError):
            raise  # another worker would export this model, and their evidence must agree
        except Exception as error:  # neither the exporter's errors nor the runtime's share a type
            log.warning("%s runs in torch, since its export failed: %.300s", name, error)
            return eager_network(build(), "cpu")
        weights_of(draft).replace(weights_of(path))
        draft.replace(path)
    _tidy(path.parent)
    return network


def _write(module: OnPixels, path: Path) -> None:
    graph = Graph(module)
    Rewriter(graph).rewrite()
    share_dense_layers(graph)
    graph.write(path)


def _check(network: Network, probe: Pixels, expected: Sequence[Floats]) -> None:
    """Check that the export is close to torch, and gives identical bits at any place in a batch of any size."""
    [alone] = network.run([probe])
    for ours, theirs in zip(alone, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=TOLERANCE * np.abs(theirs).max())
    for outputs in network.run([probe] * network.batch):
        np.testing.assert_equal(outputs, alone)


def _tidy(folder: Path) -> None:
    for stale in sorted(folder.glob("*.onnx"), key=_last_use)[:-KEPT_EXPORTS]:
        stale.unlink(missing_ok=True)
        weights_of(stale).unlink(missing_ok=True)
    for draft in folder.glob(f"{tempfile.gettempprefix()}*"):  # of a worker that was killed
        if _last_use(draft) < time.time() - DRAFT_SECONDS:
            shutil.rmtree(draft, ignore_errors=True)


def _last_use(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # another worker removed it
        return 0
