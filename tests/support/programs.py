"""Running the installed commands as a user does."""

import csv
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from threading import Thread

import psycopg

POSTGRES = os.environ.get("CONCEPTMATCH_TEST_DATABASE_URL")
CONCEPTMATCH = [sys.executable, "-P", "-c", "from studyapp.cli import main; main()"]


@cache
def database_url(data):
    """A new PostgreSQL database for each data folder, where the tests run on PostgreSQL."""
    if not POSTGRES:
        return ""
    name = f"site_{secrets.token_hex(6)}"
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    return f"{POSTGRES.rpartition('/')[0]}/{name}"


def copy_site(original, data):
    shutil.copytree(original, data)
    if POSTGRES:
        source, name = (database_url(folder).rpartition("/")[2] for folder in (original, data))
        with psycopg.connect(POSTGRES, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name}")
            admin.execute(f"CREATE DATABASE {name} TEMPLATE {source}")
    return data


def environment(data, **more):
    site = {"CONCEPTMATCH_DATA": str(data), "DATABASE_URL": database_url(data)}
    return {**os.environ, **site, **more}


def conceptmatch(data, *arguments, status=0, program=CONCEPTMATCH, **env):
    command = [*program, *map(str, arguments)]
    done = subprocess.run(command, env=environment(data, **env), capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


@dataclass
class Server:
    process: subprocess.Popen
    output: str

    @property
    def url(self):
        return re.search(r"http://127\.0\.0\.1:\d+", self.output)[0]

    def keep_reading(self):
        for line in self.process.stdout:
            self.output += line

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@contextmanager
def running(command, env, until, cwd=None):
    """The server, once it has printed a line that holds `until`."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=env, cwd=cwd, start_new_session=True, **options) as process:
        server = Server(process, "")
        reader = Thread(target=server.keep_reading)
        try:
            while until not in server.output:
                line = process.stdout.readline()
                assert line, server.output
                server.output += line
            reader.start()
            yield server
        finally:
            server.kill()
            if reader.ident:
                reader.join()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def serving(data, port=0, **env):
    command = [*CONCEPTMATCH, "serve", "--port", str(port)]
    return running(command, environment(data, **env), "Serving")


def exported(data, slug="pilot"):
    out = data.parent / f"export-{data.name}-{slug}"
    conceptmatch(data, "export", slug, "--out", out, "--only", "answers.csv")
    return list(csv.DictReader((out / "answers.csv").read_text().splitlines()))


def add_researcher(data, name="lead"):
    """Returns the password."""
    return re.search(r"Password: (\S+)", conceptmatch(data, "add_researcher", name))[1]


def installed(program):
    path = shutil.which(program)
    assert path, f"{program} is not installed; see docs/development.md"
    return path
