"""Editing items: `cut`, labels that make an item, and fields."""

import numpy as np
import pytest
from states import CATALOGUED, songs

from vecraga.audio.spans import Span
from vecraga.errors import UsageError
from vecraga.state.cuts import with_given


def stored_items(library):
    state = library.state()
    (items,) = state.items(state.recordings().values()).values()
    return items


def test_a_moved_cut_takes_its_labels_along_and_is_one_operation(catalogued, tape, vecraga):
    third = stored_items(catalogued)[2]
    assert vecraga("cut", tape, "--join", "0:35", "--at", "0:20").code == 0
    assert songs(catalogued) == [(0, 20, "One", "Kalyani"), (20, 70, "Two", "Mayamalavagaula"), CATALOGUED[2]]
    assert "[" not in vecraga("list").out
    assert [label.span for label in catalogued.list()[0].labels if label.kind == "singer"] == [(0, 104)]
    assert np.array_equal(stored_items(catalogued)[2].vector, third.vector)
    catalogued.undo()
    assert songs(catalogued) == CATALOGUED


def test_a_join_spreads_the_only_label_and_reports_two(catalogued, tape):
    catalogued.clear_labels(tape, kinds=["title"], item=2)
    (note,) = catalogued.cut(tape, join_s=[34]).notes
    assert "more than one raga: Kalyani, Mayamalavagaula" in note
    assert [song[:3] for song in songs(catalogued)] == [(0, 70, "One"), (70, 104, "Three")]


def test_cuts_outlast_new_models_and_show_in_a_query(catalogued, tape, monkeypatch):
    catalogued.cut(tape, at_s=[15], join_s=[70])
    monkeypatch.setattr("vecraga.raga.items.VERSION", "newer")
    library = type(catalogued)(catalogued.folder)
    assert len(library.state().outdated) == 1
    assert [song[:2] for song in songs(library)] == [(0, 15), (15, 34), (34, 104)]
    assert [item.start_s for item in library.query(tape, start_s=10, end_s=50).items] == [10, 15, 34]


def test_clearing_the_cuts_brings_back_the_automatic_ones(concert, tape):
    automatic = songs(concert)
    concert.cut(tape, at_s=[15, 50])
    assert {15, 50} <= {song[0] for song in songs(concert)}
    concert.clear_labels(tape, kinds=["item"])
    assert songs(concert) == automatic
    concert.label(tape, raga="Saveri", start_s=10, end_s=20)
    concert.clear_labels(tape, kinds=["item", "raga"])
    assert songs(concert) == automatic


def test_a_raga_on_a_span_makes_an_item_whose_ends_snap(catalogued, tape):
    catalogued.label(tape, raga="Saveri", start_s=32.5, end_s=50)
    assert songs(catalogued) == [
        CATALOGUED[0],
        (34, 50, "Two", "Saveri"),
        (50, 70, "Two", "Mayamalavagaula"),
        CATALOGUED[2],
    ]


def test_a_tonic_changes_only_its_own_item(catalogued, tape):
    before = stored_items(catalogued)
    catalogued.label(tape, tonic="E3", start_s=35, end_s=71)
    assert songs(catalogued) == CATALOGUED
    assert [item.tonic_hz for item in stored_items(catalogued)] == [
        before[0].tonic_hz,
        pytest.approx(164.8, abs=0.1),
        before[2].tonic_hz,
    ]


def test_an_automatic_cut_gives_way_only_to_a_persons_nearby():
    found = [Span(0, 100), Span(100, 200), Span(200, 300)]
    assert with_given(found, [Span(0, 95)]) == [(0, 95), (95, 200), (200, 300)]
    assert with_given(found, [Span(0, 70)]) == [(0, 70), (70, 100), (100, 200), (200, 300)]
    assert with_given(found, [Span(50, np.inf)]) == [(0, 50), (50, 300)]


@pytest.mark.parametrize("wrong", [{}, {"at_s": [0]}, {"at_s": [200]}, {"at_s": [np.nan]}, {"join_s": [52]}])
def test_a_wrong_cut_changes_nothing(catalogued, tape, wrong):
    before = catalogued.history()
    with pytest.raises(UsageError):
        catalogued.cut(tape, **wrong)
    assert catalogued.history() == before


def test_fields_are_set_shown_and_cleared(catalogued, tape, vecraga):
    assert vecraga("label", tape, "--item", "2", "--set", "Tala=Adi", "--set", "note=a=b").code == 0
    assert vecraga("list", "--json").json[0]["items"][1]["fields"] == {
        "title": "Two",
        "tala": "Adi",
        "note": "a=b",
    }
    assert "tala: Adi" in vecraga("list").out
    catalogued.label(tape, fields={"NOTE": "", "title": ""}, item=2)
    assert catalogued.list()[0].items[1].fields == {"tala": "Adi"}
    for wrong in (
        ["--set", "title"],
        ["--set", "raga=Todi"],
        ["--set", "=x"],
        ["--set", "a=b", "--item", "4"],
    ):
        assert vecraga("label", tape, *wrong).code == 2
