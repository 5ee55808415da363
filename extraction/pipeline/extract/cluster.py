"""The same jobs on a Dask cluster, whose workers see the same files under the same paths."""

import logging
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from uuid import uuid4

from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.models.loading import load_cut
from extraction.pipeline.extract import jobs
from extraction.progress import track
from extraction.settings import Hardware, Model

# A job fills its worker's GPU or cores, however many threads the worker was given.
_one_job_at_a_time = threading.Lock()


def run_on_cluster(
    address: str, planned: Sequence[jobs.Job], model: Model, hardware: Hardware, checksum: str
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
    run_id = uuid4().hex
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("The cluster has no worker yet; waiting for one.")
        futures = {
            client.submit(_run_on_worker, job, model, hardware, checksum, run_id, pure=False): job
            for job in planned
        }
        finished = as_completed(futures)
        for future in track(finished, "on the cluster", len(futures), unit="job"):
            try:
                yield future.result()
            except Exception as error:
                yield jobs.Outcome(futures[future].title, str(error), failed=True)


def _run_on_worker(
    job: jobs.Job, model: Model, hardware: Hardware, checksum: str, run_id: str
) -> jobs.Outcome:
    with _one_job_at_a_time:
        try:
            return jobs.run(job, _engine(model, hardware, checksum, run_id))
        except Exception as error:
            # As text: an exception that the client cannot unpickle would leave it waiting.
            return jobs.Outcome(job.title, str(error), failed=True)


@lru_cache(maxsize=1)
def _engine(model: Model, hardware: Hardware, checksum: str, run_id: str) -> Engine:
    """Loaded once a run, since a worker outlives changes to the model's files."""
    cut = load_cut(model)
    if cut.network.weights_checksum != checksum:
        raise ExtractionError("This worker loads other weights than the client; compare installs.")
    return Engine(cut, hardware)
