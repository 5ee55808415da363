"""Running the web server."""

import os
import socket
import threading
import time
from contextlib import suppress
from functools import partial

from django.conf import settings
from django.db import connections
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from studyapp.errors import StudyError
from studyapp.runtime import scratch
from studyapp.runtime.gateway import Gateway
from studyapp.runtime.orphans import end_with_parent
from studyapp.tiles import CACHE_SECONDS

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8000
WAITING_REQUESTS = 4096  # beyond which the server answers 503


def base_url(port: int = DEFAULT_PORT) -> str:
    return settings.PUBLIC_URL or f"http://{LOOPBACK}:{port}"


def find_port(host: str, wanted: int, tries: int = 1) -> int:
    """The first free port from `wanted` on. Granian itself would share a port that is in use."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in range(wanted, wanted + tries):
        try:
            with socket.create_server((host, port), family=family) as probe:
                return int(probe.getsockname()[1])
        except (OSError, OverflowError) as error:
            problem = error
    raise StudyError(f"Cannot listen on {host}:{wanted}: {problem}. Choose another --port.")


def serve(host: str, port: int, greeting: str) -> None:
    """Serve until interrupted, printing `greeting` once its links work."""
    connections.close_all()  # the worker opens its own
    threading.Thread(target=_greet_when_ready, args=(host, port, greeting), daemon=True).start()
    server = Granian(
        "conceptmatch",
        address=host,
        port=port,
        interface=Interfaces.RSGI,
        websockets=False,
        log_level=LogLevels.error,
        respawn_failed_workers=True,
        workers_kill_timeout=3,
        backlog=WAITING_REQUESTS,
        backpressure=WAITING_REQUESTS,
        # Tiles are 16 of every 17 requests, and need no Python.
        static_path_route=["/tiles"],
        static_path_mount=[settings.TILE_DIR],
        static_path_expires=CACHE_SECONDS,
    )
    scratch.sweep()
    try:
        server.serve(target_loader=partial(_start_worker, os.getpid()), wrap_loader=False)
    finally:
        scratch.sweep()


def _start_worker(parent_id: int) -> Gateway:
    end_with_parent(parent_id)
    return Gateway()


def _greet_when_ready(host: str, port: int, greeting: str) -> None:
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)  # Windows connects to neither
    while True:
        time.sleep(0.1)
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            print(greeting, flush=True)
            return
