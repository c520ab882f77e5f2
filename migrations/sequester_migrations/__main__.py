"""`python -m sequester_migrations "What changes"` writes the migration that brings the schema up to the models."""

import os
import sys
import tempfile

from alembic import command
from alembic.script import ScriptDirectory

from sequester.infra.database import engine
from sequester.infra.migrate import alembic_config, migrate
from sequester.server.app import create_app

with tempfile.TemporaryDirectory() as home:
    os.environ |= {"SEQUESTER_HOME": home, "SEQUESTER_DATABASE_URL": ""}
    create_app()  # imports every model
    migrate()
    with engine().connect() as connection:
        config = alembic_config(connection)
        number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
        command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04d}")
