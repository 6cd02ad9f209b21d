import io
import zipfile
from datetime import date, datetime, time

import cv2
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles import Font

from retinagate.config.loading import load_config
from retinagate.control.enrolling import shot_of
from retinagate.control.staff.dates import DateOrder, to_iso
from retinagate.control.staff.reading import read_staff_list
from retinagate.daemon.wiring import open_store
from retinagate.door.learning import DOCUMENT, stored_lens
from retinagate.errors import UsageError
from retinagate.evaluation.dirt import Dirt
from retinagate.evaluation.video import Pose, VideoCamera
from retinagate.recognition.extraction import extract, view_of
from retinagate.recognition.lens import Lens
from retinagate.recognition.picture.images import read_image
from retinagate.recognition.template import Template
from tests.storage.helpers import enrol
from tests.support import eyes
from tests.support.simulated_door import retina

CLEAN = "name,number,badge,group,until\nZoë Müller,007,12:34,Lab,2030-06-30\nBo Li,8,12:35,Lab,2031-02-01\n"


def read(content, order=None):
    return read_staff_list(io.BytesIO(content.encode() if isinstance(content, str) else content), order)


def meaning(content):
    staff = read(content)
    assert not staff.problems
    return [(row.name, row.fields) for row in staff.rows]


def workbook(*rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\nStaff, June 2030;;\n\n" + CLEAN.replace(",", ";").replace("\nBo", "\n;;;;\nBo") + "Total;2\n",
        CLEAN.replace(",", "\t").replace("name", " FULL  NAME ").replace("until", "Valid until (date)"),
        CLEAN.replace("2030-06-30", "30.06.2030").replace("2031-02-01", "1.2.2031"),
        CLEAN.replace("2030-06-30", "6/30/30 12:00 AM").replace("2031-02-01", "2/1/31"),
        CLEAN.replace("2030-06-30", '"Sunday, June 30th, 2030"').replace("2031-02-01", "01-Feb-31"),
        CLEAN.replace("007", '="007"').replace(",8,", ", 8.0 ,").replace("12:34", "012:00034"),
        "Surname;First name;Employee no.;Facility code;Card number;Groups;End date\n"
        "Müller;Zoë;007;12;34;Lab;2030/06/30\nLi;Bo;8;12;35;Lab;20310201\n",
    ],
)
def test_a_list_means_the_same_however_it_was_saved(content):
    assert meaning(content) == meaning(CLEAN)


def test_a_workbook_means_the_same():
    def as_people_format_it(sheet):
        sheet["B4"].number_format = "000"
        sheet.merge_cells("D4:D5")
        sheet["A1048576"].number_format = "0"
        sheet.parent.create_sheet("Notes").append(["Ask HR"])

    rows = [["Staff"], [], ["Name", "Number", "Badge", "Group", "Until"]]
    rows += [
        ["Zoë Müller", 7, "12:34", "Lab", datetime(2030, 6, 30)],
        ["Bo Li", 8.0, "12:35", None, date(2031, 2, 1)],
    ]
    assert meaning(workbook(*rows, change=as_people_format_it)) == meaning(CLEAN)


@pytest.mark.parametrize(
    ("row", "change", "cause"),
    [
        (["Bo", 12, time(12, 34)], lambda sheet: None, "format the column as text"),
        (["Bo", 12, 34, "=DATE(2030,6,30)"], lambda sheet: None, "Until: its formula has no stored result"),
        (["Bo", 12, 34], lambda sheet: setattr(sheet["C2"], "font", Font(strike=True)), "struck through"),
        (["Bo", 12, 34], lambda sheet: setattr(sheet.row_dimensions[2], "hidden", True), "hidden"),
        (["Bo", 12, "3,456"], lambda sheet: None, "comma stands inside a number"),
        (["Bo", None, 3456], lambda sheet: None, "no facility code"),
    ],
)
def test_a_cell_that_may_not_say_what_is_meant_is_a_problem(row, change, cause):
    (problem,) = read(workbook(["Name", "Facility", "Card", "Until"], row, change=change)).problems
    assert problem.row == 2 and cause in problem.message


def test_a_formula_is_read_by_its_stored_result():
    written = zipfile.ZipFile(io.BytesIO(workbook(["name", "group", "until"], ["Bo", "=X1", "=X2"])))
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name in written.namelist():
            xml = written.read(name).replace(b"><f>X1</f>", b' t="str"><f>X1</f><v>Lab</v>')
            archive.writestr(name, xml.replace(b"><f>X2</f>", b' t="str"><f>X2</f>'))
    assert meaning(saved.getvalue()) == [("Bo", {"groups": ("Lab",)})]


def test_what_personnel_systems_write_for_nothing_is_nothing():
    content = 'name,number,facility,card,termination date\nBo,N/A,12,"3, 456",31.12.9999\n'
    assert meaning(content) == meaning('name,badge,until\nBo,"12:3,12:456",none\n')


def test_rows_that_may_not_be_meant_are_doubted_until_they_are_imported(office):
    office.call("groups.set_limits", name="Lab")
    content = workbook(
        ["Name", None, "Group", "Until"],
        ["Ann", "left", "Lab", "30/06/2030"],
        ["Bob", None, "Lab", datetime(2030, 1, 2)],
        ["Cy", None, None, "31/12/2030"],
        ["Printed by HR"],
    )
    result = office.load(content)
    causes = [(3, "swapped day and month"), (4, "every door"), (5, "every door"), (5, "a note")]
    for (row, cause), doubt in zip(causes, result["doubts"], strict=True):
        assert doubt["row"] == row and cause in doubt["message"]
    assert result["ignored_columns"] == ["column B, which has no heading"]
    assert office.load(content)["doubts"] == []


def test_the_command_asks_about_a_doubt(box):
    (staff := box.folder / "staff.csv").write_text("name;number\nAnn;7\nVisitors;\n")
    assert "Check row 3" in box.run("users", "import", staff, expect=2).stderr
    assert box.json("users", "import", staff, "--yes")["added"] == 2


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.dates(date(1970, 1, 1), date(2068, 1, 1)),
    st.sampled_from(["%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"]),
)
def test_a_date_is_read_rightly_or_called_ambiguous(day, spelling):
    text = day.strftime(spelling)
    assert to_iso(text, DateOrder.DAY_FIRST) == str(day)
    if "%m" in spelling and day.month != day.day <= 12:
        with pytest.raises(UsageError, match="--dates day-first"):
            to_iso(text, None)
    else:
        assert to_iso(text, None) == str(day)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "header"),
        ("Ann,7\n", "header"),
        (CLEAN.encode("cp1252"), "Line 2 is not UTF-8"),
        (CLEAN.replace("until", "untill"), "means `until`"),
        (CLEAN.replace("group", "end date"), "mean the same"),
        ("Name,First name\nLi,Bo\n", "half a name"),
        ('name\n"Ann\nBob\n', "Row 2 cannot be read"),
        (b"PK\x03\x04 and no more", "damaged"),
        pytest.param("name\n" + "A\n" * 20_001, "at most 20,000", id="too long"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content)


def test_each_problem_has_its_row_and_nothing_is_changed(office):
    rows = [
        "Ann,1,1:1,,01/02/2030",
        "",
        "Bob,2,1:2,Lab,",
        "Cy,3,1:3,,",
        "Di,4,1:3,,",
        "Ed,03,,,",
        "Lee, Fay,6,1:6,,x",
    ]
    result = office.load("\n".join(["name,number,badge,group,until", *rows, "Gus,9,,,"]))
    causes = {2: "could be 2030-02-01 or", 4: "no group", 5: "badge", 6: "badge", 7: "row 5", 8: "more cells"}
    assert [each["row"] for each in result["problems"]] == list(causes)
    assert all(causes[each["row"]] in each["message"] for each in result["problems"])
    assert not result["applied"] and office.names() == [] and office.store.audit.verify().intact


def test_a_dry_run_shows_what_is_done_and_a_second_run_does_nothing(office):
    office.call("groups.set_limits", name="LAB")
    enrol(office.store, "bo li", account="bo")
    preview = office.load(CLEAN, dry_run=True)
    assert (preview["added"], preview["changed"], office.names()) == (1, 1, ["bo li"])
    done = office.load(CLEAN, revision=preview["revision"], consent=True)
    assert (
        done["applied"]
        and office.show("8")["account"] == "bo"
        and office.show("7")["refusal"] == "not_enrolled"
    )
    state = office.people.revision, len(list(office.store.audit.read()))
    assert office.load(CLEAN.replace("007", "7"), consent=True)["unchanged"] == 2
    assert office.load("number,group,until\n7,,\n")["unchanged"] == 1  # an empty cell lifts no limit
    assert state == (office.people.revision, len(list(office.store.audit.read())))
    with pytest.raises(UsageError, match="meanwhile"):
        office.load(CLEAN, revision=preview["revision"])


def test_two_people_can_swap_badges_and_a_number_carries_a_new_name(office):
    office.load("name,number,badge\nAnn,1,1:1\nBob,2,1:2\n")
    assert office.load("name,number,badge\nAnn Lee,1,1:2\nBob,2,1:1\n")["changed"] == 2
    assert office.names(badge="1:2") == ["Ann Lee"]


@pytest.mark.parametrize("rows", ["Cy Young,1", "Bob Lee,1\nAnn Lee,2"])
def test_a_number_does_not_hand_one_person_s_record_to_another(office, rows):
    office.load("name,number\nAnn Lee,1\nBob Lee,2\n")
    assert "belongs to 'Ann Lee'" in office.load(f"name,number\n{rows}\n")["problems"][0]["message"]
    assert office.show("1")["name"] == "Ann Lee"


def test_someone_who_is_card_only_needs_a_badge(office):
    office.load("name,card only,badge\nAnn,yes,\nBob,yes,1:2\n")
    assert [office.show(name)["refusal"] for name in ("Ann", "Bob")] == ["no_badge", None]


def test_an_enrolled_eye_is_not_guessed_onto_one_of_two_namesakes(office):
    enrol(office.store, "Ann")
    assert "say which" in office.load("name,number\nAnn,1\nAnn,2\n")["problems"][0]["message"]


def test_a_member_is_not_shown_as_free_of_limits(box):
    box.run("groups", "set", "Lab", "--doors", "lab")
    lines = box.run("users", "add", "Ann", "--group", "Lab", "--card-only", "--badge", "1:2").stdout
    assert lines.count("by group") == 2 and "always" not in lines


def test_pictures_lose_the_lens_pattern_as_they_do_with_enroll(box):
    frames = [VideoCamera(n, dirt=Dirt("fibres", 2, 1)).frame(Pose(retina(n), 0), 0) for n in range(7)]
    lens = Lens()
    for frame in frames[1:]:
        lens.learn(view_of(frame), extract(frame))
    with open_store(load_config(box.config)) as store:
        store.ledger.set_document(DOCUMENT, lens.pattern.to_json())
    (folder := box.folder / "pictures" / "Ann").mkdir(parents=True)
    cv2.imwrite(str(folder / "a.png"), frames[0])
    (staff := box.folder / "staff.csv").write_text("name\nAnn\n")
    box.run("users", "import", staff, "--pictures", folder.parent, "--consent")
    with open_store(load_config(box.config)) as store:
        (capture,) = store.people.captures(store.people.require("Ann"))
        cleared, dirty = (
            shot_of("", read_image(folder / "a.png"), each) for each in (stored_lens(store), None)
        )
    levels = Template.from_bytes(capture.template).vessels.levels
    unlike = [(levels != each.template.vessels.levels).sum() for each in (cleared, dirty)]
    assert unlike[0] < unlike[1] / 100


def test_pictures_are_enrolled_and_the_rest_are_named(box):
    folders = {"007": [0, 0, eyes.blank()], "bob": [1], "3": [0], "4": [2, 3], "stray": []}
    for name, pictures in folders.items():
        (folder := box.folder / "pictures" / name).mkdir(parents=True)
        for picture in map(box.picture, pictures):
            picture.rename(folder / picture.name)
    (staff := box.folder / "staff.csv").write_text("name;number\nAnn;7\nBob;2\nCopy;3\nMixed;4\nEd;5\n")
    command = ("users", "import", staff, "--pictures", box.folder / "pictures")
    assert "--consent" in box.run(*command, expect=2).stderr
    box.start()
    result = box.json(*command, "--consent", expect=1)
    left = {each["name"]: each["why"] for each in result["left"]}
    assert (result["enrolled"], result["unclaimed"], len(result["left_out"])) == (2, ["stray"], 1)
    assert (
        "as 'Ann (7)'" in left["Copy"] and "not the same eye" in left["Mixed"] and "no folder" in left["Ed"]
    )
    assert [box.present(eye).get("user") for eye in (0, 1, 2)] == ["Ann", "Bob", None]
    assert box.enroll("5", 2, "--badge", "1:5")["name"] == "Ed" and box.answer(2) == "match"
