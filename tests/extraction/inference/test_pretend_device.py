"""Every method and command on the pretend device, and on any CUDA GPU, beside the CPU."""

import json
import os
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import yaml
from support import nets, planted

from extraction import bundle, cli
from extraction.methods.registry import built_in_methods

pytestmark = pytest.mark.slow
METHODS = sorted(built_in_methods())
# A ReLU network with a linear head, and a transformer with a class token.
NETWORKS = {"Colours": METHODS, "transformer": ["abc", "craft", "ice", "peaks"]}
# Launches and syncs: about a third above what each takes.
BUDGETS = {
    "nmf": (60_000, 70),
    "Colours abc": (2500, 240),
    "Colours ace": (850, 110),
    "Colours channels": (1000, 50),
    "Colours craft": (4900, 65),
    "Colours given": (1400, 175),
    "Colours ice": (2000, 75),
    "Colours peaks": (5800, 290),
    "Colours random": (950, 15),
    "Colours explain abc": (1200, 75),
    "Colours explain craft": (1000, 30),
    "Colours explain ice": (1000, 30),
    "Colours evaluate": (16_000, 730),
    "transformer abc": (8700, 440),
    "transformer craft": (9100, 40),
    "transformer ice": (7000, 95),
    "transformer peaks": (14_000, 280),
    "transformer explain abc": (600, 110),
    "transformer explain craft": (1500, 100),
    "transformer explain ice": (2200, 90),
    "transformer evaluate": (31_000, 830),
}


def commands(world, device, out):
    def command(factory, *arguments):
        model = ["--model", f"{planted.__file__}:{factory}", "--model-name", factory]
        model += ["--labels", world.folder / "labels.txt", "--input-size", planted.SIDE]
        cache = [] if arguments[0] == "check" else ["--cache", out / "cache"]
        return {"command": list(map(str, [*arguments, *model, *cache, "--device", device]))}

    photos, steps = world.folder / "photos", {}
    settings = ["--classes", "apple", "--max-images", 20, "--max-negatives", 16, "--patches", 8]
    settings += [*planted.SMALL_SETTINGS, "--directions", world.directions_file()]
    for factory, methods in NETWORKS.items():
        bundles = out / factory / "apple"
        for method in methods:
            steps[f"{factory} {method}"] = command(
                factory, "extract", photos, "--out", out, "--method", method, *settings
            )
        explained = [bundles / method for method in ("abc", "craft", "ice")]
        for folder in explained:
            steps[f"{factory} explain {folder.name}"] = command(
                factory,
                "explain",
                folder,
                photos / "apple" / "0.png",
                "--out",
                out / "explained" / factory / folder.name,
            )
        steps[f"{factory} evaluate"] = command(
            factory,
            "evaluate",
            *explained,
            "--photos",
            photos,
            "--out",
            out / "reports" / factory,
            "--max-images",
            16,
            "--questions",
            20,
        )
    return steps, command


@pytest.fixture(scope="module")
def runs(world, tmp_path_factory):
    """The folders of the CPU's and the device's results, and what each step cost the device."""
    cpu, device = (tmp_path_factory.mktemp(name) for name in ("cpu", "device"))
    steps, command = commands(world, "pretend", device)
    steps["nmf"] = {}
    steps["check"] = command("transformer", "check")
    tight = commands(world, "pretend", device / "tight")[0]
    for name in ("transformer craft", "transformer explain craft"):
        steps[f"tight {name}"] = {**tight[name], "memory": 600_000}  # 21 images
    (device / "plan.json").write_text(json.dumps(steps))
    program = [sys.executable, "-m", "support.on_pretend_device", "plan.json", "costs.json"]
    path = os.pathsep.join(str(Path(planted.__file__).parents[up]) for up in (1, 2))
    with subprocess.Popen(program, cwd=device, env={**os.environ, "PYTHONPATH": path}) as process:
        for step in commands(world, "cpu", cpu)[0].values():
            assert cli.main(step["command"]) == 0
    assert process.returncode == 0
    return cpu, device, json.loads((device / "costs.json").read_text())


@pytest.fixture(scope="module", params=["pretend", pytest.param("cuda", marks=nets.NO_GPU)])
def results(request, runs, world, tmp_path_factory):
    """An accelerator's name, and the folders of the CPU's results and of its own."""
    cpu, folder, _ = runs
    if request.param == "cuda":
        folder = tmp_path_factory.mktemp("cuda")
        for step in commands(world, "cuda", folder)[0].values():
            assert cli.main(step["command"]) == 0
    return request.param, cpu, folder


def numbers_in(content):
    if isinstance(content, dict):
        return numbers_in([value for key, value in content.items() if key != "network"])
    if isinstance(content, list):
        return [number for part in content for number in numbers_in(part)]
    return [content] if isinstance(content, int | float) else []


def test_every_step_succeeds_from_one_thread(runs):
    for name, cost in runs[2].items():
        # Autograd runs a GPU's backward passes on one thread of its own.
        ours = [thread for thread in cost["threads"] if not thread.startswith("Dummy")]
        assert (name, cost["status"], ours) == (name, 0, ["MainThread"])


@pytest.mark.parametrize(
    ("factory", "method"), [(factory, name) for factory in NETWORKS for name in NETWORKS[factory]]
)
def test_a_method_finds_the_cpus_concepts(results, factory, method):
    device, *folders = results
    expected, ours = (bundle.load(out / factory / "apple" / method) for out in folders)
    assert ours.manifest.run["device"] == device
    for concept, other in zip(ours.concepts, expected.concepts, strict=True):
        assert {patch.file for patch in concept.patches} == {patch.file for patch in other.patches}
    arrays = [safetensors.numpy.load(made.files[bundle.ARRAYS]) for made in (ours, expected)]
    np.testing.assert_allclose(*(array["directions"] for array in arrays), atol=2e-3, rtol=2e-3)


def test_explanations_and_reports_hold_the_cpus_numbers(results):
    _, cpu, device = results
    written = [*cpu.glob("explained/*/*/*.json"), *cpu.glob("reports/*/results.json")]
    assert len(written) == 8
    for file in written:
        twin = device / file.relative_to(cpu)
        expected, ours = (numbers_in(json.loads(path.read_text())) for path in (file, twin))
        np.testing.assert_allclose(ours, expected, atol=0.02, rtol=0.01, err_msg=str(file))


def test_with_little_memory_the_batches_shrink_and_the_results_stay(runs):
    _, device, costs = runs
    assert costs["tight transformer craft"]["launches"] > costs["transformer craft"]["launches"]
    [tight], [usual] = (
        out.glob("explained/transformer/craft/*.json") for out in (device / "tight", device)
    )
    np.testing.assert_allclose(
        *(numbers_in(json.loads(file.read_text())) for file in (tight, usual)), atol=0.01
    )


def test_launches_and_syncs_keep_within_their_budgets(runs):
    costs = {name: (cost["launches"], cost["syncs"]) for name, cost in runs[2].items()}
    for name, (launches, syncs) in BUDGETS.items():
        assert 0 < costs[name][0] <= launches, name
        assert costs[name][1] <= syncs, name


def test_apples_mps_has_every_operator_that_is_launched(runs):
    """By PyTorch's own table. An operator that lists no kernels is built from others."""
    table = files("torchgen") / "packaged/ATen/native/native_functions.yaml"
    entries = yaml.load(table.read_text(), yaml.CSafeLoader)
    by_name = {entry["func"].partition("(")[0]: entry for entry in entries}
    launched = {name for cost in runs[2].values() for name in cost["operators"]}
    assert len(launched) > 50
    lacking = []
    for name in sorted(launched):
        entry = by_name[name]
        kernels = ", ".join(
            by_name.get(entry.get("structured_delegate"), entry).get("dispatch", ["Composite"])
        )
        kernels += ", ".join(entry.get("dispatch", []))
        if "MPS" not in kernels.replace("SparseMPS", "") and "Composite" not in kernels:
            lacking.append(name)
    assert lacking == []
