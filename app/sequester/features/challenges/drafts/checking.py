"""What `sequester apply` checks before it uploads, for a draft."""

import re
from collections.abc import Iterator

from sequester.errors import Refusal
from sequester.features.challenges.drafts import files, text
from sequester.features.challenges.revisions.models import Revision
from sequester.spec.challenge import ChallengeSpec
from sequester.spec.judges import HubSpec, JudgeSpec
from sequester.spec.load import parse_challenge

PART = r"\w[\w.-]{0,95}"
REPOSITORY = re.compile(rf"({PART}/)?{PART}", re.ASCII)
HUB_REVISION = re.compile(rf"{PART}(/{PART}){{0,3}}", re.ASCII)


def parsed(source: str, slug: str) -> ChallengeSpec:
    spec = parse_challenge(text.read(source)).with_sources(files.normalized)
    if spec.slug != slug:
        raise Refusal(f"slug: this is the challenge {slug!r}, not {spec.slug!r}.")
    return spec


def problems(spec: ChallengeSpec, tree: files.Tree, base: Revision | None) -> list[str]:
    found = [f"{name}.{problem}" for name, table in spec.sources().items() for problem in files.absent(table, tree)]
    earlier = files.placed(ChallengeSpec.model_validate(base.definition)).judges if base else {}
    for name, judge in spec.judges.items():
        found += [f"judges.{name}.{problem}" for problem in _hub_problems(judge, earlier.get(name))]
    return found


def _hub_problems(judge: JudgeSpec, earlier: JudgeSpec | None) -> Iterator[str]:
    if not isinstance(judge, HubSpec) or not judge.model:
        return
    if not REPOSITORY.fullmatch(judge.model) or ".." in judge.model:
        yield "model: give the name of a hub model, which reads owner/name. An address is never fetched."
    if judge.revision and (not HUB_REVISION.fullmatch(judge.revision) or ".." in judge.revision):
        yield "revision: give a branch, a tag or a commit."
    if isinstance(earlier, type(judge)) and (earlier.model, earlier.revision) != (judge.model, judge.revision):
        for key in judge.paths().keys() & earlier.paths().keys():
            if judge.paths()[key] == earlier.paths()[key]:
                yield f"{key}: that file is of the earlier model. Remove the key to fetch the new one's, or upload it."
