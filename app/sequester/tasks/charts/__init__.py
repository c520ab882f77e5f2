"""Calibration charts: what does an enhancer do to contrast, fine lines and colours?"""

from sequester.datasets.image_files import decode
from sequester.plugins.metrics import Metric
from sequester.plugins.tasks import Format, Kit, Task
from sequester.tasks.charts import drawing, evidence, metrics, truth
from sequester.values import ChartMeasurements

TASK = Task(
    name="charts",
    evidence=ChartMeasurements,
    metrics=[
        Metric(name=name, task="charts", scorer=metrics.scorer, lower_is_better=name == "delta-e")
        for name in ("contrast", "resolution", "delta-e")
    ],
    formats={"images": Format(truth.read_dataset, ("charts",))},
    truth_key="charts",
    needs="calibration charts (the key charts)",
    truth_may_lack=True,  # charts that are only reported may be absent, as from a dry run's data
    judge="charts",
    examine=lambda given: evidence.read_charts(
        lambda item: decode(given.store.path(given.outputs[item].blob)), given.dataset.truth
    ),
    judged_items=lambda _, known: sorted(set(known.charts.item.tolist())) if known.charts else [],
    kits={
        "charts": Kit(
            "Draw degraded calibration charts, with their regions and a challenge that scores them.",
            drawing.chart_files,
            "Next: sequester try {folder}/challenge.toml charts/test baseline:unsharp",
        )
    },
)
