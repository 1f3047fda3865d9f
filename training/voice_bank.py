"""All the voice network's training audio in one tensor, which can be read at any speed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from training import synthesis, synthesis_backing
from training.corpus import tracks
from training.sampled_instruments import play_sampled
from training.voice_sources import HOP, OFF, ON, Source, voiceless
from vecraga.raga.catalogue import ragas
from vecraga.raga.contour import HOP_S
from vecraga.raga.synthesis import Voice, perform

FASTEST = 1.55
SCENE_FRAMES = 500  # of 20 ms: two chunks
_SOURCE_FRAMES = 800
_SAMPLED_SHIFTS_CENTS = (-200, 1400)
_MELODY_SHIFTS_CENTS = {
    "voice": (-300, 700),
    "flute": (700, 2400),
    "bowed": (-200, 1900),
    "reed": (0, 1700),
    "plucked": (-500, 1400),
    "plain": (0, 2400),
}


def synthetic_sources(rows: int) -> Iterator[Source]:
    """Instruments and a vowel voice along real contours, `rows` of each; drones, drums and applause."""
    random = np.random.default_rng(0)
    for contour in _contours(4 * rows, _SAMPLED_SHIFTS_CENTS, random):
        yield voiceless("sampled melody", "synthetic", play_sampled(contour, random))
    for family, shifts_cents in _MELODY_SHIFTS_CENTS.items():
        cents = _contours(rows, shifts_cents, random)
        played = synthesis.play(torch.tensor(cents), family).half().cpu().numpy()
        for audio, contour in zip(played, cents, strict=True):
            if family == "voice":
                yield Source("synthetic voice", "synthetic", "", audio, ON * (contour > 0))
            else:
                yield voiceless("synthetic melody", "synthetic", audio)
    for seed in range(min(12, rows // 12)):
        voice = Voice(random.uniform(120, 250), random.uniform(0.95, 1.25))
        audio = perform(ragas()[random.integers(len(ragas()))], voice, _SOURCE_FRAMES * HOP_S, seed=seed)
        yield Source("demo", "synthetic", "", audio, np.full(_SOURCE_FRAMES, ON))
    for pool, render in [
        ("drone", synthesis_backing.tanpura),
        ("drone", synthesis_backing.shruti_box),
        ("drums", synthesis_backing.drums),
        ("chords", synthesis_backing.chords),
        ("applause", synthesis_backing.applause),
    ]:
        tonics_cents = torch.empty(rows // 2).uniform_(2400, 3900)
        for audio in render(tonics_cents, _SOURCE_FRAMES).half().cpu().numpy():
            yield voiceless(pool, "synthetic", audio)


def _contours(most: int, shifts_cents: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """Real excerpts in random keys, without those that are mostly rests."""
    chosen = [tracks()[index].cents for index in random.integers(len(tracks()), size=most)]
    cents = np.stack([row[random.integers(len(row) - _SOURCE_FRAMES) :][:_SOURCE_FRAMES] for row in chosen])
    cents = np.where(cents > 0, cents + random.uniform(*shifts_cents, (most, 1)), 0)
    return cents[np.mean(cents > 0, axis=1) >= 0.3]


class Bank:
    def __init__(self, sources: Iterable[Source]) -> None:
        audios, activities, described = [], [], []
        for source in sources:
            audio, activity = _levelled_and_repeated(source)
            audios.append(audio)
            activities.append(activity)
            described.append((source.pool, source.origin, source.singer))
        self.audio, self.activity = torch.cat(audios), torch.cat(activities)
        self.pools, self.origins, singers = (np.array(column) for column in zip(*described, strict=True))
        self.frames = np.array([len(activity) for activity in activities])
        self.starts = self.frames.cumsum() - self.frames
        # Singer 0 is nobody in particular.
        self.singers = np.unique(np.append(singers, ""), return_inverse=True)[1][:-1]

    def chances(self, shares: dict[str, float], left_out: Sequence[str]) -> np.ndarray:
        """Each source's chance, given each pool's share. A singer's grows as the root of their songs."""
        songs = Counter(zip(self.pools, self.singers, strict=True))
        peers = np.array([songs[key] for key in zip(self.pools, self.singers, strict=True)])
        weights = np.sqrt(self.frames / np.where(self.singers > 0, peers, 1))
        chances = np.zeros(len(weights))
        for pool, share in shares.items():
            members = (self.pools == pool) & ~np.isin(self.origins, left_out)
            chances[members] = share * weights[members] / weights[members].sum()
        return chances / chances.sum()

    def opening(self, sources: np.ndarray) -> Tensor:
        """The start of each source, as it is."""
        frames = self.starts[sources, None] + np.arange(SCENE_FRAMES)
        return self.audio.view(-1, HOP)[torch.as_tensor(frames)].flatten(1)

    def read(self, sources: np.ndarray, speeds: Tensor) -> tuple[Tensor, Tensor]:
        """Sound and activity from a random place in each source, at `speeds [rows, SCENE_FRAMES]`."""
        steps = synthesis.to_samples(speeds.clamp_max(FASTEST)).double().cumsum(1)
        first, frames = (torch.as_tensor(column[sources]) for column in (self.starts, self.frames))
        start = first * HOP + torch.rand(len(sources)) * (frames * HOP - steps[:, -1] - 4).double()
        places = start.floor()[:, None] + 1 + steps
        index = places.long()
        part = (places - index).float()
        # Catmull-Rom: straight lines between samples would dull the treble.
        a, b, c, d = (self.audio[tap:][index - 1].float() for tap in range(4))
        audio = b + part / 2 * (c - a + part * (2 * a - 5 * b + 4 * c - d + part * (3 * (b - c) + d - a)))
        return audio, self.activity[index[:, HOP // 2 :: HOP] // HOP]


def _levelled_and_repeated(source: Source) -> tuple[Tensor, Tensor]:
    """At unit level while its voice sounds, and long enough for a scene at any speed."""
    frames = min(len(source.audio) // HOP, len(source.activity))
    audio = torch.tensor(source.audio[: frames * HOP]).float().reshape(frames, HOP)
    activity = torch.tensor(source.activity[:frames], dtype=torch.uint8)
    sounding = audio[activity != OFF] if source.activity[:frames].any() else audio
    audio = audio / sounding.square().mean().sqrt().clamp_min(1e-6)
    times = -(-_SOURCE_FRAMES // frames)
    return audio.flatten().half().repeat(times), activity.repeat(times)
