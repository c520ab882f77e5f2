"""docs/plugins.md shows the plugin that is tested, and describes every field of the interfaces."""

import re
from dataclasses import fields

import pytest

from sequester.plugins.metrics import Metric
from sequester.plugins.outputs import OutputKind
from sequester.plugins.tasks import Format, Task
from tests.support.manual import ROOT, blocks

PAGE = (ROOT / "docs/plugins.md").read_text()


@pytest.mark.parametrize(
    ("file", "language"), [("crowd_counting.py", "python"), ("pyproject.toml", "toml"), ("challenge.toml", "toml")]
)
def test_the_example_is_the_tested_plugin(file, language):
    assert (ROOT / "tests/plugins/counting" / file).read_text() in blocks(PAGE, language)


@pytest.mark.parametrize("interface", [Task, Format, OutputKind, Metric])
def test_each_field_has_a_row(interface):
    section = PAGE.split(f"\n## {interface.__name__}\n")[1].split("\n## ")[0]
    assert sorted(re.findall(r"(?m)^\| `(\w+)", section)) == sorted(each.name for each in fields(interface))
