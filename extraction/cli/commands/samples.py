from argparse import Namespace

from extraction.data.samples import write_samples
from extraction.settings import MAX_SEED, require_range


def run(arguments: Namespace) -> int:
    require_range("--views", arguments.views, 1, 10_000)
    require_range("--seed", arguments.seed, 0, MAX_SEED)
    write_samples(arguments.out, arguments.views, arguments.seed)
    print(f"Wrote sample classes to {arguments.out}")
    return 0
