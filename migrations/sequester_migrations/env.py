from typing import Any, Literal

from alembic import context

from sequester.infra.database import Base, Moment


def _render(kind: str, thing: Any, _: Any) -> str | Literal[False]:
    # A migration must not import the models' code, which will change.
    return "sa.DateTime(timezone=True)" if kind == "type" and isinstance(thing, Moment) else False


connection = context.config.attributes["connection"]
context.configure(connection=connection, target_metadata=Base.metadata, render_as_batch=True, render_item=_render)
with context.begin_transaction():
    context.run_migrations()
