"""Outside tasks/ and outputs/, no code or template names a task or a kind of output. import-linter checks imports."""

import ast
import re

import pytest

from sequester.plugins.outputs import output_kinds
from sequester.plugins.tasks import tasks
from tests.support.manual import ROOT

TYPES = {"Detections", "TruthBoxes", "Objects", "ClassScores", "ChartRegions", "ChartMeasurements", "Ratings"}
NAMES = {
    *(name for task in tasks().values() for name in (task.name, task.judge, *task.protocols, *task.models)),
    *(metric.name for task in tasks().values() for metric in task.metrics),
    *(name for task in tasks().values() for name in task.formats),
    *output_kinds(),
} - {None}
# Each has another meaning too, such as a dataset's key, a table's column or a library.
COMMON = {"images", "reference", "classes", "charts", "ratings", "raters", "rating", "onnx", "transformers"}
EXEMPT = {
    "app/sequester/values.py": "the manual promises its types under this name",
    "app/sequester/features/studies/answers.py": "a study's answers are the evidence of the ratings task",
    "app/sequester/cli/demo_data/photos.py": "it writes the demo's own dataset",
}


def named_in_python(text):
    found = set()
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Name(id=name) if name in TYPES:
                found.add(name)
            case ast.Attribute(value=owner, attr="boxes" | "objects" | "charts") if "truth" in ast.unparse(owner):
                found.add(ast.unparse(node))
            case ast.Constant(value=str(name)) if name in NAMES - COMMON:
                found.add(name)
            case ast.Compare():
                found.update(compared(ast.unparse(node)))
    return found


def compared(text):
    """Find a track's outputs, a judge, a task or a format where it is compared with a name."""
    subject, name = r"\w*(?:outputs|task|judges?|format|protocol|metrics?)\b", rf"""['"](?:{"|".join(NAMES)})['"]"""
    return re.findall(rf"{subject} (?:[=!]=|(?:not )?in) \(?{name}|{name} (?:not )?in [\w.]*{subject}", text)


def test_no_other_code_or_template_names_a_task_or_a_kind_of_output():
    found = {}
    for file in (file for top in ("app", "worker", "frontend") for file in (ROOT / top).rglob("*")):
        path = file.relative_to(ROOT).as_posix()
        if file.suffix in (".py", ".html") and not re.match("app/sequester/(tasks|outputs)/", path):
            found[path] = (named_in_python if file.suffix == ".py" else compared)(file.read_text())
    assert {path for path, names in found.items() if names} == EXEMPT.keys(), {p: n for p, n in found.items() if n}


@pytest.mark.parametrize(
    "line",
    [
        "track.outputs == 'images'",
        "'raters' in track.all_judges",
        "isinstance(found, Detections)",
        "truth.boxes",
        "{'detection': 1}",
        "metric == 'psnr'",
    ],
)
def test_such_a_name_is_noticed(line):
    assert named_in_python(line)
