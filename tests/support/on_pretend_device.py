"""Runs commands on the pretend device, and writes what each cost: `python -m ... PLAN RESULTS`."""

import json
import sys
from pathlib import Path

import torch

from extraction import cli
from extraction.dictionaries import nmf
from support import pretend_device
from support.pretend_device import ledger


def abcs_factorisation():
    """Fourteen ranks, on data that keeps some of them going for all 200 sweeps."""
    data = torch.rand(300, 64, generator=torch.Generator().manual_seed(0))
    ours = nmf.factorize(data.to(pretend_device.DEVICE), range(7, 21), seed=0)
    expected = nmf.factorize(data, range(7, 21), seed=0)
    for fit, other in zip(ours, expected, strict=True):
        torch.testing.assert_close(fit.directions, other.directions, atol=0.02, rtol=0.02)
    return 0


def main(plan, results):
    costs = {}
    for name, step in json.loads(Path(plan).read_text()).items():
        pretend_device.reset()
        ledger.memory = step.get("memory", ledger.memory)
        status = cli.main(step["command"]) if "command" in step else abcs_factorisation()
        costs[name] = {**vars(ledger), "threads": sorted(ledger.threads), "status": status}
    Path(results).write_text(json.dumps(costs))


if __name__ == "__main__":
    main(*sys.argv[1:])
