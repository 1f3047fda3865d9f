import pytest

from vecraga import Library
from vecraga.errors import UsageError
from vecraga.raga.catalogue import ragas
from vecraga.raga.features import scale_of
from vecraga.raga.grammar import typical_phrases, vadi_and_samvadi


def test_a_raga_has_phrases_in_its_own_spelling_and_a_hindustani_one_a_vadi(vecraga):
    (yaman,), (kalyani,) = (
        vecraga("ragas", "Yaman", "--json").json,
        vecraga("ragas", "Kalyani", "--json").json,
    )
    assert (yaman["vadi"], yaman["samvadi"], kalyani["vadi"]) == ("G", "N", None)
    assert "N3 D2 M2 G3 R2-" in kalyani["phrases"]


def test_two_ragas_are_compared_whatever_the_words_of_their_names():
    found = Library().ragas("Yaman", "Kalyan", "Bhupali")
    assert [raga.name for raga in found.ragas] == ["Yaman Kalyan", "Bhupali"]
    assert [about.own_svaras for about in found.descriptions] == [["m", "M", "N"], []]
    assert not Library().ragas("Yaman", "Kalyan").is_comparison


def test_a_name_of_both_traditions_follows_the_other_raga():
    assert Library().ragas("Todi", "Multani").ragas[0].key == "hindustani/todi"
    with pytest.raises(UsageError, match="--tradition"):
        Library().ragas("Todi", "Bhairavi")


def test_ragas_of_the_same_svaras_are_said_to_be(vecraga):
    out = vecraga("ragas", "Bhupali", "Deshkar").out
    assert "the same svaras" in out and "G, D" in out and "D, G" in out


def test_svaras_find_their_ragas_or_the_nearest():
    found = Library().ragas(svaras="Sa Re Ga Pa Dha")
    assert {"Mohanam", "Bhupali", "Deshkar"} <= {raga.name for raga in found.ragas}
    assert ({scale_of(raga).svaras for raga in found.ragas}, found.note) == (
        {frozenset({0, 2, 4, 7, 9})},
        None,
    )
    near = Library().ragas(svaras="S R G P", tradition="carnatic")
    assert near.note and {"Mohanam", "Hamsadhwani"} <= {raga.name for raga in near.ragas}


def test_the_tables_name_catalogue_ragas_and_their_vadis_are_in_the_scale():
    assert sum(bool(typical_phrases(raga)) for raga in ragas()) == 124
    assert sum(bool(vadi_and_samvadi(raga)) for raga in ragas()) == 111
    assert all(set(vadi_and_samvadi(raga)) <= scale_of(raga).svaras for raga in ragas())
