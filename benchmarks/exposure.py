"""How often finished games show each question, when a third of the players drop out.

python benchmarks/exposure.py BUNDLES [AT_ONCE ...] [--places 100]

AT_ONCE players are in the game at any time. Whoever drops out does so at a random question, and is
replaced at once, before the server can tell that they have left. With PYTHONPATH set to another
checkout, it measures that one.
"""

import argparse
import asyncio
import csv
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from random import Random

from driver import STEPS, Browser, Tally, enter
from launch import serving
from measuring import CONCEPTMATCH, conceptmatch, new_site


def games_for_a_place(rng: Random) -> Iterator[int]:
    """The length of each, up to the one that is finished."""
    while rng.random() < 1 / 3:
        yield rng.randrange(STEPS)
    yield STEPS


async def play_all(port: int, slug: str, places: Iterator[list[int]], at_once: int) -> None:
    async def one_after_another() -> None:
        for length in chain.from_iterable(places):
            async with Browser(port) as browser:
                link = await enter(browser, slug, Tally())
                for step in range(length):
                    await browser.send(f"{link}answer/", f"step={step}&group=1&response_ms=900")

    await asyncio.gather(*(one_after_another() for _ in range(at_once)))


def exposures(slug: str, out: Path) -> list[int]:
    conceptmatch("export", slug, "--out", out, "--only", "answers.csv", "questions.csv")
    answers, pool = (
        csv.DictReader((out / name).read_text().splitlines())
        for name in ("answers.csv", "questions.csv")
    )
    shown = Counter(row["question"] for row in answers if row["finished"] == "True")
    return [shown[row["question"]] for row in pool]


def main(options: argparse.Namespace, folder: Path) -> None:
    rng = Random(0)
    places = [list(games_for_a_place(rng)) for _ in range(options.places)]
    print(f"{sum(map(len, places))} start, and {len(places)} finish")
    with serving(CONCEPTMATCH, "serve", "--port", "{port}") as (port, _):
        for at_once in options.at_once:
            slug = f"at-once-{at_once}"
            conceptmatch("create_study", slug)
            conceptmatch("publish_study", slug)
            asyncio.run(play_all(port, slug, iter(places), at_once))
            counts = exposures(slug, folder / slug)
            print(f"{at_once} at once: exposures {min(counts)} to {max(counts)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", type=Path)
    parser.add_argument("at_once", nargs="*", type=int, default=[1, 10, 50])
    parser.add_argument("--places", type=int, default=100)
    arguments = parser.parse_args()
    with new_site(arguments.bundles) as scratch:
        main(arguments, scratch)
