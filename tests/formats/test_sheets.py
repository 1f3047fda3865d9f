import csv
import datetime
import unicodedata
import zipfile
from dataclasses import replace

import openpyxl
import pytest

from vecraga.errors import VecragaError
from vecraga.formats import spreadsheets
from vecraga.formats.audacity import holds_audacity_labels
from vecraga.formats.sheets import SheetRow, read_sheet
from vecraga.formats.spreadsheets import guard_cell

PLAIN = (
    "path,raga,tradition,singer,tonic,content,start,end,Venue\n"
    "a.mp3,Tōḍi,carnatic,A; B,146.8,vocal,83.5,1:30,Madras\n"
)
ROW = SheetRow(2, "a.mp3", "Tōḍi", "carnatic", ("A", "B"), 146.8, "vocal", 83.5, 90, {"Venue": "Madras"})


@pytest.fixture
def read(tmp_path):
    def read(content, audio=None):
        (tmp_path / "labels.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(tmp_path / "labels.csv", audio)

    return read


def save_workbook(path, **tabs):
    workbook = openpyxl.Workbook()
    for title, rows in tabs.items():
        tab = workbook.create_sheet(title)
        for row in rows:
            tab.append([cell[0] if isinstance(cell, tuple) else cell for cell in row])
            for column, cell in enumerate(row, start=1):
                if isinstance(cell, tuple):
                    tab.cell(tab.max_row, column).number_format = cell[1]
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (PLAIN, 2),
        (PLAIN.replace("\n", "\r\n").encode("utf-8-sig"), 2),
        (PLAIN.replace(",", "\t").encode("utf-16"), 2),
        (PLAIN.replace("\n", "\r"), 2),
        (unicodedata.normalize("NFD", PLAIN), 2),
        (PLAIN.replace("A; B", '"A| B"').replace(",", ";").replace("|", ";").replace(".5", ",5"), 2),
        (PLAIN.replace("path,raga", " File Name , RAAG ").replace("start", "Start (s)"), 2),
        (PLAIN.replace("start", "Start (mm:ss)").replace("83.5", "1:23.5"), 2),
        ("Concerts; all of them\nFile:,tapes.xlsx\n\n" + PLAIN.replace("\n", ",,\n,,,\n"), 6),
        (PLAIN.replace("A; B", "\x1b[32mA\x1b[0m;\xa0B\0"), 2),
        (PLAIN + PLAIN.splitlines()[0], 2),
    ],
)
def test_a_sheet_as_people_save_it(read, content, line):
    sheet = read(content)
    assert (sheet.rows, sheet.problems) == ([replace(ROW, line=line)], [])


def test_an_exports_headings_may_change_their_case(read):
    heading, row = "path,raga,predicted_raga,recording_id", "\na.wav,Todi,Kalyani,recording:abc"
    assert read(heading.upper() + row) == read(heading + row)


def test_empty_cells_and_their_stand_ins_are_none(read):
    [row] = read("path,raga,singer,tonic,start,title,venue\na.mp3,N/A,Unknown,-,,-,n/a\n").rows
    assert row == SheetRow(2, "a.mp3", None, None, (), None, None, None, None, {})


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ("b.mp3,H9", "'H9' is not a tonic"),
        ("b.mp3,,soon", "'soon' is not a time"),
        ("b.mp3,,20,10", "not after the start"),
        ("b.mp3,,,,humming", "not a kind of content"),
        ("b.mp3,,,,,,more", "'more' is in a column with no heading"),
        ("b.mp3,#REF!", "spreadsheet error"),
        (",C3", "path is empty"),
        ('"b.mp3,C3', "quote"),
    ],
)
def test_a_bad_row_is_reported_by_line_and_the_rest_is_read(read, bad, reason):
    sheet = read(f'path,tonic,start,end,content,note\na.mp3,,,,,"two\nlines"\n{bad}\nc.mp3\n"d.mp3"\n')
    assert [(row.line, row.path) for row in sheet.rows] == [(2, "a.mp3"), (5, "c.mp3"), (6, "d.mp3")]
    [problem] = sheet.problems
    assert problem.startswith("line 4: ") and reason in problem


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "no 'path' column"),
        ("song,raga\na.mp3,Todi", "no 'path' column"),
        ("path,raga,Raga\n", "two 'raga' columns"),
        (b"\xd0\xcf\x11\xe0", r"\.xls\)"),
        (b"PK\x03\x04 cut short", "damaged"),
        ("path" + ",x" * 300, "256 columns"),
        (b"path" + b"\n" * 500_001, "500,000 rows"),
    ],
    ids=range(7),
)
def test_an_unreadable_sheet_names_the_cause(read, content, reason):
    with pytest.raises(VecragaError, match=reason):
        read(content)


def test_a_missing_sheet_is_named(tmp_path):
    with pytest.raises(VecragaError, match=r"Cannot read the sheet .*gone\.csv"):
        read_sheet(tmp_path / "gone.csv")


def test_size_limits_hold_before_anything_is_parsed(read, tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheets, "MAX_FILE_MB", 1)
    monkeypatch.setattr(spreadsheets, "MAX_UNPACKED_MB", 1)
    with pytest.raises(VecragaError, match="limit of 1 MB"):
        read(bytes(2**20 + 1))
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**20 + 1))
    with pytest.raises(VecragaError, match="1 MB unpacked"):
        read_sheet(tmp_path / "big.xlsx")


def test_guarded_cells_read_back(tmp_path):
    notes = ["=1+1", "-take 2", "@home", "'=quoted", "'tis", "plain"]
    with (tmp_path / "export.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "note"], *([guard_cell(note)] * 2 for note in notes)])
    assert guard_cell("=1+1") == "'=1+1"
    rows = read_sheet(tmp_path / "export.csv").rows
    assert [row.path for row in rows] == [row.metadata["note"] for row in rows] == notes


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        (83.5, 83.5),
        ("1:23", 83),
        ((datetime.time(1, 23), "h:mm"), 83),
        ((datetime.time(0, 1, 23), "h:mm:ss"), 83),
        ((datetime.time(1, 23), "h:mm:ss"), 4980),
        ((datetime.time(0, 1, 23, 500_000), "mm:ss.0"), 83.5),
        ((datetime.timedelta(hours=25, minutes=30), "[h]:mm:ss"), 1530),
        ((datetime.timedelta(seconds=83), "[mm]:ss"), 83),
    ],
)
def test_a_workbooks_times_are_read_as_typed(tmp_path, cell, seconds):
    sheet = read_sheet(save_workbook(tmp_path / "labels.xlsx", Labels=[["path", "start"], ["a.mp3", cell]]))
    assert [row.start_s for row in sheet.rows] == [seconds]


def test_a_workbook_with_a_title_typed_cells_and_more_tabs(tmp_path):
    rows = [
        ["Tapes"],
        [],
        ["Path", "Tonic", "Date", "Reel"],
        ["a.mp3", 146.8, datetime.date(1974, 1, 2), 7.0],
    ]
    sheet = read_sheet(save_workbook(tmp_path / "a.xlsx", Notes=[["read me"]], Labels=rows, More=[["path"]]))
    [row] = sheet.rows
    assert (row.line, row.tonic_hz, row.metadata) == (4, 146.8, {"Date": "1974-01-02", "Reel": "7"})
    assert [problem.split(":")[0] for problem in sheet.problems] == ["tab 'More'"]


def test_a_cell_merged_down_labels_each_of_its_rows(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["path", "raga"], ["a.mp3", "Todi"], ["b.mp3"], ["c.mp3"]):
        workbook.active.append(row)
    workbook.active.merge_cells("B2:B3")
    workbook.save(tmp_path / "a.xlsx")
    assert [row.raga for row in read_sheet(tmp_path / "a.xlsx").rows] == ["Todi", "Todi", None]


def test_an_id_is_read_only_from_its_own_column_and_the_path(read):
    rows = read("path,source,recording_id\na.mp3,recording:tape3\nb.mp3,,recording:b\nrecording:c\n").rows
    assert [row.recording for row in rows] == [None, "b", "c"]
    assert rows[0].metadata == {"source": "recording:tape3"}


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("path,title|a,One|,Two|b,Uno|,Dos", "aabb"),
        ("raga,path|Todi,a|Kalyani", "aa"),
        ("path,raga|a,Todi|,Kalyani|b,Mohanam", "ab"),
        ("path,title|a,One|a,Two|,Three", "aa"),
        ("path,title|,One|a,Two|,Three", "a"),
        ("path,title|a,One|,|,Two", "a"),
        ("path,title,note|a,One|,,Typed in 1974", "a"),
    ],
)
def test_a_song_lists_path_is_carried_down_unless_it_may_be_forgotten(read, text, paths):
    assert "".join(row.path for row in read(text.replace("|", "\n")).rows) == paths


def test_audacity_labels_are_told_from_a_workbook_without_a_warning(tmp_path, caplog):
    assert not holds_audacity_labels(save_workbook(tmp_path / "a.xlsx", Labels=[["path"]]))
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "a.txt").write_text("0.0\t9.5\tsinger: " + "க்" * 99, encoding)
        assert holds_audacity_labels(tmp_path / "a.txt")
    assert not caplog.records


@pytest.mark.parametrize(
    "text",
    [
        "Title,Music Academy 1974|Date,21/12/1974|Song,Raga|Kriti,Todi|Two",
        "Title,Music Academy 1974||Song,Notes|Kriti,slow|Two",
        "Song,Notes|Kriti,slow||Song,Notes|Two",
        "Song|1. Kriti|2)Two",
        "Notes - old\tSong|slow - fast\tKriti|slow\tTwo",
        "Song - Raga - Composer|1. Kriti - Todi - Sastri, Syama|2. Two",
    ],
)
def test_a_song_list_as_people_type_it(read, text):
    sheet = read(text.replace("|", "\n"), "a.mp3")
    assert ([row.metadata["Song"] for row in sheet.rows], sheet.problems) == (["Kriti", "Two"], [])
