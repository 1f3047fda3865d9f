"""Everything that the methods of `Library` return. The commands print the same fields as JSON."""

from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

import numpy as np

from vecraga.audio.spans import Span
from vecraga.label_rules import SNAP_S, UNCHECKED_SOURCES, lies_on
from vecraga.learning.classifier import (
    DoubtfulName,
    RagaAnswer,
    RagaCandidate,
    SingerAnswer,
    SingerCandidate,
)
from vecraga.learning.scores import (
    ClassReport,
    ClassScore,
    ClusterScores,
    ItemPrediction,
    Reproduction,
    ScoreTable,
)
from vecraga.notation import format_time
from vecraga.notebook import ShownInBrief
from vecraga.raga.catalogue import Raga
from vecraga.raga.clues import Clue
from vecraga.raga.contour import cents_to_hz
from vecraga.raga.names import unambiguous_name
from vecraga.raga.transcription import split_phrases

__all__ = [
    "CheckReport",
    "ClassReport",
    "ClassScore",
    "Clue",
    "ClusterScores",
    "Contour",
    "Discovery",
    "DoubtfulName",
    "Duplicate",
    "Entry",
    "Evaluation",
    "ExportReport",
    "FileMessage",
    "Group",
    "HistoryEntry",
    "IngestProgress",
    "IngestReport",
    "ItemAnswer",
    "ItemPrediction",
    "KindReport",
    "LabelReport",
    "LearnReport",
    "ListedItem",
    "MapPoint",
    "Member",
    "Note",
    "Overview",
    "PhraseMatch",
    "Prediction",
    "QueryResult",
    "Raga",
    "RagaAnswer",
    "RagaCandidate",
    "RagaDescription",
    "RagaList",
    "RecordingDetail",
    "RemoveReport",
    "Rendition",
    "Reproduction",
    "Review",
    "ReviewEntry",
    "RoundReport",
    "RunnerUp",
    "ScoreTable",
    "Scores",
    "ShownLabel",
    "SimilarPassage",
    "SingerAnswer",
    "SingerCandidate",
    "SuggestedTitle",
    "Suggestion",
    "Svara",
    "TimelineSegment",
    "Track",
    "TrainingReport",
    "Transcription",
]

LIKELY_RENDITION = 0.5
"""From this similarity, two items are taken to be one composition."""
MATCHES = ("label", "named", "guess")
"""How an item can match a raga or a singer, the surest first."""


# ingest


class IngestProgress(NamedTuple):
    done_files: int
    total_files: int
    done_bytes: int
    total_bytes: int


@dataclass(frozen=True)
class FileMessage:
    path: str
    message: str


@dataclass
class IngestReport:
    added: int = 0
    """Recordings analysed."""
    added_s: float = 0.0
    recognised: int = 0
    """Files whose audio was analysed before: moved, copied or retagged."""
    unchanged: int = 0
    refreshed: int = 0
    """Recordings whose vectors were made again from their stored features."""
    labelled: int = 0
    """Recordings whose labels changed."""
    failed: list[FileMessage] = field(default_factory=list)
    skipped_before: list[FileMessage] = field(default_factory=list)
    """Files that failed in an earlier run and have not changed since."""
    label_problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    removed_before: int = 0
    """Files that stay out because of an earlier `remove`."""

    @property
    def ok(self) -> bool:
        return not self.failed and not self.label_problems

    def summary(self) -> str:
        others = {
            "moved, copied, retagged or restored": self.recognised,
            "already there": self.unchanged,
            "refreshed": self.refreshed,
            "labelled": self.labelled,
            "failed": len(self.failed),
            "left out as removed": self.removed_before,
            "skipped as before": len(self.skipped_before),
        }
        added = f"{self.added} added" + (f" ({format_time(self.added_s)} of audio)" if self.added else "")
        return ", ".join([added, *(f"{count} {what}" for what, count in others.items() if count)])


# label, remove, undo and check


@dataclass(frozen=True)
class ShownLabel:
    kind: str
    value: str
    """Several singers are written `A; B`."""
    start_s: float
    end_s: float
    source: str
    """A key of `SOURCE_RANKS`. "round" marks a self-label."""
    round: int | None
    key: str | None
    """A raga's key, which tells Carnatic from Hindustani Todi."""

    @property
    def span(self) -> Span:
        return Span(self.start_s, self.end_s)

    @property
    def is_truth(self) -> bool:
        return self.source not in UNCHECKED_SOURCES

    @property
    def importable_text(self) -> str:
        """Its value, with a raga's tradition where the name alone would not do."""
        return unambiguous_name(self.key) if self.key else self.value


@dataclass
class LabelReport:
    recordings: int
    summary: str
    problems: list[str] = field(default_factory=list)
    """What could not be done, such as a conflict. The rest was."""
    notes: list[str] = field(default_factory=list)
    replaced: int = 0
    """Earlier labels that said something else, and that were replaced or cleared."""
    left: int = 0
    """Those that were left in place, because they have a higher rank."""
    listing: list[str] = field(default_factory=list)
    """A line for each of the first few labels that were replaced or left."""


@dataclass(frozen=True)
class RemoveReport:
    removed: list[str]
    problems: list[str]


@dataclass(frozen=True)
class HistoryEntry:
    operation: int
    time: str
    command: str
    summary: str
    undoes: int | None
    undone: bool


@dataclass
class CheckReport:
    problems: list[str] = field(default_factory=list)
    """What is still wrong."""
    repaired: list[str] = field(default_factory=list)
    audio_not_found: list[str] = field(default_factory=list)
    """Recordings whose file is not there, as when a drive is unplugged. That is not damage."""
    notes: list[str] = field(default_factory=list)
    """Labels whose audio has been replaced, and how to move them."""

    @property
    def ok(self) -> bool:
        return not self.problems


# query and find


@dataclass(frozen=True, eq=False)
class Contour:
    start_s: float
    hop_s: float
    cents: np.ndarray
    """int16 [points]: cents above 27.5 Hz, and 0 where there is no pitch."""

    @property
    def times_s(self) -> np.ndarray:
        return self.start_s + self.hop_s * np.arange(len(self.cents))

    @property
    def hz(self) -> np.ndarray:
        """NaN where there is no pitch."""
        return np.where(self.cents > 0, cents_to_hz(self.cents), np.nan)


@dataclass(frozen=True)
class RunnerUp:
    """The second likeliest tonic, and the raga that would follow from it."""

    tonic_hz: float
    raga: RagaAnswer


@dataclass(frozen=True)
class Rendition:
    """An item of the library that may be the same composition as an item of the query."""

    path: str
    start_s: float
    end_s: float
    similarity: float
    """From 0 to 1."""
    same_audio: bool
    """It is the very same performance."""
    title: str | None
    raga: str | None
    """Its label."""
    query_start_s: float
    query_end_s: float
    recording: str

    @property
    def is_likely(self) -> bool:
        return self.similarity >= LIKELY_RENDITION


@dataclass(frozen=True)
class SuggestedTitle:
    """The title and raga that were given to an item's renditions, and the closest of those."""

    title: str
    raga: str | None
    similarity: float
    path: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Duplicate:
    """A span of a file that is also in its original: the longer recording, or else the larger file."""

    kind: str
    """copy, re-encoding, excerpt, or overlap where each has audio that the other lacks."""
    path: str
    start_s: float
    end_s: float
    original: str
    original_start_s: float
    original_end_s: float
    recording: str
    original_recording: str


@dataclass(frozen=True)
class ItemAnswer:
    start_s: float
    end_s: float
    melody_s: float
    tonic_hz: float | None
    tonic_probability: float
    runner_up: RunnerUp | None
    raga: RagaAnswer
    singer: SingerAnswer
    svaras: dict[str, float]
    """Each svara's share of the melody."""
    fields: dict[str, str] = field(default_factory=dict)
    suggested_title: SuggestedTitle | None = None


@dataclass(frozen=True)
class TimelineSegment:
    start_s: float
    end_s: float
    content: str
    singer: str | None
    raga: str | None
    tonic_hz: float | None
    voice: str | None = None
    """"voice 1", "voice 2" and so on, in the order in which they enter, whether or not they have a `singer`."""


@dataclass(frozen=True)
class SimilarPassage:
    by: str
    """"raga" or "voice"."""
    path: str
    start_s: float
    end_s: float
    similarity: float
    query_start_s: float
    query_end_s: float
    recording: str
    raga: str | None
    """Of its item: the label, else a sure prediction. So is `singer`."""
    singer: str | None
    title: str | None


@dataclass(frozen=True)
class QueryResult(ShownInBrief):
    path: str
    duration_s: float
    tonic_hz: float | None
    raga: RagaAnswer
    singer: SingerAnswer
    segments: list[TimelineSegment]
    similar: list[SimilarPassage]
    renditions: list[Rendition]
    """Best first."""
    items: list[ItemAnswer]
    tradition: str | None
    """The one that was assumed, if any."""
    recording: str | None
    """Its id, if the library has this audio."""
    labels: list[ShownLabel]
    damage: str | None
    library: str | None
    contour: Contour | None
    """Only if it was asked for."""


@dataclass(frozen=True)
class Note:
    start_s: float
    end_s: float
    semitone: int
    """Above the middle Sa of its item: 12 is the upper Sa, and the lower octave is negative."""
    svara: str
    """With its octave mark, such as `N3.` or `S'`."""


@dataclass(frozen=True)
class Transcription(ShownInBrief):
    path: str
    tonic_hz: float | None
    """Of the item with the most melody."""
    notes: list[Note]

    def phrases(self) -> list[list[Note]]:
        """The notes, cut at each breath."""
        return [self.notes[part] for part in split_phrases([Span(n.start_s, n.end_s) for n in self.notes])]

    def audacity_labels(self) -> str:
        """The text of a label file, for File > Import > Labels."""
        return "".join(f"{note.start_s:.6f}\t{note.end_s:.6f}\t{note.svara}\n" for note in self.notes)


@dataclass(frozen=True)
class PhraseMatch:
    path: str
    start_s: float
    end_s: float
    similarity: float
    """1 for the very same line. Below about 0.7, a large library has such matches by chance."""
    shift_cents: float
    """How much higher it is than the phrase asked for; 0 for typed svaras."""
    tempo: float | None
    """How many times as fast; None for typed svaras."""
    recording: str


# list, info, ragas and export


@dataclass(frozen=True)
class Prediction:
    name: str | None
    """None unless the verdict is "named"."""
    verdict: str
    likeliest: str | None
    probability: float | None
    """Of the likeliest."""
    key: str | None = None
    """A named raga's key."""
    likeliest_key: str | None = None


@dataclass(frozen=True)
class ListedItem:
    start_s: float
    end_s: float
    raga: ShownLabel | None
    singer: ShownLabel | None
    predicted_raga: Prediction
    predicted_singer: Prediction
    tonic_hz: float | None
    tonic_probability: float
    melody_s: float
    vocal_s: float
    fields: dict[str, str]
    """Such as its title, composer and tala, and a sheet's other columns."""
    number: int
    """Its place in its recording, from 1."""
    title: str | None
    """From its fields, else the title tag of a file that is one item."""
    cut_by: str | None
    """The source of its cuts, such as "label" or "cue". None if they are automatic."""
    match: str | None = None
    """One of `MATCHES`, when it is listed for its raga or singer."""

    @property
    def span(self) -> Span:
        return Span(self.start_s, self.end_s)

    def name_of(self, kind: str) -> str | None:
        """Its "raga" or "singer": the label, else a sure prediction."""
        label = getattr(self, kind)
        return label.value if label else getattr(self, f"predicted_{kind}").name

    def field_text(self, name: str) -> str | None:
        """The field with this lower-case name, in any letter case."""
        return next((text for each, text in self.fields.items() if each.casefold() == name), None)

    def has(self, label: ShownLabel) -> bool:
        return lies_on(label.span, self.span)

    def is_covered_by(self, label: ShownLabel) -> bool:
        slack_s = min(SNAP_S, self.span.duration_s / 20)
        return label.start_s <= self.start_s + slack_s and label.end_s >= self.end_s - slack_s


@dataclass(frozen=True)
class Entry:
    """One recording in the catalogue."""

    path: str
    duration_s: float
    raga: str | None
    """The label over most of the recording, unless that is a self-label. So is `singer`."""
    singer: str | None
    tradition: str | None
    labels: list[ShownLabel]
    items: list[ListedItem]
    """In a search, only those that match."""
    tags: dict[str, str]
    metadata: dict[str, str]
    """Its items' fields. The values of several spans are joined by semicolons."""
    paths: list[str]
    recording: str
    damage: str | None
    metadata_spans: list[ShownLabel]
    """The same, span by span, with the field as the `kind`."""


@dataclass(frozen=True)
class RecordingDetail:
    entry: Entry
    silent_because: str | None
    """Why it cannot be played, if it cannot."""
    outdated: bool
    """Analysed with other models than the library's, so that `query` needs its audio again."""


@dataclass(frozen=True)
class Overview:
    library: str
    format: int
    recordings: int
    items: int
    duration_s: float
    size_bytes: int
    windows: dict[str, int]
    """By table, whose name gives the kind of window and its model."""
    ragas: dict[str, int]
    """Recordings by label, without self-labels. So is `singers`."""
    singers: dict[str, int]
    self_labelled: int
    tradition: str | None
    skipped: list[FileMessage]
    device: str
    """Where ingest would run its networks."""


@dataclass(frozen=True)
class RagaDescription:
    """In the raga's own spelling. Svaras and turns are listed only beside another raga, which lacks them."""

    phrases: list[str]
    """Typical ones. A dash holds a svara, and a tilde shakes it."""
    vadi: str | None
    samvadi: str | None
    own_svaras: list[str]
    own_turns: list[str]


@dataclass(frozen=True)
class RagaList:
    ragas: list[Raga]
    note: str | None = None
    """Why a name gave several ragas, or none."""
    descriptions: list[RagaDescription] = field(default_factory=list)
    """One for each raga."""
    is_comparison: bool = False


@dataclass(frozen=True)
class ExportReport:
    format: str
    recordings: int
    files: list[str]
    items: int
    problems: list[str]
    """What could not be written, such as the tracks of a missing file. The rest was."""
    notes: list[str]


class Track(NamedTuple):
    name: str
    """A file name that is fit for any system."""
    file: BinaryIO
    """A temporary file, which is deleted when it is closed."""


# discover


@dataclass(frozen=True)
class Member:
    """An item of a group, or a passage of one."""

    path: str
    start_s: float
    end_s: float
    recording: str
    similarity: float
    """Its cosine to the middle of the group."""


@dataclass(frozen=True)
class Svara:
    name: str
    share: float


@dataclass(frozen=True)
class Group:
    id: int
    """Never reused for other members."""
    nearest: str | None
    """The known raga or singer that is most like the group."""
    nearest_key: str | None
    """That raga's key, which tells Carnatic from Hindustani Todi."""
    probability: float | None
    """Of the nearest, averaged over the members."""
    new: bool
    size: int
    duration_s: float
    svaras: list[Svara]
    typical: list[Member]
    """The passages to listen to, each from another item."""
    recordings: list[Member]
    """The items, the most typical first."""
    named: str | None = None
    """The label that most of the members have been given since."""
    outdated: bool = False
    """A member has since been removed or corrected, so the group can no longer be named."""


@dataclass(frozen=True)
class Discovery(ShownInBrief):
    of: str
    method: str
    clusters: list[Group]
    """The largest first."""
    ungrouped: list[Member]
    """Items that the method put in no group, or that were taken out of one."""
    left_out: dict[str, int]
    """How many items took no part, by reason."""


@dataclass(frozen=True)
class MapPoint:
    path: str
    start_s: float
    end_s: float
    recording: str
    group: int | None
    x: float
    """From 0 to 1, as is `y`. Only nearness means something."""
    y: float


# learn and review


@dataclass(frozen=True)
class RoundReport:
    round: int
    added: int
    """Self-labels. Those of a round that is not kept are counted, but not stored."""
    by_name: dict[str, int]
    accuracy: float | None
    """On held-out direct labels, after this round. None if they are too few."""
    kept: bool


@dataclass(frozen=True)
class KindReport:
    kind: str
    held_out: int = 0
    """The recordings that accuracy is measured on."""
    accuracy_before: float | None = None
    rounds: list[RoundReport] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class LearnReport:
    kinds: list[KindReport]
    self_labels: int
    """In force now, of these kinds."""
    withdrawn: int
    """Names that an earlier `learn` gave, and this one does not."""
    summary: str


@dataclass(frozen=True)
class Suggestion:
    name: str
    key: str | None
    """A raga's key, which `label` takes too."""
    probability: float


@dataclass(frozen=True)
class ReviewEntry:
    kind: str
    path: str
    recording: str
    start_s: float | None
    """With `end_s`, the span to label. Both are None for the whole recording."""
    end_s: float | None
    listen_start_s: float
    listen_end_s: float
    reason: str
    label: ShownLabel | None
    """The person's label that is in doubt; or, on what is to be labelled, a self-label."""
    suggestions: list[Suggestion]
    """From people's labels alone, and never from this passage's own."""


@dataclass(frozen=True)
class Review:
    to_label: list[ReviewEntry]
    doubtful: list[ReviewEntry]
    doubtful_names: list[DoubtfulName] = field(default_factory=list)


# evaluate and train


@dataclass(frozen=True)
class Scores:
    reports: dict[str, ClassReport]
    """By what is counted, the headline first: `recording` and `window`, or `half second` and `15 s`."""
    recordings: int
    """How many were tested."""
    groups: int
    """How many sets they fall into that were kept within one fold."""
    left_out: dict[str, int]
    """Labels that were not tested, counted by reason."""
    other_methods: dict[str, dict[str, float]]
    """Accuracy on the same split, by method and then by what is counted."""
    named: float | None = None
    """The share of recordings given a name, and not "not sure" or "none that I know"."""
    right_when_named: float | None = None
    leaky_window_accuracy: float | None = None
    """With one recording's windows in both training and test. It shows leakage, and is not a result."""
    picture: str | None = None
    clustering: ClusterScores | None = None
    """How well `discover` groups the tested items, told only how many names there are."""
    predictions: list[ItemPrediction] = field(default_factory=list)


@dataclass
class Evaluation(ShownInBrief):
    library: str
    split_by: str
    scores: dict[str, Scores] = field(default_factory=dict)
    """For each of `raga`, `singer` and `timeline` that could be tested."""
    not_tested: dict[str, str] = field(default_factory=dict)
    """For the others, why not."""
    notes: list[str] = field(default_factory=list)


@dataclass
class TrainingReport:
    model: str
    switched: bool = False
    device: str | None = None
    ragas: int = 0
    trained_on: int = 0
    """Recordings. So is `held_out`."""
    held_out: int = 0
    f1: float | None = None
    """The new model's macro F1 over held-out windows."""
    current_f1: float | None = None
    wins: int = 0
    """Held-out performances in which the new model names more windows rightly than the current one."""
    losses: int = 0
    reports: dict[str, ClassReport] = field(default_factory=dict)
    """The new model's, per `recording` and per `window`."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
