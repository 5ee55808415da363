"""What format 1 stored still opens, and a study that was running goes on."""

import csv
import io
import json
import zipfile
from pathlib import Path

from support.players import Player, send, session_of
from support.programs import POSTGRES, add_researcher, conceptmatch, exported, serving

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1"


def test_a_backup_and_a_bundle_open(tmp_path):
    data = tmp_path / "data"
    conceptmatch(data, "restore", FORMAT_1 / "backup.zip")
    expected = list(csv.DictReader((FORMAT_1 / "answers.csv").read_text().splitlines()))
    for old, new in zip(expected, exported(data, "kept"), strict=True):
        assert old.items() <= new.items()
    assert json.loads(conceptmatch(data, "analyze", "kept", "--json"))["finished"] == 3
    assert "broken" not in conceptmatch(data, "audit_study", "kept")
    conceptmatch(
        data, "export", "kept", "--out", tmp_path / "out", "--only", "study.zip", "methods.md"
    )
    conceptmatch(data, "import_study", tmp_path / "out" / "study.zip", "again")
    assert "is published" in conceptmatch(data, "publish_study", "again")
    assert "3 concepts, imported" in conceptmatch(data, "import_concepts", FORMAT_1 / "bundle.zip")


def test_a_game_begun_before_the_upgrade_is_finished_after_it(tmp_path):
    """In running.zip, two Prolific players have finished, one of them aged 12, and one plays."""
    data, links = tmp_path / "data", json.loads((FORMAT_1 / "running-links.json").read_text())
    if POSTGRES:
        conceptmatch(data, "restore", FORMAT_1 / "running.zip")
    else:
        zipfile.ZipFile(FORMAT_1 / "running.zip").extractall(data)  # as its data folder was
        conceptmatch(data, "init")
    with serving(data) as server:
        session = session_of(server.url, add_researcher(data))
        changed = {"recruiter": "prolific", "completed": "SECOND"}
        assert send(server.url, "/studies/running/recruiting/", changed, session).status == 302
        player = Player(1, link=links["playing"], step=1)
        assert (player.answer(server.url), "cc=SECOND" in player.screen) == (200, True)
        assert b"cc=FIRST" in send(server.url, links["finished"]).body
        consent = {"entry": "a" * 22, "version": 1}
        assert send(server.url, "/s/running/?PROLIFIC_PID=new", consent).status == 302

        def download(path):
            return send(server.url, path, headers=session).body.decode()

        payments = csv.DictReader(io.StringIO(download("/studies/running/payments.csv")))
        assert [row["completion_code"] for row in payments] == ["FIRST", "FIRST", "", "SECOND"]
        assert "left out: Blurred" in download("/studies/running/preregistration.md")
    report = json.loads(conceptmatch(data, "analyze", "running", "--json"))
    assert (report["finished"], report["unfinished"]) == (3, ["p0004"])
    assert (report["exclusions"], report["main_result"]) == (
        {"p0002": "under age"},
        "on_these_classes",
    )
    assert report["without_exclusions"]["table"]["overall"]["abc"]["n"] == 2
