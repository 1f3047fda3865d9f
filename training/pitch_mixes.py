"""Endless mixes with a known lead contour."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from training import synthesis_backing
from training.augmentation import degrade, equalise, gain, reverberate, sometimes
from training.pitch_sources import UNKNOWN
from training.synthesis import (
    FRAMES_PER_S,
    HOP,
    chance,
    latest,
    play,
    smooth,
    to_samples,
    uniform,
    unit_level,
    wander,
)
from vecraga.raga.pitch import CHUNK_FRAMES

_PLAYABLE_CENTS = (1320, 7300)
_LOWEST_SA_CENTS = 2100
# For each family, its share of the rows, and how far it is moved from the singer's register.
_PLAYED = {
    "voice": (0.1, -700, 1200),
    "flute": (0.06, 700, 2700),
    "bowed": (0.04, -300, 1900),
    "reed": (0.04, -200, 2100),
    "plucked": (0.08, -1200, 1700),
    "plain": (0.08, -1300, 3300),
}
# For each reel, its share of the rows, the range of its shift in cents, and how much backing it is given.
_RECORDED = {
    "voices": (0.36, -500, 900, 1.0),
    "songs": (0.1, -400, 600, 0.2),
    "concerts": (0.04, -400, 800, 0.3),
    "solos": (0.04, -500, 500, 0.4),
    "ensembles": (0.02, -400, 400, 0.2),
}
_NO_LEAD = 0.08
# For each backing, how often it plays and the range of its level against the lead's, in dB.
_BACKING = {
    "tanpura": (0.42, -26, 2),
    "shruti_box": (0.16, -26, 0),
    "drone": (0.08, -22, 2),
    "tuned_drums": (0.42, -18, 7),
    "drums": (0.14, -15, 6),
    "applause": (0.05, -20, 2),
    "chords": (0.12, -18, -1),
    "bands": (0.42, -10, 6),
    "orchestras": (0.1, -20, -3),
}
_MELODIC_BACKING = ("chords", "bands", "orchestras")


@dataclass(frozen=True)
class _Leads:
    sound: Tensor
    cents: Tensor
    tonic_cents: Tensor
    backing: Tensor  # scales the chance of each backing


def playable(cents: Tensor) -> Tensor:
    return (cents > _PLAYABLE_CENTS[0]) & (cents < _PLAYABLE_CENTS[1])


class Mixer:
    """Holds the sources. Synthetic backings are slow to make, so a bank of each is made at the start."""

    def __init__(self, recordings: dict[str, dict[str, np.ndarray]], phrases: dict[str, np.ndarray]) -> None:
        def load(arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
            return {name: torch.from_numpy(array).float() for name, array in arrays.items()}

        def bank(make: Callable[[Tensor, int], Tensor], clips: int) -> Tensor:
            tonics = torch.linspace(_LOWEST_SA_CENTS, _LOWEST_SA_CENTS + 2400, clips)
            return torch.cat([make(part, CHUNK_FRAMES) for part in tonics.split(6)])

        self.reels = {name: load(reel) for name, reel in recordings.items()}
        self.phrases = load(phrases)
        self.banks = {
            "tanpura": bank(synthesis_backing.tanpura, 96),
            "shruti_box": bank(synthesis_backing.shruti_box, 48),
            "tuned_drums": bank(lambda sa, frames: synthesis_backing.drums(2400 + sa % 1200, frames), 120),
            "applause": bank(synthesis_backing.applause, 18),
            "chords": bank(synthesis_backing.chords, 18),
        }
        self.draw = partial(uniform, like=self.phrases["cents"])
        self.chance = partial(chance, like=self.phrases["cents"])

    def _phrases(self, rows: int) -> tuple[Tensor, Tensor]:
        chosen = torch.randint(len(self.phrases["cents"]), (rows,))
        return self.phrases["cents"][chosen], self.phrases["tonic_cents"][chosen]

    def _replay(self, name: str, shift_cents: Tensor) -> tuple[Tensor, Tensor]:
        """Random passages of a reel, played faster or slower to move their pitch by [rows, frames] cents."""
        sound, cents = self.reels[name]["sound"], self.reels[name]["cents"]
        elapsed = to_samples(torch.exp2(shift_cents / 1200)).double().cumsum(dim=1)
        position = (elapsed + self.draw(0, 1, len(elapsed), 1).double() * len(sound)) % (len(sound) - 2 * HOP)
        before = position.long()
        played = torch.lerp(sound[before], sound[before + 1], (position - before).float())
        frame = position[:, ::HOP] / HOP
        first, second = cents[frame.long()], cents[frame.long() + 1]
        joined = (first > 0) & (second > 0) & ((first - second).abs() < 300)
        sung = torch.where(
            joined, torch.lerp(first, second, frame.frac().float()), cents[frame.round().long()]
        )
        return played, torch.where(sung > 0, sung + shift_cents, sung)

    def _recorded(self, name: str, rows: int) -> _Leads:
        _, lowest, highest, backing = _RECORDED[name]
        shift = self.draw(lowest, highest, rows, 1).expand(rows, CHUNK_FRAMES)
        if name == "voices":  # real voices, bent by the gamakas of real Indian contours
            cents, _ = self._phrases(rows)
            held = cents.gather(1, latest(cents > 0))
            gamakas = smooth((held - smooth(held, 21)).clamp(-300, 300), 3)
            shift = shift + gamakas * self.chance(0.4, rows, 1)
        sound, cents = self._replay(name, shift)
        tonic = cents.gather(1, latest(cents > 0))[:, -1]  # drones often share a note with the lead
        tonic = torch.where(tonic > 0, tonic, self.draw(2100, 3300, rows))
        return _Leads(sound, cents, tonic, torch.full_like(tonic, backing))

    def _played(self, family: str, rows: int) -> _Leads:
        _, lowest, highest = _PLAYED[family]
        cents, tonic = self._phrases(rows)
        sounding, frame = cents > 0, torch.arange(CHUNK_FRAMES)
        held = cents.gather(1, latest(sounding))
        held = torch.where(held > 0, held, tonic[:, None])

        # Frets and keys play plain notes, leaps included; and sometimes one note fills the whole clip.
        note = latest(self.draw(0, 1, rows, CHUNK_FRAMES) < self.draw(0.01, 0.15, rows, 1))
        one_note = self.chance(0.45 if family == "plain" else 0.06, rows, 1)
        note = note * ~one_note
        leaps = (self.draw(-1, 1, rows, CHUNK_FRAMES) ** 3 * self.draw(0, 1200, rows, 1)).gather(1, note)
        notes = tonic[:, None] + 100 * ((held.gather(1, note) + leaps - tonic[:, None]) / 100).round()
        stepped = self.chance({"plain": 0.6, "reed": 0.5, "plucked": 0.45}.get(family, 0.2), rows, 1)
        vibrato = torch.sin(frame * self.draw(4, 8, rows, 1) * (2 * torch.pi / FRAMES_PER_S))
        vibrato = vibrato * self.draw(-120, 90, rows, 1).clamp_min(0)
        shift = self.draw(lowest, highest, rows)
        cents = torch.where(stepped | one_note, notes + vibrato, held) + shift[:, None]
        sounding = sounding | one_note | (stepped & self.chance(0.5, rows, 1))
        pause = wander(rows, CHUNK_FRAMES, every_s=2, like=cents) > self.draw(0, 5, rows, 1)
        cents = cents * (sounding & (one_note | ~pause) & playable(cents))
        return _Leads(play(cents, family), cents, tonic + shift, torch.where(one_note[:, 0], 0.3, 1.0))

    def _shadowed(self, sound: Tensor, cents: Tensor, backing: Tensor) -> tuple[Tensor, Tensor]:
        """Add a violin, harmonium, flute or second voice that follows the lead, and leads in its rests."""
        order = (self.draw(0, 1, len(sound)) * backing).argsort(descending=True)
        families = ("bowed", "bowed", "reed", "flute", "voice")
        for family, rows in zip(families, order[: len(order) // 5].tensor_split(5), strict=True):
            count = len(rows)
            delay = (self.draw(0, 1, count, 1) ** 2 * 30).long()
            late = cents[rows].gather(1, (torch.arange(CHUNK_FRAMES) - delay).clamp_min(0))
            octave = 1200 * (
                self.chance(0.9 if family == "flute" else 0.4, count, 1) & (late.amax(1, True) < 5800)
            )
            late = (late + octave + self.draw(-12, 12, count, 1)) * (late > 0)
            level_db = self.draw(-18, -3, count, 1)
            sound = sound.index_add(0, rows, play(late, family) * gain(level_db))
            taken_over = (cents[rows] == 0) & (late > 0)
            cents = cents.index_copy(
                0, rows, torch.where(taken_over, torch.where(level_db > -9, late, UNKNOWN), cents[rows])
            )
        return sound, cents

    def _backing(self, name: str, tonic_cents: Tensor) -> Tensor:
        rows = len(tonic_cents)
        if name in self.reels:
            return self._replay(name, self.draw(-500, 500, rows, 1).expand(rows, CHUNK_FRAMES))[0]
        octaves = (tonic_cents - _LOWEST_SA_CENTS) / 1200 % 1 + self.chance(0.25, rows)
        return self.banks[name][(octaves / 2 * (len(self.banks[name]) - 1)).round().long()]

    def mixes(self, rows: int) -> tuple[Tensor, Tensor]:
        """About `rows` mixes [rows, samples] and the lead's cents [rows, CHUNK_FRAMES], 0 or UNKNOWN."""
        leads = [self._played(family, max(1, round(rows * spec[0]))) for family, spec in _PLAYED.items()]
        leads += [self._recorded(name, max(1, round(rows * spec[0]))) for name, spec in _RECORDED.items()]
        sound, cents, tonic, backing = (
            torch.cat(parts) for parts in zip(*(vars(x).values() for x in leads), strict=True)
        )
        sound = sometimes(equalise, sometimes(reverberate, sound, 0.25), 0.4)
        sound, cents = self._shadowed(sound, cents, backing)

        rows = len(sound)
        no_lead = self.chance(_NO_LEAD, rows, 1)
        sound, cents = sound * ~no_lead, cents * ~no_lead
        backing = torch.where(no_lead[:, 0], 0.7, backing * self.chance(0.9, rows))
        for name, (probability, quietest_db, loudest_db) in _BACKING.items():
            plays = self.draw(0, 1, rows) < probability * backing
            if name in _MELODIC_BACKING:  # without a lead, a band's own tune would be the melody
                plays &= (cents > 0).any(dim=1)
            chosen = plays.nonzero()[:, 0]
            level = gain(self.draw(quietest_db, loudest_db, len(chosen), 1))
            sound.index_add_(0, chosen, self._backing(name, tonic[chosen]) * level)

        # A clip is a part of a block, and it is the block that is brought to unit level.
        level_db = self.draw(-12, 6, rows, 1) - no_lead * self.draw(-8, 16, rows, 1).clamp_min(0)
        return unit_level(degrade(sound, strength=0.9)) * gain(level_db), cents
