"""What the manual names is there: commands, options, keys, pages and settings."""

import ast
import re
import shlex
import tomllib

import pytest
from typer.main import get_command

from sequester.cli import app
from sequester.features.accounts.settings import AccountSettings
from sequester.features.uploads.limits import Limits
from sequester.infra.mail import MailSettings
from sequester.infra.settings import Settings
from sequester.spec.load import parse_challenge
from tests.support.challenges import merged
from tests.support.manual import MARKDOWN, PAGES, ROOT, blocks, inline

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
CLI = get_command(app)
SETTING = re.compile(r"SEQUESTER_[A-Z_]*[A-Z]\b")


def calls(shell):
    """The arguments of each `sequester` in these lines."""
    found = re.findall(r"(?m)(?:^|\s)sequester ([^|>)\n]*)", shell.replace("\\\n", ""))
    return [shlex.split(arguments, comments=True) for arguments in found]


def fault(words, *, whole):
    """A mention in a sentence need not be whole: it may leave out arguments and values."""
    command, rest = CLI, [word for word in words if word != "..."]
    while rest and hasattr(command, "commands") and not rest[0].startswith("-"):
        if not (command := command.get_command(None, rest.pop(0))):
            return "no such command"
    options = {
        "--help",
        *(
            name
            for each in command.get_params(command.context_class(command))
            for name in (*each.opts, *each.secondary_opts)
        ),
    }
    if unknown := [word for word in rest if word.startswith("--") and word.partition("=")[0] not in options]:
        return f"no such option: {unknown}"
    if not whole or "..." in words:
        return None
    given, extra, _ = command.make_parser(command.context_class(command)).parse_args(rest)
    missing = [
        each.name
        for each in command.params
        if each.required and not isinstance(given.get(each.name), str | tuple | list)
    ]
    return f"missing {missing}, extra {extra}" if missing or extra else None


@each_page
def test_commands_and_their_options_exist(page):
    text = page.read_text()
    lines = [(words, True) for block in blocks(text, "sh") for words in calls(block)]
    mentions = [(words, False) for span in inline(text, "code_inline") for words in calls(span.content)]
    assert {shlex.join(words): why for words, whole in lines + mentions if (why := fault(words, whole=whole))} == {}


@pytest.mark.parametrize("line", ["revel a/b/c", "team make a b", "reveal a/b/c --now", "reveal", "reveal a/b/c d"])
def test_a_wrong_command_is_noticed(line):
    assert fault(*calls(f"sequester {line}"), whole=True)


def test_every_command_is_in_the_manual():
    named = {
        words[0] for page in PAGES for words in calls(page.read_text().replace("`", "\n").replace("'", "")) if words
    }
    assert set(CLI.commands) - named == set()


def completed(example):
    """A whole challenge around an example that shows only some of its tables."""
    if "slug" in example:
        return example
    phases = {"test": {"dataset": "photos"}}
    tracks = {
        "enhance": {"protocol": "ug2-2019-detection", "judges": ["yunet"], "phases": phases},
        "detect": {"protocol": "ug2-2019-poor-visibility", "phases": phases},
    }
    datasets = {"photos": {"format": "voc", "images": "images", "truth": "labels"}}
    if "datasets" not in example:
        datasets["test"] = datasets["photos"]
    names = {"yunet", "yolov3", "detr"} - set(example.get("judges", ()))
    judges = {name: {"kind": "yunet", "weights": "yunet.onnx"} for name in names}
    return merged({"slug": "c", "title": "C", "datasets": datasets, "judges": judges, "tracks": tracks}, example)


@each_page
def test_examples_of_toml_and_python_are_valid(page):
    for example in map(tomllib.loads, blocks(page.read_text(), "toml")):
        if "project" not in example and example.get("slug") != "crowds":  # tests/plugins runs a plugin's files
            parse_challenge(completed(example))
    for example in blocks(page.read_text(), "python"):
        imports = [each for each in ast.parse(example).body if isinstance(each, ast.Import | ast.ImportFrom)]
        exec(ast.unparse(ast.Module(imports, [])), {})


def anchors(page):
    tokens = MARKDOWN.parse(page.read_text())
    titles = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = [each.attrs.get("href") or each.attrs["src"] for each in inline(page.read_text(), "link_open", "image")]
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    assert [(file, at) for file, at in links(page) if not file.exists() or (at and at not in anchors(file))] == []


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) - {file for file, _ in links(ROOT / "README.md")} == set()


def test_the_settings_in_the_manual_are_those_that_exist():
    classes = (Settings, AccountSettings, MailSettings, Limits)
    existing = {f"{each.model_config['env_prefix']}{name}".upper() for each in classes for name in each.model_fields}
    readers = [ROOT / "app/sequester/cli/login.py", ROOT / "docker-compose.yml", ROOT / "gpu-runner/join"]
    readers += [*ROOT.glob("deploy/*.yml"), *ROOT.glob("gpu-runner/*.yml")]
    existing |= {name for file in readers for name in SETTING.findall(file.read_text())}
    existing.remove("SEQUESTER_SETTINGS")  # `join` passes it to its own Compose file
    assert {name for page in PAGES for name in SETTING.findall(page.read_text())} == existing
