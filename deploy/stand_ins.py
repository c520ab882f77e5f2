"""Base images made with debootstrap, for rehearsing where none can be pulled.

Each copies only what the compose file relies on in the official image. None is fit for production.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = "python3,python3-venv,postgresql,redis-server,wget,ca-certificates"
POSTGRES = """#!/bin/sh -e
run="setpriv --reuid=postgres --regid=postgres --clear-groups"
install -d -o postgres -m 700 "$PGDATA"
if [ ! -s "$PGDATA/PG_VERSION" ]; then
    $run initdb --username "$POSTGRES_USER" --pwfile "$POSTGRES_PASSWORD_FILE" --encoding UTF8
    echo "CREATE DATABASE $POSTGRES_USER" | $run postgres --single postgres
    echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
    echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
fi
exec $run "$@"
"""
RECIPES = {
    "PYTHON_IMAGE": """ENV PIP_NO_INDEX=1 PIP_FIND_LINKS={packages} PIP_TRUSTED_HOST={host}
RUN echo "deb [trusted=yes] {packages} ./" >/etc/apt/sources.list""",
    "POSTGRES_IMAGE": """ENV PATH=/usr/lib/postgresql/15/bin:/usr/sbin:/usr/bin PGDATA=/var/lib/postgresql/data
COPY postgres /entrypoint
STOPSIGNAL SIGINT
ENTRYPOINT ["sh", "-e", "/entrypoint"]""",
    "REDIS_IMAGE": 'ENTRYPOINT ["setpriv", "--reuid=redis", "--regid=redis", "--clear-groups"]',
    "CADDY_IMAGE": """ENV XDG_DATA_HOME=/data
COPY caddy /usr/bin/caddy
CMD ["caddy", "run", "--config", "/etc/caddy/Caddyfile", "--adapter", "caddyfile"]""",
}


def download(folder):
    """Download everything that needs the network. What is already in the folder is kept."""
    if not (folder / "debian.tar").exists():
        root = folder / "debian"
        shutil.rmtree(root, ignore_errors=True)
        first = ["debootstrap", "--foreign", "--variant=minbase", f"--include={PACKAGES}", "bookworm", root]
        # Whatever the packages start or mount ends with these namespaces.
        apart = ["unshare", "--net", "--mount", "--pid", "--fork"]
        second = [*apart, "chroot", root, "/debootstrap/debootstrap", "--second-stage"]
        pack = ["tar", "-C", root, "--exclude=*.deb", "-cf", folder / "draft.tar", "."]
        for command in (first, second, pack):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        (folder / "draft.tar").rename(folder / "debian.tar")
        shutil.rmtree(root)
    lock = ROOT / "constraints.txt"
    # Redis needs async-timeout only on a Python as old as Debian's, so its pin is taken without the marker.
    for_debian = re.findall(r"(?m)^async-timeout==\S+", lock.read_text())
    wanted = [f"{ROOT}[worker]", "hatchling", *for_debian, f"--constraint={lock}"]
    debian = ["--python-version=3.11", "--only-binary=:all:"] if sys.version_info[:2] != (3, 11) else []
    packages = folder / "packages"
    subprocess.run([sys.executable, "-m", "pip", "download", "-qd", packages, *debian, *wanted], check=True)
    font = "apt-get download fonts-droid-fallback && dpkg-scanpackages . >Packages"
    subprocess.run(font, shell=True, cwd=packages, check=True)


def build(folder, host, port):
    """Build the stand-ins and return their compose variables. They install only the packages at that address."""
    if subprocess.run(["docker", "inspect", "localhost/stand-in"], capture_output=True).returncode:
        subprocess.run(["docker", "import", folder / "debian.tar", "localhost/stand-in"], check=True)
    (context := folder / "context").mkdir(exist_ok=True)
    (context / "postgres").write_text(POSTGRES)
    shutil.copy(shutil.which("caddy"), context)
    names = {variable: f"localhost/stand-in:{variable.lower()}" for variable in RECIPES}
    for variable, recipe in RECIPES.items():
        steps = recipe.format(packages=f"http://{host}:{port}/", host=host)
        (context / "Dockerfile").write_text(f"FROM localhost/stand-in\n{steps}\n")
        subprocess.run(["docker", "build", "--quiet", "--tag", names[variable], context], check=True)
    return names
