"""Finds what is built in and what an operator has installed."""

from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pkgutil import iter_modules
from typing import Any, TypeVar

from sequester.errors import Refusal

T = TypeVar("T")


def find_all(group: str, attribute: str, interface: type[T]) -> dict[str, T]:
    """Load each folder of the package `group`, then each entry point of that group, and return them by name.

    A built-in name cannot be replaced.
    """
    folders = [folder.name for folder in iter_modules(import_module(group).__path__)]
    built_in = [EntryPoint(name, f"{group}.{name}:{attribute}", group) for name in folders]
    found: dict[str, T] = {}
    for point in [*built_in, *entry_points(group=group)]:
        offered = load(point)
        if not isinstance(offered, interface):
            raise Refusal(f"{point.value} in {group} must be a {interface.__module__}.{interface.__name__}.")
        found.setdefault(vars(offered)["name"], offered)
    return found


def load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except (ImportError, AttributeError) as error:
        raise Refusal(f"{point.value} in {point.group} cannot be loaded: {error}. Reinstall its package.") from error
