import subprocess
import sys

import extraction
from extraction import Abc, Segmentation
from extraction.cli.arguments import build_parser
from extraction.cli.method_options import methods_of


def modules_after(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_building_the_help_loads_nothing_slow():
    loaded = modules_after("from extraction.cli.arguments import build_parser; build_parser()")
    assert "extraction.methods.craft" in loaded
    assert not loaded & {"torch", "scipy", "skimage", "sklearn", "matplotlib", "PIL"}


def test_what_the_study_app_imports_loads_not_even_numpy():
    shared = "file_names, matching, measures, plot_style"
    loaded = modules_after(f"import extraction.bundle; from extraction.shared import {shared}")
    assert not loaded & {"numpy", "torch", "matplotlib", "PIL"}


def methods_from(options):
    arguments = ["extract", "photos", "--out", "bundles", *options.split()]
    return methods_of(build_parser().parse_args(arguments))


def test_without_options_the_methods_have_their_defaults():
    assert methods_from("") == [Abc(), extraction.Craft()]


def test_every_option_reaches_its_setting():
    assert methods_from(
        "--method ICE craft abc --patches 9 --craft-rank 3 --craft-crop 32 --ice-rank 4 "
        "--ice-threshold 0.7 --ranks 2 5 --min-coherence 0.4 --merge-above 0.9 --patch-side 96 "
        "--clusters 4 6 --segments 8 15 --slic-grid 28 --tsne"
    ) == [
        Abc(
            Segmentation(clusters=(4, 6), tsne=True, segments=(8, 15), grid=28),
            patch_side=96,
            ranks=(2, 5),
            min_coherence=0.4,
            merge_above=0.9,
            patches=9,
        ),
        extraction.Craft(crop=32, rank=3, patches=9),
        extraction.Ice(rank=4, threshold=0.7, patches=9),
    ]
