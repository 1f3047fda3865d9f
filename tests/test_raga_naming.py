import numpy as np
import pytest
from raga_contours import KALYANI, MAYAMALAVAGAULA, MOHANAM, NO_RAGA_HAS, sing

from vecraga.audio.windows import Span, tile
from vecraga.learning.raga_naming import RagaNamer
from vecraga.networks.shipped import load_weights
from vecraga.networks.vectors import unit
from vecraga.networks.workers import run_apart
from vecraga.raga.extractor import DIM, Extractor, embed, shipped_extractor

WINDOWS = tile(Span(0, 90), 30)


def windows(svaras, seed=0):
    return embed(sing(svaras, 90, seed=seed), 146.8, WINDOWS)


def ask(namer, svaras, *, melody_s=80, **options):
    return namer.name(unit(windows(svaras, seed=9).mean(axis=0))[None], np.array([melody_s]), **options)[0]


def taught(svaras, key):
    return RagaNamer.fit(windows(svaras), [key] * 3, ["one"] * 3)


@pytest.fixture(scope="module")
def shipped():
    return RagaNamer.fit(np.zeros((0, DIM), np.float32), [], [])


@pytest.mark.parametrize(
    ("svaras", "name", "basis"),
    [
        (MOHANAM, "Mohanam", "recordings"),
        (KALYANI, "Kalyani", "recordings"),
        (MAYAMALAVAGAULA, "Mayamalavagaula", "recordings"),
        ((0, 2, 4, 5, 7, 8, 10), "Charukeshi", "scale"),
    ],
)
def test_a_plain_tune_is_named_whether_its_raga_has_recordings_or_not(shipped, svaras, name, basis):
    best = ask(shipped, svaras, tradition="carnatic").candidates[0]
    assert (best.name, best.basis) == (name, basis)


def test_the_tradition_picks_among_ragas_of_one_scale(shipped):
    answer = ask(shipped, MOHANAM, tradition="hindustani", top=8)
    assert [candidate.tradition for candidate in answer.candidates] == ["hindustani"] * 8
    (bhupali,) = (candidate for candidate in answer.candidates[:3] if candidate.name == "Bhupali")
    assert {"Mohanam", "Deshkar"} <= set(bhupali.same_scale)


def test_both_names_are_given_when_only_the_tradition_is_in_doubt():
    vectors = np.eye(3, dtype=np.float32)[[0, 0, 1]]
    keys = ["hindustani/yaman", "carnatic/kalyani", "carnatic/todi"]
    (answer,) = RagaNamer.fit(vectors, keys, list("abc"), shipped=False).name(vectors[:1], np.array([60]))
    assert set(answer.name.split(" / ")) == {"Yaman", "Kalyani"}


def test_little_melody_or_a_doubtful_tonic_is_not_sure(shipped):
    assert ask(shipped, MAYAMALAVAGAULA, melody_s=1).verdict == "not sure"
    assert ask(shipped, MAYAMALAVAGAULA, tonic_probability=np.array([0.5])).verdict == "not sure"


def test_notes_of_no_raga_get_no_name(shipped):
    answer = ask(shipped, NO_RAGA_HAS)
    assert answer.name is None
    assert answer.unknown_probability > 2 * ask(shipped, KALYANI).unknown_probability


@pytest.mark.parametrize("svaras", [NO_RAGA_HAS, MOHANAM], ids=["a new scale", "a shipped raga's"])
def test_one_recording_teaches_a_raga_without_swallowing_others(svaras):
    namer = RagaNamer.from_arrays(taught(svaras, "own/Mine").to_arrays())
    answer = ask(namer, svaras)
    assert (answer.name, answer.candidates[0].tradition, answer.candidates[0].basis) == (
        "Mine",
        None,
        "recordings",
    )
    assert ask(namer, KALYANI).candidates[0].name != "Mine"


def test_a_library_alone_names_vectors_of_any_size_and_refuses_strangers():
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((4, 40))
    vectors = unit(np.repeat(centres, 5, axis=0) + 0.4 * rng.standard_normal((20, 40)))
    namer = RagaNamer.fit(
        vectors[:15], [f"own/{row // 5}" for row in range(15)], list(map(str, range(15))), shipped=False
    )
    answers = namer.name(unit(centres), np.full(4, 60))
    assert [answer.name for answer in answers] == ["0", "1", "2", None]
    assert answers[3].verdict == "unknown"


def test_an_empty_library_alone_knows_nothing():
    namer = RagaNamer.fit(np.zeros((0, DIM), np.float32), [], [], shipped=False)
    assert ask(namer, MOHANAM).verdict == "unknown"


def test_tuning_moves_two_labelled_ragas_apart():
    ragas = [KALYANI, (0, 2, 4, 6, 7, 9, 11, 10)]
    contours = [sing(sorted(svaras), 90) for svaras in ragas]
    arrays = run_apart(
        "vecraga.raga.contour_adapting:adapt", contours, [146.8] * 2, ["own/A", "own/B"], steps=12
    )
    assert arrays.keys() <= load_weights("raga").keys()

    def likeness(extractor):
        one, other = (extractor.embed(sing(sorted(s), 90, seed=3), 146.8, [Span(0, 90)])[0] for s in ragas)
        return one @ other

    assert likeness(Extractor.from_arrays(arrays)) < likeness(shipped_extractor()) - 0.02
