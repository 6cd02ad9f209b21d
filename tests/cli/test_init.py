import os

from tests.support.box import retinagate


def test_init_dir_makes_a_whole_set_up_and_never_overwrites_it(tmp_path):
    folder = tmp_path / "my door"
    retinagate("init", "--dir", folder)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert {"retinagate.toml", "key", "store.db"} <= {path.name for path in before}

    assert "Nothing was changed" in retinagate("init", "--dir", folder).stdout
    assert {path: path.read_bytes() for path in before} == before
    by_variable = {**os.environ, "RETINAGATE_CONFIG": str(folder / "retinagate.toml")}
    assert "Nobody" in retinagate("users", "list", env=by_variable).stdout


def test_a_missing_or_wrong_key_is_a_clear_error_and_no_new_key_is_made(box):
    key = box.key_file.read_text()
    box.key_file.unlink()
    assert "missing" in box.run("init", expect=2).stderr
    assert not box.key_file.exists()
    assert "missing" in box.run("users", "list", expect=2).stderr
    box.key_file.write_text("00" * 32)
    assert "does not open" in box.run("users", "list", expect=2).stderr
    assert "does not open" in box.run("init", expect=2).stderr
    box.key_file.write_text(key)
    box.run("users", "list")


def test_a_folder_with_files_does_not_become_a_spool(make_box):
    box = make_box(init=False)
    box.spool.mkdir()
    (box.spool / "holiday.jpg").write_bytes(b"precious")
    assert "holds files" in box.run("init", expect=2).stderr
    box.run("run", expect=2)
    assert (box.spool / "holiday.jpg").read_bytes() == b"precious"


def test_a_bad_config_names_its_key(box):
    box.config.write_text("colour = 1\n" + box.config.read_text())
    assert "colour" in box.run("status", expect=2).stderr
    assert "no config" in retinagate("--config", box.folder / "absent", "status", expect=2).stderr
