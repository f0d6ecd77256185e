import json
from pathlib import Path

import pytest

from zipbayes.errors import InputError
from zipbayes.files import staged_file, staged_folder

MANIFEST = ".zipbayes.json"


def publish(folder, files, **options):
    with staged_folder(folder, **options) as stage:
        for name, text in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text() if path.is_file() else None
        for path in folder.rglob("*")
    }


def test_our_files_are_replaced_or_removed_and_others_kept(tmp_path):
    publish(tmp_path, {"report.md": "old", "plots/a.png": "old"})
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, {"report.md": "new"})
    assert contents(tmp_path) == {
        "report.md": "new",
        "notes.txt": "mine",
        MANIFEST: '{\n  "zipbayes_files": [\n    "report.md"\n  ]\n}\n',
    }


@pytest.mark.parametrize("folder", [".", "new/deeper"])
def test_an_interrupted_run_changes_nothing(tmp_path, folder):
    publish(tmp_path, {"report.md": "old"})
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path / folder) as stage:
        (stage / "report.md").write_text("new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing", range(6))
@pytest.mark.parametrize(
    ("fault", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (PermissionError, InputError)]
)
def test_a_failure_while_moving_is_undone(tmp_path, monkeypatch, failing, fault, seen):
    publish(tmp_path, {"a": "old", "b/c": "old"})
    before, replace, moves = contents(tmp_path), Path.replace, iter(range(99))

    def fail_once(source, target):
        if next(moves) == failing:
            raise fault
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_once)
    with pytest.raises(seen):
        publish(tmp_path, {"a": "new", "d/e": "new"})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["notes", "notes/inside"])
def test_a_foreign_file_in_the_way_is_refused(tmp_path, name):
    publish(tmp_path, {"a": "old"})
    (tmp_path / "notes").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="already exists"), staged_folder(tmp_path, expect=[name]):
        pytest.fail("the clash is found on entry")
    with pytest.raises(InputError, match="already exists"):
        publish(tmp_path, {"a": "new", name: "new"})
    assert contents(tmp_path) == before


def test_the_input_is_safe_even_if_we_wrote_it(tmp_path):
    publish(tmp_path, {"sample.csv": "data"})
    protect = ["-", tmp_path / "sample.csv"]
    with pytest.raises(InputError, match="replace the input"):
        publish(tmp_path, {"sample.csv": "new"}, protect=protect)
    publish(tmp_path, {"report.md": "new"}, protect=protect)
    assert (tmp_path / "sample.csv").read_text() == "data"


def test_a_manifest_cannot_reach_outside_the_folder(tmp_path):
    folder, outside = tmp_path / "out", tmp_path / "mine.txt"
    folder.mkdir()
    outside.write_text("mine")
    (folder / "up").symlink_to(tmp_path)
    (folder / "link").symlink_to(outside)
    listed = ["../mine.txt", str(outside), "up/mine.txt", "link", "up", ".", "", "a\0", 3]
    (folder / MANIFEST).write_text(json.dumps({"zipbayes_files": listed}))
    for name in ("link", "up/new.txt"):
        with pytest.raises(InputError, match="already exists"):
            publish(folder, {name: "new"})
    publish(folder, {"a": "new"})
    assert (folder / "link").read_text() == "mine"


@pytest.mark.parametrize("text", ["", "[]", '{"theme": "dark"}'])
def test_a_foreign_manifest_is_not_replaced(tmp_path, text):
    (tmp_path / MANIFEST).write_text(text)
    with pytest.raises(InputError, match="not a list of files"):
        publish(tmp_path, {"a": "new"})
    assert contents(tmp_path) == {MANIFEST: text}


@pytest.mark.parametrize("stage", [staged_folder, staged_file])
def test_an_unwritable_place_is_found_on_entry(tmp_path, monkeypatch, stage):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a folder"), stage(tmp_path / "file" / "out"):
        pytest.fail("entered")

    def denied(*arguments, **options):  # permissions do not stop root, who may run the tests
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("os.mkdir", denied)
    with pytest.raises(InputError, match="Permission denied"), stage(tmp_path / "out"):
        pytest.fail("entered")


def test_one_file_replaces_only_our_own(tmp_path):
    path = tmp_path / "new" / "rows.csv"

    def write(text, **options):
        with staged_file(path, **options) as stage:
            stage.write_text(text)

    write("row,p\n1")
    write("row,p\n2", ours="row,p".__eq__)
    for options in ({}, {"ours": "x".__eq__}, {"ours": bool, "protect": [path]}):
        with pytest.raises(InputError, match="another place"):
            write("lost", **options)
    with pytest.raises(KeyboardInterrupt), staged_file(path, ours=bool) as stage:
        stage.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"new": None, "new/rows.csv": "row,p\n2"}


def test_output_is_staged_with_ordinary_permissions(tmp_path):
    (tmp_path / "ordinary").mkdir()
    with staged_file(tmp_path / "out.csv") as staging:
        staging.write_text("1")
        assert staging.parent.stat().st_mode == (tmp_path / "ordinary").stat().st_mode
