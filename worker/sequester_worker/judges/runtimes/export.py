"""A torch network to an ONNX file that is known to give the same outputs."""

import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from sequester.values import Floats
from sequester_worker.judges.model import Network
from sequester_worker.judges.runtimes.eager import OnPixels, eager_network
from sequester_worker.judges.runtimes.sessions import exported_network
from sequester_worker.judges.runtimes.winograd import Rewriter

OPSET = 20
TOLERANCE = 1e-4  # of an output's largest value
KEPT_EXPORTS = 16

log = logging.getLogger(__name__)


def exported_or_eager(module: OnPixels, path: Path) -> Network:
    eager = eager_network(module, "cpu")
    width, height = module.size
    probe = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    [expected] = eager.run([probe])
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        try:
            _write(module, torch.from_numpy(probe[None]), draft)
            network = exported_network(draft)
            _compare(network.run([probe])[0], expected)
        except (OSError, MemoryError):
            raise  # another worker would export this model, and their evidence must agree
        except Exception as error:  # neither the exporter's errors nor the runtime's share a type
            log.warning("%s runs in torch, since its export failed: %.300s", type(module.body).__name__, error)
            return eager
        draft.replace(path)
    for stale in sorted(path.parent.glob("*.onnx"), key=_last_use)[:-KEPT_EXPORTS]:
        stale.unlink(missing_ok=True)
    return network


def _write(module: OnPixels, pixels: torch.Tensor, path: Path) -> None:
    # A failing export prints its whole graph, and stdout may be carrying JSON.
    torch._C._jit_set_onnx_log_output_stream("stderr")
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # The tracing exporter takes seconds, and at one fixed shape its limits do not matter.
        torch.onnx.export(module, (pixels,), str(path), input_names=["pixels"], opset_version=OPSET, dynamo=False)
    model = onnx.load_model_from_string(path.read_bytes())
    Rewriter(model).rewrite()
    path.write_bytes(model.SerializeToString())


def _compare(outputs: Sequence[Floats], expected: Sequence[Floats]) -> None:
    for ours, theirs in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=TOLERANCE * np.abs(theirs).max())


def _last_use(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # another worker removed it
        return 0
