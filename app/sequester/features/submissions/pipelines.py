"""Sets up the pipeline for a stored plan. Only workers import this module."""

from sequester.datasets.pinning import materialized
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.sources import service as sources
from sequester.features.submissions.models import Submission
from sequester.values import Dataset
from sequester_worker.judges.load import forget, load
from sequester_worker.judges.model import Judge
from sequester_worker.pipeline import Pipeline, WorkerContext
from sequester_worker.sandbox.run import Container


def pipeline_of(plan: Plan, context: WorkerContext, dataset: Dataset | None = None, *, plain: bool = False) -> Pipeline:
    """Return the plan's pipeline, on its own dataset unless another is given."""

    def load_model(name: str) -> Judge:
        pinned = plan.judges[name]
        with materialized(pinned.spec, pinned.files, context.store) as spec:
            judge = load(spec, pinned.key, context.device, context.models, plain=plain)
        if plain:
            forget(judge)  # or it would push out a judge that the next submission needs
        return judge

    dataset = dataset or sources.dataset(plan.dataset.content)
    return Pipeline(plan.track, dataset, plan.classes, plan.models, load_model, context, plain)


def entrant_of(submission: Submission) -> Container | str:
    return Container(submission.image.image, submission.command) if submission.image else submission.name
