"""`--scheduler` on a real Dask cluster on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from extraction import bundle

pytestmark = pytest.mark.slow
DASK = [sys.executable, "-m", "dask"]


PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


PRELOAD = """
import os, time
from extraction.pipeline.extract import jobs
def run(job, engine, real=jobs.run):
    try:
        os.symlink(str(os.getpid()), os.environ["BUSY"])
    except FileExistsError:
        return real(job, engine)
    time.sleep(600)
jobs.run = run
"""


GUEST = """
from dataclasses import dataclass
from extraction import Craft
@dataclass(frozen=True)
class Mine(Craft):
    name = "mine"
"""


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "preload.py").write_text(PRELOAD)
    info = tmp_path / "scheduler.json"
    env = {**os.environ, "BUSY": str(tmp_path / "busy"), "OMP_NUM_THREADS": "1"}
    worker = ["worker", "--no-nanny", "--nthreads", "1", "--preload", tmp_path / "preload.py"]
    with ExitStack() as stack:
        for role in (["scheduler", "--port", "0"], worker, worker):
            command = [*DASK, *role, *PRIVATE, "--scheduler-file", info]
            process = subprocess.Popen(command, env=env, cwd=tmp_path)
            stack.enter_context(process)
            stack.callback(process.kill)
        wait_for(lambda: info.exists() and info.read_text().endswith("}"))
        yield json.loads(info.read_text())["address"]


def test_a_killed_workers_job_moves_on_and_the_bundles_equal_a_local_runs(
    cluster, arguments, extract, photos, tmp_path
):
    for path in sorted((photos / "moped").iterdir())[3:]:
        path.unlink()
    (tmp_path / "mine.py").write_text(GUEST)
    arguments += ["--method", "abc", f"{tmp_path}/mine.py:Mine", "--mine-crop", "32"]
    command = [sys.executable, "-m", "extraction", *arguments, "--scheduler", cluster]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as client:
        try:
            wait_for((tmp_path / "busy").is_symlink)
            os.kill(int(os.readlink(tmp_path / "busy")), signal.SIGKILL)
            errors = client.communicate(timeout=120)[1]
        finally:
            client.kill()
    assert (client.returncode, errors.count("FAILED: Too few photos")) == (1, 2)
    extract("--out", tmp_path / "local", "--cache", tmp_path / "cold", status=1)
    remote, local = ([*map(bundle.load, bundle.find(tmp_path / name))] for name in ("out", "local"))
    assert len(remote) == 4
    assert remote == local
