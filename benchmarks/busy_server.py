"""On a slow disk: answers a second, and the longest that a player waits for a researcher's work.

python benchmarks/busy_server.py BUNDLES [--parts rate waits] [--sync-ms 10] [--imports 120]
    [--players 21600]

With PYTHONPATH set to another checkout, it measures that one's server and commands.
"""

import argparse
import asyncio
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from itertools import cycle, repeat
from pathlib import Path

import psutil
from driver import STEPS, Browser, Tally, answer_all, enter, play
from launch import cpu_seconds, errors_of, serving
from measuring import CONCEPTMATCH, conceptmatch, new_site
from researcher import Researcher
from slow_disk import slow_disk

AT_ONCE, ROUNDS = 100, 3  # players who answer without a pause
STEADY_PLAYERS, PAUSE = 20, 0.2  # who answer, fetch their images and start anew during the work
POOL = 2000
Jobs = dict[str, Callable[[], object]]


async def rate(port: int, server: psutil.Process) -> None:
    for _ in range(ROUNDS):
        tally = Tally()
        async with AsyncExitStack() as stack:
            browsers = [await stack.enter_async_context(Browser(port)) for _ in range(AT_ONCE)]
            links = await asyncio.gather(*(enter(browser, "live", tally) for browser in browsers))
            cpu, start = cpu_seconds(server), time.perf_counter()
            errors = await errors_of(map(answer_all, browsers, links, repeat(tally)))
            cpu, seconds = cpu_seconds(server) - cpu, time.perf_counter() - start
        answers = len(tally.seconds["answer"])
        print(
            f"{answers / seconds:.0f} answers a second, each of {1000 * cpu / answers:.2f} ms of "
            f"CPU; p95 {tally.percentile('answer', 0.95):.0f} ms; errors: {dict(errors)}",
            flush=True,
        )


async def waits(port: int, jobs: Jobs) -> None:
    """A player whose request fails ends the run."""
    tally = Tally()

    async def keep_playing(number: int) -> None:
        await asyncio.sleep(number * STEPS * PAUSE / STEADY_PLAYERS)
        while True:
            await play(port, "live", tally, 0, PAUSE)

    async with asyncio.TaskGroup() as group:
        players = [group.create_task(keep_playing(number)) for number in range(STEADY_PLAYERS)]
        for title, job in jobs.items():
            tally.seconds.clear()
            start = time.perf_counter()
            await asyncio.to_thread(job)
            seconds = time.perf_counter() - start
            await asyncio.sleep(1)  # for those whom it has held up to the last
            longest = max(tally.seconds["answer"] + tally.seconds["start"])
            print(
                f"During {title} ({seconds:.1f} s), the longest wait was {longest:.2f} s, "
                f"of {len(tally.seconds['answer'])} answers",
                flush=True,
            )
        for player in players:
            player.cancel()


def copies_of(bundles: Path, count: int, into: Path) -> Path:
    """Each under a class of its own."""
    originals = sorted(bundles.rglob("manifest.json"))
    for number, original in zip(range(count), cycle(originals)):
        copy = shutil.copytree(original.parent, into / str(number))
        manifest = json.loads(original.read_text()) | {"class_name": f"{into.name}{number}"}
        (copy / original.name).write_text(json.dumps(manifest))
    return into


def researchers_jobs(port: int, folder: Path, options: argparse.Namespace) -> Jobs:
    for slug in ("first", "second"):
        conceptmatch("create_study", slug, "--pool", POOL)
    loose = copies_of(options.bundles, options.imports, folder / "loose")
    zipped = copies_of(options.bundles, options.imports, folder / "zipped")
    archive = Path(shutil.make_archive(str(zipped), "zip", zipped))
    researcher, out = Researcher(port), folder / "export"
    commands = {
        "publish_study": ("first",),
        "create_study": ("third", "--pool", POOL),
        "simulate": ("large", "--participants", options.players),
        "export": ("large", "--out", out),
        "import_study": (out / "study.zip", "again"),
        "backup": (folder / "backup.zip",),
        "import_concepts": (loose,),
    }
    return {
        "nothing": partial(time.sleep, STEPS * PAUSE),  # while the players arrive
        **{name: partial(conceptmatch, name, *rest) for name, rest in commands.items()},
        "a page's publishing": partial(researcher.send, "/studies/second/do/publish/", b""),
        "a page's full export": partial(researcher.send, "/results/large/export.zip"),
        "a page's import": partial(researcher.upload, "/concepts/", "archives", archive),
    }


def main(options: argparse.Namespace, folder: Path) -> None:
    conceptmatch("create_study", "live")
    conceptmatch("publish_study", "live")
    conceptmatch("create_study", "large", "--rehearsal")
    os.environ.update(slow_disk(folder, options.sync_ms))
    with serving(CONCEPTMATCH, "serve", "--port", "{port}") as (port, server):
        if "rate" in options.parts:
            asyncio.run(rate(port, server))
        if "waits" in options.parts:
            asyncio.run(waits(port, researchers_jobs(port, folder, options)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", type=Path)
    parser.add_argument("--parts", nargs="+", choices=["rate", "waits"], default=["rate", "waits"])
    parser.add_argument("--sync-ms", type=int, default=10, help="added to each sync")
    parser.add_argument("--imports", type=int, default=120, help="bundles in an import")
    parser.add_argument("--players", type=int, default=21600, help="in the exported study")
    arguments = parser.parse_args()
    with new_site(arguments.bundles) as scratch:
        main(arguments, scratch)
