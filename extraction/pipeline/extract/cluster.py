"""The same jobs on a Dask cluster, whose workers see the same files under the same paths."""

import logging
import pickle
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from uuid import uuid4

from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.methods.registry import method_named
from extraction.models.loading import load_cut
from extraction.pipeline.extract import jobs
from extraction.progress import track
from extraction.settings import Hardware, Model

# A job fills its worker's GPU or cores, however many threads the worker was given.
_one_job_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Setup:
    """What a worker needs before its first job."""

    model: Model
    hardware: Hardware
    weights_checksum: str
    method_sources: tuple[str, ...]
    run_id: str = field(default_factory=lambda: uuid4().hex)


def run_on_cluster(
    address: str, planned: Sequence[jobs.Job], setup: Setup
) -> Iterator[jobs.Outcome]:
    """Outcomes as they finish. Dask gives the job of a worker that dies to another."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ExtractionError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        client = Client(address, timeout="10s")
    except (OSError, ValueError) as error:
        raise ExtractionError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("The cluster has no worker yet; waiting for one.")
        # Pickled here, since only a worker that has loaded a guest's method can unpickle its job.
        futures = {
            client.submit(_run_on_worker, job.title, pickle.dumps(job), setup, pure=False): job
            for job in planned
        }
        finished = as_completed(futures)
        for future in track(finished, "on the cluster", len(futures), unit="job"):
            try:
                yield future.result()
            except Exception as error:
                yield jobs.Outcome(futures[future].title, str(error), failed=True)


def _run_on_worker(title: str, pickled_job: bytes, setup: Setup) -> jobs.Outcome:
    with _one_job_at_a_time:
        try:
            engine = _prepare(setup)
            return jobs.run(pickle.loads(pickled_job), engine)
        except Exception as error:
            # As text: an exception that the client cannot unpickle would leave it waiting.
            return jobs.Outcome(title, str(error), failed=True)


@lru_cache(maxsize=1)
def _prepare(setup: Setup) -> Engine:
    """Once a run, since a worker outlives changes to the model's and the methods' files."""
    for source in setup.method_sources:
        method_named(source)
    cut = load_cut(setup.model)
    if cut.network.weights_checksum != setup.weights_checksum:
        raise ExtractionError("This worker loads other weights than the client; compare installs.")
    return Engine(cut, setup.hardware)
