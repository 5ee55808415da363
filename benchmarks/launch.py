"""Launch day on loopback: the cost of an answer beside oTree's, a burst of starts, and a crowd.

python benchmarks/launch.py BUNDLES [--task TASK] [--groups N] [--otree PATH_OF_ITS_COMMAND]
    [--parts cost burst crowd]
"""

import argparse
import asyncio
import csv
import json
import os
import re
import shutil
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from itertools import repeat
from pathlib import Path

import psutil
from driver import STEPS, Browser, Tally, answer_all, answer_otree, enter, enter_otree, play
from measuring import CONCEPTMATCH, conceptmatch, new_site, study_parser, task_options

GAMES, AT_ONCE = 40, 10  # for the cost of an answer
BURST, BURST_SECONDS, QUOTA = 300, 10, 250
CROWD, ARRIVAL_SECONDS, PAUSE = 1000, 30, 5


@contextmanager
def serving(*command: object, cwd: Path | None = None) -> Iterator[tuple[int, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [str(part).format(port=port) for part in command]
    server = psutil.Popen(arguments, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        time.sleep(2)
        yield port, server
    finally:
        for process in family(server):
            process.kill()


def family(server: psutil.Process) -> list[psutil.Process]:
    return [server, *server.children(recursive=True)]


def cpu_seconds(server: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in family(server))


async def errors_of(games: Iterable[Coroutine[None, None, None]]) -> Counter[str]:
    results = await asyncio.gather(*games, return_exceptions=True)
    return Counter(repr(result) for result in results if result is not None)


async def cost(
    port: int, server: psutil.Process, entrance: str, games: int, task: str, is_otree: bool
) -> float:
    """Server CPU an answer, with the next question. Starts and a first round are left out."""
    start_game, finish_game = (enter_otree, answer_otree) if is_otree else (enter, answer_all)
    tally, errors, cpu, seconds = Tally(task), Counter[str](), 0.0, 0.0
    for round_number in range(games // AT_ONCE):
        async with AsyncExitStack() as stack:
            browsers = [await stack.enter_async_context(Browser(port)) for _ in range(AT_ONCE)]
            links = [await start_game(browser, entrance, tally) for browser in browsers]
            before, start = cpu_seconds(server), time.perf_counter()
            errors += await errors_of(map(finish_game, browsers, links, repeat(tally)))
            if round_number > 0:
                cpu += cpu_seconds(server) - before
                seconds += time.perf_counter() - start
    answers = len(tally.seconds["answer"]) - AT_ONCE * STEPS
    print(
        f"{'oTree' if is_otree else 'conceptmatch'}: {1000 * cpu / answers:.2f} ms of CPU an "
        f"answer, {answers / seconds:.0f} a second; errors: {dict(errors)}"
    )
    return cpu / answers


async def otree_cost(command: str, folder: Path) -> float:
    project = shutil.copytree(Path(__file__).with_name("otree_game"), folder / "otree")
    (project / "_static").mkdir()
    os.environ["OTREE_PRODUCTION"] = "1"
    os.environ["PATH"] += os.pathsep + os.path.dirname(command)  # it starts itself again by name
    os.environ.pop("DATABASE_URL", None)
    with serving(command, "prodserver1of2", "127.0.0.1:{port}", cwd=project) as (port, server):
        async with Browser(port) as browser:
            wish = json.dumps({"session_config_name": "game", "num_participants": GAMES})
            made = await browser.send("/api/sessions", wish, "Content-Type: application/json\r\n")
        path = "/join/" + json.loads(made.body)["session_wide_url"].split("/")[-1]
        return await cost(port, server, path, GAMES, "matching", is_otree=True)


async def burst(port: int, folder: Path, task: str) -> None:
    tally = Tally(task)
    delays = [BURST_SECONDS * number / BURST for number in range(BURST)]
    errors = await errors_of(play(port, "burst", tally, delay, pause=0.75) for delay in delays)
    conceptmatch("export", "burst", "--out", folder / "burst", "--only", "answers.csv")
    rows = list(csv.DictReader((folder / "burst/answers.csv").read_text().splitlines()))
    exposures = Counter(row["question"] for row in rows).values()
    positions = Counter((row["method"], row.get("right_group")) for row in rows).values()
    print(
        f"Burst: {len({row['participant'] for row in rows})} finished and {tally.turned_away} "
        f"turned away, for a quota of {QUOTA}; start median {tally.percentile('start', 0.5):.0f} "
        f"ms, p95 {tally.percentile('start', 0.95):.0f} ms; "
        f"exposures {min(exposures)} to {max(exposures)}; "
        f"positions {min(positions)} to {max(positions)}; errors: {dict(errors)}"
    )


async def crowd(port: int, server: psutil.Process, password: str, task: str) -> None:
    """In the second half, a researcher asks for one report and export after another."""
    tally = Tally(task)
    games = (play(port, "crowd", tally, ARRIVAL_SECONDS * n / CROWD, PAUSE) for n in range(CROWD))
    playing = asyncio.ensure_future(errors_of(games))

    async def watch(title: str, work: asyncio.Future[None]) -> None:
        peak = 0
        while not work.done():
            peak = max(peak, sum(process.memory_full_info().pss for process in family(server)))
            await asyncio.sleep(2)
        work.result()
        times = [
            f"{kind} median {tally.percentile(kind, 0.5):.0f}, "
            f"p95 {tally.percentile(kind, 0.95):.0f}, most {tally.percentile(kind, 1):.0f} ms"
            for kind in ("answer", "answer with images")
        ]
        print(f"Crowd, {title}: {'; '.join(times)}; {peak / 1e6:.0f} MB", flush=True)
        tally.seconds.clear()

    async def research() -> None:
        async with Browser(port) as browser:
            await browser.sign_in("analyst", password)
            until = time.perf_counter() + 80
            while time.perf_counter() < until:
                for path in ("", "answers.csv", "data.xlsx"):
                    await browser.send(f"/results/large/{path}")

    await watch("alone", asyncio.ensure_future(asyncio.sleep(110)))
    await watch("with reports and exports", asyncio.ensure_future(research()))
    errors, sizes = await playing, sorted(tally.bytes_a_question)
    print(
        f"Crowd: errors: {dict(errors)}; "
        f"a question: median {sizes[len(sizes) // 2] / 1000:.0f} kB, most {sizes[-1] / 1000:.0f} kB"
    )


async def main(options: argparse.Namespace, folder: Path) -> None:
    password = re.findall(r"Password: (\S+)", conceptmatch("add_researcher", "analyst").output)[0]
    for slug in options.parts:
        target = ("--target", QUOTA) if slug == "burst" else ()
        conceptmatch("create_study", slug, *task_options(options), *target)
        conceptmatch("publish_study", slug)
    if "crowd" in options.parts:
        conceptmatch("create_study", "large", "--rehearsal", *task_options(options))
        conceptmatch("simulate", "large", "--participants", 2160)
    with serving(CONCEPTMATCH, "serve", "--port", "{port}") as (port, server):
        if "burst" in options.parts:
            await burst(port, folder, options.task)
        if "crowd" in options.parts:
            await crowd(port, server, password, options.task)
        if "cost" in options.parts:
            ours = await cost(port, server, "cost", 5 * GAMES, options.task, is_otree=False)
    if "cost" in options.parts and options.otree:
        print(f"oTree takes {await otree_cost(options.otree, folder) / ours:.1f} times the CPU")


if __name__ == "__main__":
    parser = study_parser(__doc__)
    parser.add_argument("--otree", help="from `pip install otree`, in an environment of its own")
    parts = ["cost", "burst", "crowd"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    with new_site(arguments.bundles) as scratch:
        asyncio.run(main(arguments, scratch))
