import json
import subprocess
import sys
import zipfile
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace
from support.bundles import make_bundle

from extraction import Bundle, BundleError, bundle


@pytest.fixture
def saved(tmp_path):
    make_bundle(concepts=3, patches=2).save(tmp_path / "one")
    return tmp_path / "one"


def edit(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def first_patch(**fields):
    return lambda manifest: manifest["concepts"][0]["patches"][0].update(fields)


def test_a_bundle_comes_back_as_saved(saved):
    assert bundle.load(saved) == make_bundle(concepts=3, patches=2)


def test_a_manifest_needs_only_the_documented_fields_and_may_have_more(saved):
    def minimise(manifest):
        for name in ("run", "diagnostics", "dropped", "photos", "class_index"):
            del manifest[name]
        manifest["notes"] = "my own method"

    edit(saved, minimise)
    assert len(bundle.load(saved).concepts) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format=2, concepts=None), "has format 2"),
        (lambda m: m.pop("layer"), "missing required field `layer`"),
        (lambda m: m.update(concepts=[]), "concepts"),
        (lambda m: m.update(method="=cmd"), "method"),
        (lambda m: m["concepts"][1].update(name="church_0"), "2 concepts are named 'church_0'"),
        (first_patch(box=[1, 2, 3]), r"concepts\[0\].patches\[0\].box"),
        (first_patch(file="patches/absent.jpg"), "absent.jpg is missing"),
        (first_patch(file="../beside.jpg"), "outside the bundle"),
        (first_patch(file="link.jpg"), "outside the bundle"),
    ],
)
def test_a_broken_manifest_is_refused_with_the_reason(saved, change, message):
    (saved.parent / "beside.jpg").touch()
    (saved / "link.jpg").symlink_to(saved.parent / "beside.jpg")
    edit(saved, change)
    with pytest.raises(BundleError, match=message):
        bundle.load(saved)


@pytest.mark.parametrize("content", [b"", b"{", b"\xff\xfe", b'{"run":' + b"[" * 100_000])
def test_a_manifest_that_is_not_json_is_refused(saved, content):
    (saved / "manifest.json").write_bytes(content)
    with pytest.raises(BundleError, match=r"manifest\.json"):
        bundle.load(saved)


def test_saving_replaces_a_bundle_and_clears_what_a_killed_write_left(saved):
    (saved.parent / ".one.partial-dead").mkdir()
    (saved.parent / ".one.partial-dead" / "manifest.json").touch()
    assert bundle.find(saved.parent) == [saved]
    make_bundle(concepts=4, patches=1).save(saved)
    assert len(bundle.load(saved).concepts) == len(list(saved.glob("patches/*"))) == 4
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_never_replaces_a_folder_with_the_users_own_files(saved):
    (saved / "notes.txt").write_text("mine")
    with pytest.raises(BundleError, match="not a bundle"):
        make_bundle().save(saved)
    assert (saved / "notes.txt").read_text() == "mine"


def test_a_failed_write_keeps_the_old_bundle_and_leaves_nothing(saved):
    script = (
        "import resource, sys, extraction; loaded = extraction.load(sys.argv[1]);"
        "loaded.files['patches/big.jpg'] = bytes(10**6);"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5)); loaded.save(sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", script, saved], capture_output=True, text=True)
    assert f"Cannot write the bundle {saved}: File too large" in done.stderr
    assert bundle.load(saved) == make_bundle(concepts=3, patches=2)
    assert list(saved.parent.iterdir()) == [saved]


def with_first_patch(made, **fields):
    first, *others = made.concepts
    patches = [replace(first.patches[0], **fields), *first.patches[1:]]
    return with_manifest(made, concepts=[replace(first, patches=patches), *others])


def with_manifest(made, **fields):
    return Bundle(replace(made.manifest, **fields), made.files)


def with_file(made, name, content):
    return Bundle(made.manifest, {**made.files, name: content})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda made: with_first_patch(made, score=float("nan")), "score"),
        (lambda made: with_first_patch(made, box=(-1, 0, 4, 4)), "box"),
        (lambda made: with_first_patch(made, file="patches/absent.jpg"), "absent.jpg is missing"),
        (lambda made: with_manifest(made, method="My Method"), "method"),
        (lambda made: with_manifest(made, format=2), "has format 2"),
        (lambda made: with_manifest(made, run={"model": object()}), "unsupported"),
        (lambda made: with_file(made, "../beside.jpg", b""), "outside the bundle"),
        (lambda made: with_file(made, bundle.IMPORTANCES, b"[]"), "importances.json"),
    ],
)
def test_saving_refuses_what_loading_would_and_keeps_the_old_bundle(saved, spoil, message):
    made = make_bundle(concepts=3, patches=2)
    with pytest.raises(BundleError, match=f"Cannot write the bundle .*{message}"):
        spoil(made).save(saved)
    assert bundle.load(saved) == made
    assert list(saved.parent.iterdir()) == [saved]


def test_a_released_manifest_encodes_as_it_was_written():
    with zipfile.ZipFile(Path(__file__).parents[1] / "data" / "format-1" / "bundle.zip") as archive:
        [name] = [name for name in archive.namelist() if name.endswith(bundle.MANIFEST)]
        written = archive.read(name)
    manifest = msgspec.json.decode(written, type=bundle.Manifest)
    assert msgspec.json.format(msgspec.json.encode(manifest), indent=1) == written


def test_an_interruption_between_the_two_renames_puts_the_old_bundle_back(saved, monkeypatch):
    real_rename = Path.rename

    def interrupt_once_moved(path, target):
        monkeypatch.undo()
        real_rename(path, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupt_once_moved)
    with pytest.raises(KeyboardInterrupt):
        make_bundle(concepts=4, patches=1).save(saved)
    assert bundle.load(saved) == make_bundle(concepts=3, patches=2)
