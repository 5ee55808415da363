"""Running an export's scripts, and holding what they print against the app's own report."""

import re
import subprocess

import pytest


def output_of(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stdout


def assert_recomputed(output, ours):
    def check(start, expected):
        line = re.search(rf"^{re.escape(start)}:? (?!vs)(.*)", output, re.MULTILINE | re.IGNORECASE)
        figures = [float(word) for word in re.findall(r"-?\d[-+.e\d]*", line[1])]
        assert figures == pytest.approx(expected, rel=1e-8, abs=1e-300), start

    def figures_of(test):
        return [test["difference"], test["se"], test["df"], test["p"], *test["ci"]]

    for row, cells in ours["table"].items():
        for method, cell in cells.items():
            check(f"{row} {method}", list(cell.values()))
    pairs = [key.removeprefix("verdict_") for key in ours if key.startswith("verdict_")]
    assert len(re.findall("^verdict ", output, re.MULTILINE)) == len(pairs)
    for pair in [*pairs, "experts_vs_non_experts"]:
        for row, test in ours[f"welch_{pair}"].items():
            check(f"{pair.replace('_vs_', ' vs ')} {row}", [test["t"], test["df"], test["p"]])
    for pair in pairs:
        tests = {
            "verdict": ours[f"verdict_{pair}"],
            "on these classes": ours[f"on_these_classes_{pair}"],
        }
        if ours["agreement"]:
            tests["agreement"] = ours["agreement"][pair]
        for title, test in tests.items():
            expected = [*figures_of(test), test["p_holm"] or test["p"]]
            check(f"{title} {pair.replace('_vs_', ' vs ')}", expected)
    for method, result in ours["main_table"].items():
        line = re.search(rf"^mean {re.escape(method)}: (.*)", output, re.MULTILINE | re.IGNORECASE)[
            1
        ]
        mean, *_, low, high = (float(part.split(" = ")[1]) for part in line.split(", "))
        assert [mean, max(low, 0), min(high, 100)] == pytest.approx([result["mean"], *result["ci"]])
        if result["weighted"] is not None:
            check(f"weighted {method}", [result["weighted"]])
        if ours["agreement"]:
            result = ours["agreement"]["main_table"][method]
        title = "agreement" if ours["agreement"] else "against chance"
        check(f"{title} {method}", figures_of(result["against_chance"]))
