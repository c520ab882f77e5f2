"""Loads a judge from its spec, and keeps it loaded."""

import gc
import importlib
import sys
from pathlib import Path

from sequester.errors import Refusal
from sequester.spec.judges import JudgeSpec
from sequester.spec.versions import METHODS
from sequester.storage.packing import fingerprint
from sequester_worker.judges.model import Judge, Loader, Runtime

KEPT = 6  # the judges of the largest protocol, and one more

_loaded: dict[tuple[str, str], Judge] = {}  # by the judge's key and device, least recently used first


def load(spec: JudgeSpec, key: str, device: str, cache: Path, *, plain: bool = False) -> Judge:
    """Return the judge. `key` identifies the spec and its files, which are not read after this call.

    `plain` runs the model in plain torch.
    """
    device = device_for(spec, device)
    # The device is left out, so that on a mix of workers an unchanged image still gets the baseline's evidence.
    judge_key = fingerprint(key, plain, METHODS["judges"])
    judge = _loaded.pop((judge_key, device), None)
    if judge is None:
        if len(_loaded) >= KEPT:
            del _loaded[next(iter(_loaded))]
        exported = cache / f"{judge_key}.onnx" if device == "cpu" and not plain else None
        judge = _build(spec, judge_key, Runtime(device, exported))
    _loaded[judge_key, device] = judge
    return judge


def device_for(spec: JudgeSpec, offered: str) -> str:
    return "cpu" if spec.only_on_cpu else offered


def forget(judge: Judge) -> None:
    for place in [place for place, kept in _loaded.items() if kept is judge]:
        del _loaded[place]


def release_gpu() -> None:
    """Free the GPU memory of every judge that the caller no longer holds."""
    for place in [place for place in _loaded if place[1] != "cpu"]:
        del _loaded[place]
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()


def _build(spec: JudgeSpec, key: str, runtime: Runtime) -> Judge:
    for name, path in spec.paths().items():
        if not path.is_file():
            raise Refusal(f"The judge's `{name}`, {path.name}, is not a file. Check the path.")
    loader: Loader = importlib.import_module(spec.loader).load
    return Judge(key, loader(spec, runtime), spec.task)
