"""Record the versions of methods, and write out what each stored judge meant, since some defaults have changed."""

import json
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
import tomlkit
from alembic import op
from tomlkit.exceptions import TOMLKitError

revision = "0002"
down_revision = "0001"

JSON = sa.JSON(none_as_null=True)
DARKNET = {"yolo_floor": 0.2, "resize": "stretch"}
ULTRALYTICS = {"resize": "stretch", "nms_iou": 0.45, "min_score": 0.005, "max_detections": 1000}


def upgrade() -> None:
    op.add_column("sources", sa.Column("format_version", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("boards", sa.Column("failed", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("boards", sa.Column("carried", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("phases", sa.Column("published_id", sa.Integer()))
    op.add_column("evidence", sa.Column("libraries", JSON))
    for column in ("libraries", "wrote", "extremes"):
        op.add_column("runs", sa.Column(column, JSON))
    op.drop_table("blob_contents")

    _rewrite("sources", "definition", JSON, _judge)
    _rewrite("challenges", "definition", JSON, _challenge)
    _rewrite("revisions", "definition", JSON, _challenge)
    _rewrite("revisions", "outline", JSON, _challenge)
    _rewrite("drafts", "checked", JSON, lambda checked: checked | {"definition": _challenge(checked["definition"])})
    _rewrite("drafts", "text", sa.String(), _draft)
    _rewrite("plans", "body", sa.String(), _plan)
    _cap_times()


def _cap_times() -> None:
    """Cap the time of a run that ended in time but was recorded a moment later, so that it breaks no limit."""
    connection = op.get_bind()
    capped = sa.text(
        "UPDATE runs SET seconds = :most WHERE failure IS NULL AND seconds > :most AND seconds < :late "
        "AND submission_id IN (SELECT id FROM submissions WHERE phase_id = :phase)"
    )
    plans = sa.text("SELECT phases.id, body FROM phases JOIN plans ON plans.id = current_id")
    for phase, body in connection.execute(plans).all():
        most = json.loads(body)["track"]["time_limit"]
        connection.execute(capped, {"most": most, "late": most + 1, "phase": phase})


def _rewrite(name: str, column: str, kind: Any, change: Callable[[Any], Any]) -> None:
    table, connection = sa.table(name, sa.column("id"), sa.column(column, kind)), op.get_bind()
    for number, value in connection.execute(sa.select(table).where(table.c[column].is_not(None))).all():
        connection.execute(table.update().where(table.c.id == number).values({column: change(value)}))


def _judge(table: Any) -> Any:
    is_ultralytics = table.get("kind") == "onnx" and table.get("output") in ("yolov5", "yolov8")
    for key, value in (DARKNET if table.get("kind") == "darknet" else ULTRALYTICS if is_ultralytics else {}).items():
        if key not in table:
            table[key] = value
    return table


def _challenge(tables: dict[str, Any]) -> dict[str, Any]:
    for judge in tables["judges"].values():
        _judge(judge)
    for dataset in tables["datasets"].values():
        dataset["allow_overlap"] = False
    return tables


def _draft(text: str) -> str:
    """Write out the judges' defaults in a draft. A draft may hold mistakes, and one that is not TOML stays as it is."""
    try:
        document = tomlkit.parse(text)
    except (TOMLKitError, RecursionError):
        return text
    judges = document.get("judges")
    for judge in judges.values() if isinstance(judges, dict) else ():
        if isinstance(judge, dict):
            _judge(judge)
    return tomlkit.dumps(document)


def _plan(body: str) -> str:
    plan = json.loads(body)
    for judge in plan["judges"].values():
        _judge(judge["spec"])
    return json.dumps(plan | {"classes": plan["dataset"]["classes"]})
