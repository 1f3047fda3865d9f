"""Ten-second training scenes: a random lead over a random backing, with room and recording effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, max_pool1d

from training import augmentation as effects
from training.augmentation import chance, gain, sometimes, uniform, wander
from training.synthesis import smooth, to_samples
from training.voice_bank import SCENE_FRAMES, Bank
from training.voice_sources import OFF, ON
from vecraga.voice.timeline import FRAMES_PER_CHUNK, INSTRUMENTAL, SILENCE, SPEECH, VOCAL

BUILDS = 5
"""Each singer also stands for singers with a longer or shorter vocal tract."""
_BUILD_STEP_CENTS = 110


class Lead(NamedTuple):
    share: float
    content: int
    backed: float
    """The chance that a backing is added."""
    is_mix: bool = False


LEADS = {
    "karaoke voice": Lead(0.22, VOCAL, 0.9),
    "classical voice": Lead(0.10, VOCAL, 0.75),
    "separated voice": Lead(0.22, VOCAL, 0.95),
    "synthetic voice": Lead(0.012, VOCAL, 0.8),
    "demo": Lead(0.008, VOCAL, 0.2, is_mix=True),
    "song": Lead(0.10, VOCAL, 0.1, is_mix=True),
    "concert": Lead(0.035, VOCAL, 0.2, is_mix=True),
    "speech": Lead(0.13, SPEECH, 0.4),
    "instrument": Lead(0.09, INSTRUMENTAL, 0.5),
    "sampled melody": Lead(0.08, INSTRUMENTAL, 0.7),
    "synthetic melody": Lead(0.05, INSTRUMENTAL, 0.8),
    "western": Lead(0.07, INSTRUMENTAL, 0.5),
    "karaoke-backing": Lead(0.02, INSTRUMENTAL, 0.3),
    "interlude": Lead(0.02, INSTRUMENTAL, 0.3),
    "drone": Lead(0.01, INSTRUMENTAL, 0.1),
    "drums": Lead(0.008, INSTRUMENTAL, 0.3),
    "applause": Lead(0.027, SILENCE, 0),
}
BACKINGS = {
    "karaoke-backing": 0.25,
    "interlude": 0.17,
    "western": 0.19,
    "instrument": 0.14,
    "sampled melody": 0.06,
    "synthetic melody": 0.04,
    "drone": 0.12,
    "drums": 0.04,
    "chords": 0.02,
}
ORNAMENTS = {"drone": 0.35, "drums": 0.3, "sampled melody": 0.2, "synthetic melody": 0.15}


@dataclass(frozen=True)
class Scenes:
    mix: Tensor
    """`[rows, samples]`"""
    voice: Tensor
    """The dry voice alone; zeros where the lead is no voice."""
    knows_voice: Tensor
    """`[rows]`: false where the voice came already mixed."""
    activity: Tensor
    """`[rows, 20 ms frames]`: `OFF`, `MAYBE` or `ON`."""
    allowed: Tensor
    """`[rows, half seconds, 4]`: the contents that would be a right answer."""
    identity: Tensor
    """`[rows]`: singer times `BUILDS` plus build. Below `BUILDS` it is nobody in particular."""


class Stage:
    def __init__(self, bank: Bank, left_out: Sequence[str] = (), *, seed: int | None = 0) -> None:
        """No scene has anything whose origin is `left_out`."""
        self.bank, self.random = bank, np.random.default_rng(seed)
        shares = [{pool: lead.share for pool, lead in LEADS.items()}, BACKINGS, ORNAMENTS]
        self.chances = [bank.chances(layer, left_out) for layer in shares]

    def draw(self, rows: int) -> Scenes:
        leads, backings, ornaments = (self.random.choice(len(p), rows, p=p) for p in self.chances)
        kinds = [LEADS[pool] for pool in self.bank.pools[leads]]
        backed = self.random.random(rows) < [kind.backed for kind in kinds]
        builds = self.random.integers(BUILDS, size=rows)
        columns = [
            [k.content for k in kinds],
            [k.is_mix for k in kinds],
            backed,
            builds,
            self.bank.singers[leads],
        ]
        table = torch.as_tensor(np.array(columns))[..., None]
        content, is_mix, has_backing, build, singer = table[0], table[1] > 0, table[2] > 0, table[3], table[4]

        lead, activity = self._lead(leads, build, content, is_mix)
        backing = self._backing(backings, ornaments, like=lead)
        # Talk with music well behind it is speech; talk inside the music is rap or recitation.
        in_song = torch.as_tensor(np.isin(self.bank.pools[backings], ["karaoke-backing", "interlude"]))
        is_rap = (content == SPEECH) & has_backing & in_song[:, None] & chance(lead, 0.25)
        lead_db = uniform(lead, -8, 8) + uniform(lead, 0, 14) * chance(lead, 0.35) + 14 * is_mix
        lead_db = torch.where(
            content == SPEECH, torch.where(is_rap, uniform(lead, -4, 4), uniform(lead, 9, 28)), lead_db
        )
        backing = backing * gain(-lead_db) * has_backing
        wet = sometimes(effects.reverberate, sometimes(effects.equalise, lead, 0.3), 0.4)
        # A room is never quite silent, and at times that is all there is.
        room_db = torch.where((content == SILENCE) & chance(lead, 0.5), 60, uniform(lead, -80, -30))
        mix = effects.degrade(wet + backing + effects.noise_like(lead) * gain(room_db), strength=0.85)

        is_voice = (content == VOCAL) | (content == SPEECH)
        music = backing + lead * ((content == INSTRUMENTAL) | is_mix)
        return Scenes(
            mix,
            lead * is_voice,
            ~is_mix[:, 0],
            activity,
            _allowed(activity, torch.where(is_rap, VOCAL, content), music, wet + backing),
            (singer * BUILDS + build)[:, 0],
        )

    def _lead(
        self, sources: np.ndarray, build: Tensor, content: Tensor, is_mix: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The build moves pitch and formants together; the key moves the pitch alone."""
        is_instrument = content == INSTRUMENTAL
        key_cents = uniform(build, -300, 400) * chance(build, 0.4) * ~is_mix
        key_cents = key_cents - uniform(build, 0, 500) * chance(build, 0.5) * (
            content == SPEECH
        )  # slow talkers
        # Slides and vibrato on real instruments, so that neither passes for a voice.
        time_s = torch.arange(SCENE_FRAMES) / 50
        vibrato = torch.sin(2 * torch.pi * uniform(build, 4, 7) * time_s) * uniform(build, 0, 50)
        slides = wander(build, 50, SCENE_FRAMES) * uniform(build, 0, 120) * is_instrument
        bends_cents = (vibrato + slides) * torch.where(
            is_instrument, chance(build, 0.35), chance(build, 0.08)
        )
        cents = (build - BUILDS // 2) * _BUILD_STEP_CENTS + key_cents + bends_cents
        audio, activity = self.bank.read(sources, 2 ** (cents / 1200))
        audio = _move_formants(audio, 2 ** (-key_cents / 1200))
        # Any lead may come and go, so that an entry alone does not pass for a voice.
        playing = (wander(build, 6, SCENE_FRAMES) > -0.3) | chance(build, 0.75) | is_mix
        return audio * to_samples(smooth(playing.float(), 5)), activity * playing

    def _backing(self, backings: np.ndarray, ornaments: np.ndarray, *, like: Tensor) -> Tensor:
        cents = (uniform(like, -300, 400) * chance(like, 0.7)).expand(-1, SCENE_FRAMES)
        backing = self.bank.read(backings, 2 ** (cents / 1200))[0]
        ornament = self.bank.opening(ornaments)
        backing = backing + ornament * (gain(uniform(like, -18, 0)) * chance(like, 0.3))
        return sometimes(partial(effects.equalise, depth_db=6), backing, 0.4)


def _move_formants(audio: Tensor, ratios: Tensor) -> Tensor:
    """Stretch each row's spectral envelope by its ratio, leaving the harmonics where they are."""

    def move(spectrum: Tensor) -> Tensor:
        bins = spectrum.shape[1]
        peaks = max_pool1d(spectrum.abs().mT, 13, 1, 6)
        envelope = avg_pool1d((peaks + 1e-3).log(), 9, 1, 4, count_include_pad=False)
        origin = (torch.arange(bins) / ratios).round().long().clamp_max(bins - 1)
        moved = envelope.gather(2, origin[:, None].expand_as(envelope))
        return spectrum * (moved - envelope).clamp(-2.5, 2.5).exp().mT

    return effects.in_spectrum(audio, move)


def _allowed(activity: Tensor, content: Tensor, music: Tensor, everything: Tensor) -> Tensor:
    rows, frames = len(activity), 2 * FRAMES_PER_CHUNK
    may_sound = (activity != OFF).reshape(rows, frames, -1).float().mean(2) > 0.4
    may_rest = (activity == ON).reshape(rows, frames, -1).float().mean(2) < 0.6
    music_level = effects.rms(music.reshape(rows, frames, -1))[..., 0] / effects.rms(everything)
    # A voice recorded alone may still have a drone or a faint backing in its rests.
    may_be_music = (music_level > 1e-3) | (content == VOCAL)
    allowed = {
        VOCAL: may_sound & (content == VOCAL),
        INSTRUMENTAL: may_rest & may_be_music,
        SPEECH: may_sound & (content == SPEECH),
        SILENCE: may_rest & (music_level < 0.05),
    }
    return torch.stack([allowed[index] for index in sorted(allowed)], dim=2)
