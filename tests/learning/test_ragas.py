import numpy as np
import pytest
from raga_contours import KALYANI, MAYAMALAVAGAULA, MOHANAM, NO_RAGA_HAS, sing

from vecraga.audio.spans import Span, tile
from vecraga.learning.classifier import PassageBatch
from vecraga.learning.raga_answers import raga_answer
from vecraga.learning.ragas import RagaClassifier, shipped_model
from vecraga.learning.training_set import NO_LABELS, TrainingSet, limit_self_labels
from vecraga.numerics import unit
from vecraga.raga.catalogue import ragas
from vecraga.raga.embedding import RagaEmbedder, embed, shipped_embedder
from vecraga.raga.evidence import gather_evidence
from vecraga.runtime.weights import load_weights
from vecraga.runtime.workers import run_in_worker

WINDOWS = tile(Span(0, 90), 30)


def windows(svaras, seed=0):
    return embed(sing(svaras, 90, seed=seed), 146.8, WINDOWS)


def ask(classifier, svaras, *, melody_s=80, top=5, tradition="", **options):
    options.setdefault("evidence", gather_evidence(sing(svaras, 90, seed=9), 146.8, Span(0, 90)))
    passages = PassageBatch.of([windows(svaras, seed=9)], seconds=melody_s, traditions=tradition, **options)
    return classifier.predict(passages, top=top)[0]


def from_labels_alone(vectors, keys):
    return RagaClassifier.fit(
        TrainingSet(vectors, [(key,) for key in keys], list(map(str, range(len(keys))))), model=None
    )


def taught(svaras, key):
    return RagaClassifier.fit(TrainingSet(windows(svaras), [(key,)] * 3, ["one"] * 3), model=shipped_model())


@pytest.fixture(scope="module")
def shipped():
    return RagaClassifier.fit(NO_LABELS, model=shipped_model())


def test_asking_for_more_candidates_changes_no_probability(shipped):
    few, many = ask(shipped, NO_RAGA_HAS, melody_s=2, top=2), ask(shipped, NO_RAGA_HAS, melody_s=2, top=400)
    assert (few.candidates, len(many.candidates)) == (many.candidates[:2], 400)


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


def test_the_first_lesson_is_named_because_it_reaches_the_upper_sa(shipped):
    ascent = [*MAYAMALAVAGAULA, 12]
    cents = np.repeat(2400 + 100 * np.array([*ascent, *ascent[::-1]] * 3, np.int16), 30)
    span = Span(0, 28)
    passages = PassageBatch.of(
        [embed(cents, 110, [span])], seconds=28, evidence=gather_evidence(cents, 110, span)
    )
    (answer,) = shipped.predict(passages)
    assert answer.key == "carnatic/mayamalavagaula"


def test_the_tradition_picks_among_ragas_of_one_scale(shipped):
    answer = ask(shipped, MOHANAM, tradition="hindustani", top=8)
    assert [candidate.tradition for candidate in answer.candidates] == ["hindustani"] * 8
    (bhupali,) = (candidate for candidate in answer.candidates[:3] if candidate.name == "Bhupali")
    assert {"Mohanam", "Deshkar"} <= set(bhupali.same_scale)


def test_both_names_are_given_when_only_the_tradition_is_in_doubt():
    vectors = np.eye(3, dtype=np.float32)[[0, 0, 1]]
    keys = ["hindustani/yaman", "carnatic/kalyani", "carnatic/todi"]
    (answer,) = from_labels_alone(vectors, keys).predict(PassageBatch.of([vectors[:1]], seconds=60))
    assert set(answer.name.split(" / ")) == {"Yaman", "Kalyani"}


def test_a_raga_of_both_traditions_is_one_candidate():
    chances = {"carnatic/gaurimanohari": 0.2, "hindustani/kirwani": 0.38, "carnatic/kiravani": 0.36}
    answer = raga_answer(dict(sorted(chances.items(), key=lambda each: -each[1])), (), 0.0, 60, 5)
    assert (answer.name, answer.key) == ("Kirwani", "hindustani/kirwani")
    assert [each.probability for each in answer.candidates] == pytest.approx([0.74, 0.2])


def test_ragas_that_only_phrases_part_are_named_together():
    alike = raga_answer({"hindustani/bhupali": 0.5, "hindustani/deshkar": 0.4}, (), 0.0, 60, 5)
    assert (alike.name, alike.verdict, alike.between) == (None, "not sure", ("Bhupali", "Deshkar"))
    assert raga_answer({"hindustani/bhupali": 0.5, "hindustani/durga": 0.4}, (), 0.0, 60, 5).between == ()


def test_every_melakarta_sung_plainly_gets_a_raga_of_its_svaras(shipped):
    sets = {raga.key: {svara % 12 for svara in (*raga.ascent, *raga.descent)} for raga in ragas()}
    first = {
        raga.key: ask(shipped, raga.ascent[:-1], tradition="carnatic").candidates[0].key
        for raga in ragas()[:72]
    }
    assert {key: found for key, found in first.items() if sets[key] != sets[found]} == {}


def test_passages_without_evidence_are_judged_as_if_no_other_had_any(shipped):
    heard = gather_evidence(sing(KALYANI, 90), 146.8, Span(0, 90))
    both = PassageBatch.of(
        [windows(MOHANAM, seed=9), windows(KALYANI)], seconds=80, evidence=[0 * heard, heard]
    )
    together, alone = shipped.predict(both)[0], ask(shipped, MOHANAM, evidence=0)
    assert together.candidates[0].probability == pytest.approx(alone.candidates[0].probability, abs=1e-4)


def test_little_melody_or_a_doubtful_tonic_is_not_sure(shipped):
    assert ask(shipped, MAYAMALAVAGAULA, melody_s=1).verdict == "not sure"
    assert ask(shipped, MAYAMALAVAGAULA, tonic_probability=np.array([0.5])).verdict == "not sure"


def test_notes_of_no_raga_get_no_name(shipped):
    answer = ask(shipped, NO_RAGA_HAS)
    assert answer.name is None
    assert answer.unknown_probability > 2 * ask(shipped, KALYANI).unknown_probability


@pytest.mark.parametrize("svaras", [NO_RAGA_HAS, MOHANAM], ids=["a new scale", "a shipped raga's"])
def test_one_recording_teaches_a_raga_without_swallowing_others(svaras):
    classifier = RagaClassifier.from_arrays(taught(svaras, "own/Mine").to_arrays())
    answer = ask(classifier, svaras)
    assert (answer.name, answer.candidates[0].tradition, answer.candidates[0].basis) == (
        "Mine",
        None,
        "recordings",
    )
    assert ask(classifier, KALYANI).candidates[0].name != "Mine"


def test_a_library_alone_names_vectors_of_any_size_and_refuses_strangers():
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((4, 40))
    vectors = unit(np.repeat(centres, 5, axis=0) + 0.4 * rng.standard_normal((20, 40)))
    classifier = from_labels_alone(vectors[:15], [f"own/{row // 5}" for row in range(15)])
    answers = classifier.predict(PassageBatch.of(centres[:, None], seconds=60))
    assert [answer.name for answer in answers] == ["0", "1", "2", None]
    assert answers[3].verdict == "unknown"


def test_an_empty_library_alone_knows_nothing():
    classifier = RagaClassifier.fit(NO_LABELS, model=None)
    assert ask(classifier, MOHANAM).verdict == "unknown"


def test_tuning_moves_two_labelled_ragas_apart():
    scales = [KALYANI, (0, 2, 4, 6, 7, 9, 11, 10)]
    contours = [sing(sorted(svaras), 90) for svaras in scales]
    arrays = run_in_worker(
        "vecraga.raga.nets.contour:adapt", contours, [146.8] * 2, ["own/A", "own/B"], steps=12
    )
    assert arrays.keys() <= load_weights("raga").keys()

    def likeness(embedder):
        one, other = (embedder.embed(sing(sorted(s), 90, seed=3), 146.8, [Span(0, 90)])[0] for s in scales)
        return one @ other

    assert likeness(RagaEmbedder.from_arrays(arrays)) < likeness(shipped_embedder()) - 0.02


@pytest.mark.parametrize("key", ["carnatic/kalyani", "hindustani/bhupali", "own/Mine"])
def test_the_quick_shortlist_keeps_every_passage_that_starts_with_a_raga(key):
    classifier, random = taught(MAYAMALAVAGAULA, "own/Mine"), np.random.default_rng(0)
    scales = (KALYANI, MOHANAM, MAYAMALAVAGAULA, NO_RAGA_HAS)
    vectors = np.array([windows(scale)[0] for scale in scales])
    evidence = np.array([gather_evidence(sing(scale, 30), 146.8, Span(0, 30)) for scale in scales])
    mixes = random.dirichlet([0.2] * len(scales), (2, 600))
    passages = PassageBatch.of(
        list(unit(mixes[0] @ vectors)[:, None]),
        seconds=random.uniform(3, 200, 600),
        traditions=random.choice(["", "carnatic", "hindustani"], 600),
        evidence=mixes[1] @ evidence * (random.random((600, 1)) < 0.8),
    )
    is_first = np.array([answer.candidates[0].key == key for answer in classifier.predict(passages)])
    flags = classifier.could_be(passages, [key])
    assert is_first.any() and flags[is_first].all() and not flags.all()


def test_a_passage_gets_the_same_answer_alone_as_among_a_few():
    classifier, random = taught(MAYAMALAVAGAULA, "own/Mine"), np.random.default_rng(0)
    evidence = gather_evidence(sing(KALYANI, 30), 146.8, Span(0, 30))
    passages = PassageBatch.of(
        [windows(KALYANI)[:1]] * 16, seconds=random.uniform(3, 200, 16), evidence=np.tile(evidence, (16, 1))
    )
    alone = [classifier.predict(passages.take(np.array([row])))[0] for row in range(16)]
    assert classifier.predict(passages) == alone


def test_a_self_label_does_not_overrule_the_svaras_as_a_persons_label_can():
    vectors, names = np.vstack([windows(KALYANI), windows(MOHANAM, seed=9)]), [("carnatic/kalyani",)] * 6
    training = TrainingSet(vectors, names, [1, 1, 1, 2, 2, 2], [False] * 3 + [True] * 3)
    by_round, by_person = (
        ask(RagaClassifier.fit(each, model=shipped_model()), MOHANAM, tradition="carnatic").candidates[0].name
        for each in (limit_self_labels(training), training._replace(is_self_label=()))
    )
    assert (by_round, by_person) == ("Mohanam", "Kalyani")
