"""Exports and searches by item, and merging an edited sheet of items."""

import csv
import os
import shutil
from datetime import date

import mutagen
import pytest
from states import CATALOGUED, songs

from vecraga import Library, VecragaError
from vecraga.learning.classifier import RagaAnswer, RagaCandidate


def edited(library, sheet, edit, **filters):
    library.export(sheet, **filters)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(edit(*rows))
    return sheet


def test_a_sheet_has_one_row_for_each_item(catalogued):
    rows = list(csv.DictReader(catalogued.export_bytes().decode("utf-8-sig").splitlines()))
    assert [(row["title"], row["raga"]) for row in rows] == [song[2:] for song in CATALOGUED]
    assert all(row["singer"] and row["predicted_raga"] and row["composer"] == "" for row in rows)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (
            lambda a, b, c: [a, b | {"start": 20}, c],
            [(0, 20, "One", "Kalyani"), (20, 70, "Two", "Mayamalavagaula")],
        ),
        (
            lambda a, b, c: [a | {"end": 50, "title": "Uno"}, b | {"start": 50}, c],
            [(0, 50, "Uno", "Kalyani"), (50, 70, "Two", "Mayamalavagaula")],
        ),
        (
            lambda a, b, c: [a | {"end": 50}, b | {"title": "Dos"}, c],
            [(0, 50, "One", "Kalyani"), (50, 70, "Dos", "Mayamalavagaula")],
        ),
        (lambda a, b, c: [a | {"end": 70}, c], [(0, 70, "One", "Kalyani")]),
        (
            lambda a, b, c: [a | {"end": 15}, a | {"start": 15, "title": "Half"}, b, c],
            [(0, 15, "One", "Kalyani"), (15, 34, "Half", "Kalyani"), CATALOGUED[1]],
        ),
    ],
    ids=["one end", "both ends", "beside an edit", "join", "split"],
)
def test_edited_times_move_the_cuts(catalogued, tmp_path, vecraga, edit, expected):
    sheet = edited(catalogued, tmp_path / "s.csv", edit)
    assert catalogued.label_from(sheet).problems == []
    assert songs(catalogued) == [*expected, CATALOGUED[2]]
    assert [label.span for label in catalogued.list()[0].labels if label.kind == "singer"] == [(0, 104)]
    assert "[" not in vecraga("list").out
    before = catalogued.history()
    assert (catalogued.label_from(sheet).problems, catalogued.history()) == ([], before)


def test_a_colleagues_edits_follow_a_cut_that_has_moved(catalogued, tape, tmp_path):
    sheet = edited(
        catalogued,
        tmp_path / "s.csv",
        lambda a, b, c: [a | {"title": "Uno"}, b | {"end": 80}, c | {"start": 80}],
    )
    rival = edited(catalogued, tmp_path / "r.csv", lambda a, b, c: [a | {"end": 40}])
    catalogued.cut(tape, at_s=[25], join_s=[34])
    assert catalogued.label_from(sheet).problems == []
    assert [song[:3] for song in songs(catalogued)] == [(0, 25, "Uno"), (25, 80, "Two"), (80, 104, "Three")]
    assert "now has 0:00-0:25" in catalogued.label_from(rival).problems[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1974-12-21", "21/12/1974"),
        ("1974-12-01", "12/1/1974"),
        ("01/12/1974", "1974-12-01"),
        ("1.50", "1,5"),
        ("007", "7"),
        ("1974-12-21", "21/12/74"),
        ("21/12/1974", "21-Dec-74"),
        ("December 1974", "Dec-74"),
        ("1/2", "02-Jan"),
        ("1/2", f"{date.today().year}-01-02"),
        ("12345678901234567", "1.23457E+16"),
        ("12345678901234567", "12345678901234500"),
        ("4:46", "4:46:00"),
        ("14:46", "2:46:00 PM"),
        ("தோடி 2", "???? 2"),
        ("Śaṅkarī", "?a?kar?"),
    ],
)
def test_what_a_spreadsheet_rewrote_is_no_edit(catalogued, tape, tmp_path, old, new):
    catalogued.label(tape, fields={"date": old})
    sheet = edited(catalogued, tmp_path / "s.csv", lambda *rows: [row | {"date": new} for row in rows])
    for replace in (False, True):
        report = catalogued.label_from(sheet, replace=replace)
        assert (report.problems, report.recordings) == ([], 0)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1/12/1974", "12/1/1974"),
        ("1974-12-01", "1974-01-12"),
        ("1.5", "1.05"),
        ("5", "-5"),
        ("1/2", "2/1"),
        ("1/12/1974", "12/1/74"),
        ("1874-12-21", "1974-12-21"),
        ("21/12", "1974-12-21"),
        ("12345678901234567", "12345678901234568"),
        ("1234", "1200"),
        ("4:46", "0:04:46"),
        ("Śankari", "Sankari"),
    ],
)
def test_the_same_digits_with_another_meaning_are_an_edit(catalogued, tape, tmp_path, old, new):
    for text in (new, old):  # even if the library once had it
        catalogued.label(tape, fields={"date": text})
    sheet = edited(catalogued, tmp_path / "s.csv", lambda a, b, c: [a | {"date": new}, b, c])
    assert catalogued.label_from(sheet).problems == []
    assert [item.fields["date"] for item in catalogued.list()[0].items] == [new, old, old]


def test_a_filtered_sheet_edits_only_its_items(catalogued, tmp_path):
    sheet = edited(
        catalogued,
        tmp_path / "s.csv",
        lambda row: [row | {"singer": "Bala", "start": "", "end": ""}],
        search="two",
    )
    assert catalogued.label_from(sheet).problems == []
    assert [item.singer.value[0] for item in catalogued.list()[0].items] == ["M", "B", "M"]


@pytest.mark.parametrize("name", ["all.csv", "cues/tape.cue"])
def test_another_library_takes_the_cuts_and_labels(catalogued, tape, tmp_path, name):
    catalogued.export(tmp_path / "all.csv")
    catalogued.export(tmp_path / "cues", format="cue")
    other = Library(shutil.copytree(tape.parent.parent / "tape-library", tmp_path / "other"))
    assert other.label_from(tmp_path / name).problems == []
    assert (songs(other), other.list()[0].singer) == (CATALOGUED, "M. S. Subbulakshmi")


def test_shortening_an_audacity_label_shortens_it(catalogued, tape, tmp_path):
    catalogued.label(tape, singer="Asha", start_s=5, end_s=20)
    (path,) = catalogued.export(tmp_path / "out", format="audacity").files
    text = (file := tmp_path / path).read_text("utf-8")
    assert catalogued.label_from(file).recordings == 0
    file.write_text(text.replace("20.000000\tsinger: Asha", "12.000000\tsinger: Asha"), "utf-8")
    assert catalogued.label_from(file).problems == []
    assert [label.span for label in catalogued.list()[0].labels if label.value == "Asha"] == [(5, 12)]


def test_tracks_are_tagged_and_replace_only_earlier_tracks(catalogued, tape, tmp_path):
    catalogued.label(tape, fields={"title": "../த்வ: 2", "composer": "Tyāgarāja"}, item=2)
    files = catalogued.export(tmp_path / "out", format="tracks").files
    assert [(tmp_path / path).parent.name for path in files] == ["out"] * 3
    track = mutagen.File(files[1])
    assert [str(track[tag]) for tag in ("TIT2", "TCOM", "TXXX:RAGA", "TPE1", "TRCK")] == [
        *("../த்வ: 2", "Tyāgarāja", "Mayamalavagaula", "M. S. Subbulakshmi", "2")
    ]
    assert track.info.length == 36
    name, file = catalogued.open_track(catalogued.list()[0].recording, 2)
    with file:
        assert file.read() == (tmp_path / "out" / name).read_bytes()
    catalogued.label(tape, fields={"title": "Dos"}, item=2)
    catalogued.export(tmp_path / "out", format="tracks", overwrite=True)
    assert sorted(path.stem for path in (tmp_path / "out").iterdir()) == [
        "tape 01 One",
        "tape 02 Dos",
        "tape 03 Three",
    ]
    own = tmp_path / shutil.copy(tape, files[0])
    with pytest.raises(VecragaError, match="audio of your own"):
        catalogued.export(tmp_path / "out", format="tracks", overwrite=True)
    assert own.read_bytes() == tape.read_bytes()


def test_an_export_that_writes_nothing_says_why(concert, tmp_path, vecraga):
    for options, reason in [
        (["--raga", "Xyz", "--format", "csv"], "'Xyz'"),
        (["--by", "singer"], "has a singer"),
    ]:
        run = vecraga("export", tmp_path / "out", *options)
        assert (run.code, reason in run.err, (tmp_path / "out").exists()) == (1, True, False)
    run = vecraga("export", "--search", "zzzz")
    assert (run.code, run.out, "'zzzz'" in run.err) == (1, "", True)


@pytest.mark.parametrize(
    ("filters", "titles"),
    [
        ({"raga": "Kalyani"}, ["One"]),
        ({"raga": "malava"}, ["Two"]),
        ({"singer": "subbulakshmi", "raga": "Mohana"}, ["Three"]),
        ({"search": "TAPE.wav  subbu mōhanam three"}, ["Three"]),
        ({"search": "one two"}, []),
        ({"labelled": False}, []),
    ],
)
def test_a_search_gives_items(catalogued, filters, titles):
    assert [item.title for entry in catalogued.list(**filters) for item in entry.items] == titles


def test_labels_come_before_names_and_guesses(library, music, tmp_path, monkeypatch, vecraga):
    ids = sorted(library.state().present_ids)

    def item_answers(state, kind, items, top):
        def answer(name, probability):
            best = RagaCandidate("carnatic/behag", "Behag", "carnatic", probability, "scale", ())
            return RagaAnswer(name, name and best.key, "named" if name else "not sure", [best])

        answers = [
            answer(None, 0.2),
            answer(None, 0.4),
            answer("Behag / Bihag", 0.5),
            *[answer("Behag", 0.9)] * 3,
        ]
        return enumerate(answers[ids.index(id_)] for id_ in items.ids())

    monkeypatch.setenv("VECRAGA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("vecraga.state.predictions.item_answers", item_answers)
    named = [entry.path for entry in library.list() if entry.items[0].predicted_raga.name == "Behag"]
    library.label(named[0], raga="Behag")
    library.label(named[1:], raga="Kalyani")
    total, found = library.list_items(raga="Behag")
    assert [(each.items[0].match, each.items[0].predicted_raga.probability) for each in found] == [
        *(("label", 0.9), ("named", 0.5), ("guess", 0.4), ("guess", 0.2))
    ]
    assert library.list_items(raga="Behag", offset=1, limit=2) == (total, found[1:3])
    assert found[1].path in [entry.path for entry in library.list(raga="Hindustani Bihag")]
    assert "2 only guessed" in vecraga("list", "--raga", "Behag").err
    for guesses, count in [(False, 2), (True, 4)]:
        (path,) = library.export(tmp_path / str(count), format="m3u", raga="Behag", guesses=guesses).files
        assert (tmp_path / path).read_text("utf-8").count("#EXTINF") == count


def test_similar_passages_show_their_items(catalogued, song):
    passage = catalogued.query(song).similar[0]
    assert (passage.title, passage.raga, passage.singer) == ("Three", "Mohanam", "M. S. Subbulakshmi")


def test_a_cue_sheet_says_of_the_disc_only_what_holds_for_every_item(catalogued, tape, tmp_path):
    catalogued.clear_labels(tape, kinds="singer", item=3)
    catalogued.label(tape, fields={"album": "Side A"}, item=1)
    (path,) = catalogued.export(tmp_path / "cues", format="cue").files
    catalogued.label_from(path)
    items = catalogued.list()[0].items
    assert [(bool(item.singer), "album" in item.fields) for item in items] == [
        (True, True),
        (True, False),
        (False, False),
    ]


@pytest.mark.parametrize("name", ["கச்சேரி " * 9, ".Live 1974" if os.name == "nt" else "Live: 1974"])
def test_tracks_keep_their_numbers_and_titles_and_none_is_left_after_a_join(catalogued, tape, tmp_path, name):
    catalogued.ingest(path := shutil.copy(tape, tmp_path / f"{name}.wav"))
    catalogued.remove(tape)
    catalogued.export(out := tmp_path / "out", format="tracks")
    catalogued.cut(path, join_s=70)
    catalogued.label(path, fields={"title": "Dos"}, item=2)
    catalogued.export(out, format="tracks", overwrite=True, search="Dos")
    assert sorted(each.stem[-6:] for each in out.iterdir()) == ["01 One", "02 Dos"]


def test_a_cue_sheets_single_quotes_are_no_edit(catalogued, tape, tmp_path):
    catalogued.label(tape, fields={"title": 'Siddhi "Vinayakam"'}, item=2)
    (path,) = catalogued.export(tmp_path / "cues", format="cue").files
    assert catalogued.label_from(path).problems == []
    assert songs(catalogued)[1][2] == 'Siddhi "Vinayakam"'


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        (({}, {"end": "1.15"}, {"start": "1.15"}), "the row that is reported"),
        (({}, {"end": 75, "composer": "????"}, {"start": 75}), "the row that is reported"),
        (({}, {}, {"start": 30}), "leave 0 s of the item on line 3"),
        (({}, {"start": "0.40"}, {}), "leave 0 s of the item on line 2"),
    ],
)
def test_edited_times_apply_together_and_lose_no_item(catalogued, tmp_path, edits, reason):
    sheet = edited(
        catalogued,
        tmp_path / "s.csv",
        lambda a, b, c: [row | edit for row, edit in zip((a | {"title": "Uno"}, b, c), edits, strict=True)],
    )
    assert reason in catalogued.label_from(sheet).problems[-1]
    assert songs(catalogued) == [(0, 34, "Uno", "Kalyani"), *CATALOGUED[1:]]
