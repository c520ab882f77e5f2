import subprocess
import sys

CHECK = """
from alembic import command
from sequester.infra.database import engine
from sequester.infra.migrate import alembic_config
from sequester.server.app import create_app

create_app()
with engine().connect() as connection:
    command.check(alembic_config(connection))
"""


def test_the_migrations_build_exactly_the_models_schema(either):
    done = subprocess.run([sys.executable, "-c", CHECK], env=either.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
