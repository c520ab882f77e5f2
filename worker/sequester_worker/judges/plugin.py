"""An operator's own judges. Only code that is installed on the worker can be named."""

from collections.abc import Callable
from importlib.metadata import entry_points

from sequester.errors import Refusal
from sequester.plugins.tasks import tasks
from sequester.spec.judges import PluginSpec
from sequester_worker.judges.model import Model, Runtime

GROUP = "sequester.judges"


def load(spec: PluginSpec, runtime: Runtime) -> Model:
    installed = entry_points(group=GROUP)
    if spec.plugin not in installed.names:
        names = ", ".join(sorted(installed.names)) or "none"
        raise Refusal(
            f"The worker has no judge plugin {spec.plugin!r} (installed: {names}). "
            f"Ask the operator to install the package that adds it to the entry points of {GROUP}."
        )
    build: Callable[[PluginSpec, str], Model] = installed[spec.plugin].load()
    model = build(spec, runtime.device)
    if bool(model.classes) != tasks()[spec.task].models_name_classes:
        has = "names classes" if model.classes else "names no classes"
        raise Refusal(f"The plugin {spec.plugin!r} {has}, so it cannot do {spec.task}. Check `task`.")
    return model
