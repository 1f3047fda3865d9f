import csv
import re
from collections import defaultdict

import pyarrow.parquet as pq
import pytest

from vecraga.errors import VecragaError
from vecraga.raga.catalogue import TRADITIONS, by_key, ragas
from vecraga.raga.names import resolve
from vecraga.raga.svaras import format_svaras, parse_svaras

# Ragas whose notes differ from the corpus's table, and why the catalogue keeps its own.
DISAGREEMENTS = {
    "the table leaves out a note that is sung": {
        "carnatic": "asaveri atana behag bilahari chintamani devagandhari ghanta kapi khamas nilambari "
        "punnagavarali rudrapriya sindhubhairavi vasantabhairavi yadukulakambhoji",
        "hindustani": "basant bhairavi chhayanat gorakhkalyan kedar khambavati malgunji marubihag pilu",
    },
    "the table has a note outside its own parent, or a slip": {
        "carnatic": "dipakam gopriya malahari navroj simhavahini",
    },
    "schools differ": {
        "carnatic": "gopikavasantam hamsavinodini hindolavasantam kalagada malavashri mandari margahindolam "
        "sindhuramakriya vijayashri",
        "hindustani": "dhanashri",
    },
}


def notes(semitones):
    return {step % 12 for step in semitones}


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_traditions_start_equal_and_common_ragas_weigh_more():
    for tradition, least in zip(TRADITIONS, (210, 110), strict=True):
        own = [raga for raga in ragas() if raga.tradition == tradition]
        assert len(own) >= least
        assert sum(raga.prior for raga in own) == pytest.approx(0.5)
    assert by_key("carnatic/kalyani").prior > by_key("carnatic/kosalam").prior > 0


@pytest.mark.parametrize(
    ("number", "name", "ascent"),
    [
        (1, "Kanakangi", "S R1 G1 M1 P D1 N1 S'"),
        (15, "Mayamalavagaula", "S R1 G3 M1 P D1 N3 S'"),
        (22, "Kharaharapriya", "S R2 G2 M1 P D2 N2 S'"),
        (65, "Kalyani", "S R2 G3 M2 P D2 N3 S'"),
        (72, "Rasikapriya", "S R3 G3 M2 P D3 N3 S'"),
    ],
)
def test_a_melakarta_follows_from_its_number(number, name, ascent):
    raga = ragas()[number - 1]
    assert (raga.name, raga.melakarta, format_svaras(raga.ascent, raga.svara_names)) == (name, number, ascent)
    assert raga.descent == raga.ascent[::-1]


def test_the_melakartas_are_72_different_scales():
    assert len({raga.ascent for raga in ragas() if raga.parent == raga.name and raga.melakarta}) == 72


def test_foreign_notes_that_are_sung_are_listed():
    assert {10, 11} <= notes(by_key("carnatic/kambhoji").descent)
    assert {3, 4, 10, 11} <= notes(by_key("carnatic/kapi").ascent + by_key("carnatic/kapi").descent)
    assert {5, 6} <= notes(by_key("hindustani/bihag").descent)


def test_every_raga_is_complete():
    for raga in ragas():
        assert 0 in notes(raga.ascent + raga.descent), raga.key
        assert raga.ascent[0] < raga.ascent[-1] and raga.descent[0] > raga.descent[-1], raga.key
        assert any(re.search("[अ-ह]", spelling) for spelling in raga.spellings), raga.key


def test_counterparts_point_at_each_other():
    assert by_key("hindustani/yaman").counterpart == "carnatic/kalyani"
    assert by_key("hindustani/todi").counterpart == "carnatic/shubhapantuvarali"
    for raga in ragas():
        if raga.counterpart:
            assert by_key(raga.counterpart).counterpart == raga.key


def test_an_unknown_key_is_named():
    with pytest.raises(VecragaError, match="carnatic/nothing"):
        by_key("carnatic/nothing")


def test_every_raga_of_the_corpus_resolves_in_its_tradition(corpus):
    rows = pq.read_table(corpus / "pitch_tracks.parquet", columns=["tradition", "raga"]).to_pylist()
    for row in rows + read_csv(corpus / "audio.csv"):
        if row["raga"]:
            assert resolve(row["raga"], row["tradition"]).tradition == row["tradition"]
    for row in pq.read_table(
        corpus / "pitch_class_profiles.parquet", columns=["raga", "written"]
    ).to_pylist():
        assert resolve(row["raga"], "carnatic").tradition == "carnatic"
        assert resolve(row["written"], "carnatic") == resolve(row["raga"], "carnatic")


def test_the_notes_agree_with_the_corpus_table_except_where_listed(corpus):
    theirs = defaultdict(list)
    for row in read_csv(corpus / "scales.csv"):
        raga = resolve(re.sub(r"-\d$| \(.*", "", row["name"]), row["tradition"])
        if raga and raga.tradition == row["tradition"]:
            theirs[raga].append(notes(parse_svaras(f"{row['ascent']} {row['descent']}")))
    differing = {raga.key for raga, sets in theirs.items() if notes(raga.ascent + raga.descent) not in sets}
    assert differing == {
        f"{tradition}/{name}"
        for by_tradition in DISAGREEMENTS.values()
        for tradition, names in by_tradition.items()
        for name in names.split()
    }
    assert (len(theirs) - len(differing), len(theirs)) == (363, 402)
