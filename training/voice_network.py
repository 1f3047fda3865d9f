"""Training the voice network: small updates to Whisper, our own layers, and the space of voices. Imports torch."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from training.optimiser import Optimiser, half_precision
from training.voice_bank import SCENE_FRAMES, Bank
from training.voice_scenes import BUILDS, Scenes, Stage
from training.voice_sources import MAYBE, ON
from vecraga.numerics import means_by, whitening
from vecraga.runtime.in_torch import load_state
from vecraga.runtime.networks import Network
from vecraga.voice import spectrogram
from vecraga.voice.model import whisper_weights
from vecraga.voice.nets import heads as network
from vecraga.voice.nets.whisper import CHANNELS, WhisperStart
from vecraga.voice.spectrogram import CHUNK_FRAMES, MELS

DIM = 512
RATE = 2.5e-3
LOSS_SHARES = (1, 0.5, 2, 10, 0.08)
"""Of content, voice activity, the dry voice's spectrum, what Whisper gives for the dry voice, and the singer."""
_RANK = 48
_HEADS_PULL = 0.15
"""The share of the heads' gradient that reaches Whisper. All of it would drown that of the other losses."""
_CHUNKS = 2
_SHRINKAGE = 0.5
"""Added to the covariance within singers, in units of its mean eigenvalue."""
_SHARPNESS, _MARGIN = 20, 0.1
_REMEMBERED_CHUNKS = 8000
_REFIT_STEPS = 50
_CHECKS = 8
_CENTRE_POOLS = {"song": 0.4, "concert": 0.2, "classical voice": 0.2, "karaoke voice": 0.2}
_CENTRE_BATCHES = 20

type Space = dict[str, Tensor]


class Batch(NamedTuple):
    """Scenes as 5 s chunks."""

    scenes: Scenes
    mels: Tensor
    dry_mels: Tensor
    has_dry_voice: Tensor
    dry_steps: Tensor
    """What Whisper itself gives for the voice alone, in the chunks that have it."""
    identities: Tensor
    """-1 where no known singer sings much."""


def draw_batch(stage: Stage, rows: int) -> Batch:
    scenes = stage.draw(rows)
    dry = mel_chunks(scenes.voice)
    is_sung, identities = _is_sung(scenes.activity), scenes.identity.repeat_interleave(_CHUNKS)
    has_dry_voice = is_sung & scenes.knows_voice.repeat_interleave(_CHUNKS)
    with torch.no_grad(), half_precision():
        dry_steps = _frozen_whisper()(network.doubled_in_speed(dry[has_dry_voice])).float()
    identities = torch.where(is_sung & (identities >= BUILDS), identities, -1)
    return Batch(
        scenes, mel_chunks(scenes.mix), (dry + 1e-3).log10() / 2, has_dry_voice, dry_steps, identities
    )


def _is_sung(activity: Tensor) -> Tensor:
    """For each chunk of these scenes."""
    return (activity.reshape(len(activity) * _CHUNKS, -1) == ON).float().mean(1) > 0.3


def mel_chunks(audio: Tensor) -> Tensor:
    """As `spectrogram.mel_chunks`, for rows of whole chunks, on any device."""
    window, filters = torch.as_tensor(spectrogram.WINDOW), torch.as_tensor(spectrogram.mel_filters())
    spectrum = torch.stft(audio, spectrogram.FFT, spectrogram.HOP, window=window, return_complex=True)
    return (spectrum[..., :-1].abs().square().mT @ filters).reshape(-1, CHUNK_FRAMES, MELS)


@cache
def _frozen_whisper() -> WhisperStart:
    return load_state(WhisperStart(), whisper_weights()).requires_grad_(False)


class _Update(nn.Module):
    """A change of low rank to one of Whisper's matrices, as in LoRA. It is added before the model runs."""

    def __init__(self, outputs: int, inputs: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(outputs, _RANK))
        self.down = nn.Parameter(torch.randn(_RANK, inputs) / inputs**0.5)

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.up @ self.down


class Singers(nn.Module):
    """The latest statistics of the training singers, the space fitted on them, and each singer's mean in it.

    Fitting these directly takes far fewer steps than learning them would.
    """

    statistics: Tensor
    identities: Tensor
    projection: Tensor
    means: Tensor

    def __init__(self, identities: int) -> None:
        super().__init__()
        self.statistics = nn.Buffer(torch.zeros(_REMEMBERED_CHUNKS, CHANNELS))
        self.identities = nn.Buffer(torch.full((_REMEMBERED_CHUNKS,), -1))
        self.projection = nn.Buffer(torch.zeros(CHANNELS, DIM))
        self.means = nn.Buffer(torch.zeros(identities, DIM))

    def remember(self, statistics: Tensor, identities: Tensor) -> None:
        self.statistics = torch.cat([self.statistics[len(statistics) :], statistics.detach()])
        self.identities = torch.cat([self.identities[len(identities) :], identities])

    def fit(self) -> Space:
        statistics, identities = self.statistics[self.identities >= 0], self.identities[self.identities >= 0]
        space = fit_space(statistics, identities)
        self.projection = space["projection"]
        self.means = functional.normalize(
            self.means.zero_().index_add(0, identities, self._voices(statistics))
        )
        return space

    def forward(self, statistics: Tensor, identities: Tensor) -> Tensor:
        """A softmax loss with a margin, for the singers that have a mean."""
        margins = _MARGIN * functional.one_hot(identities, len(self.means))
        logits = _SHARPNESS * (self._voices(statistics) @ self.means.T - margins)
        losses = functional.cross_entropy(logits, identities, reduction="none")
        return _mean(losses, self.means[identities].any(1))

    def _voices(self, statistics: Tensor) -> Tensor:
        # Centred on themselves, because all statistics drift in training, and whitening would magnify that.
        return functional.normalize((statistics - statistics.mean(0)) @ self.projection)


class Student(nn.Module):
    """The voice network, and the layers that only add training losses."""

    def __init__(self, identities: int) -> None:
        super().__init__()
        self.whisper = load_state(WhisperStart(), whisper_weights()).requires_grad_(False)
        self.updates = {
            name: _Update(*layer.weight.shape)
            for name, layer in self.whisper.named_modules()
            if isinstance(layer, nn.Linear)
        }
        for name, update in self.updates.items():
            parametrize.register_parametrization(self.whisper.get_submodule(name), "weight", update)
        self.heads, self.singers = network.Heads(), Singers(identities)
        self.dry_voice = nn.Linear(network.WIDTH, 4 * MELS)

    def forward(self, mels: Tensor) -> tuple[network.ChunkOutput, Tensor, Tensor]:
        """The chunk head's output, Whisper's steps, and the statistics."""
        with half_precision():
            steps = self.whisper(network.doubled_in_speed(mels))
            inputs = network.head_input(network.log_mel(mels), steps.detach().lerp(steps, _HEADS_PULL))
            output = self.heads.chunk(functional.dropout1d(inputs.mT, 0.1, self.training).mT)
        output, steps = network.ChunkOutput(*(each.float() for each in output)), steps.float()
        return output, steps, network.voice_statistics(steps, output.voice_logits.detach())

    def losses(self, batch: Batch) -> Tensor:
        """In the order of `LOSS_SHARES`."""
        (output, steps, statistics), scenes = self(batch.mels), batch.scenes
        logits, _ = self.heads.context(output.summaries.reshape(len(scenes.mix), -1, network.SUMMARY))
        # The floor bounds what one wrong label can cost.
        content = -((logits.softmax(2) * scenes.allowed).sum(2) + 0.01).log().mean()
        activity = scenes.activity[:, ::2].reshape_as(output.voice_logits)
        sounds, is_sure = (activity == ON).float(), (activity != MAYBE).float()
        voice = functional.binary_cross_entropy_with_logits(output.voice_logits, sounds, is_sure)
        dry_errors = (self.dry_voice(output.steps).reshape_as(batch.dry_mels) - batch.dry_mels).abs()
        dry = (dry_errors.reshape(len(scenes.mix), -1).mean(1) * scenes.knows_voice).mean()
        errors = (steps[batch.has_dry_voice] - batch.dry_steps) / _scale_of(batch.dry_steps.flatten(0, 1))
        stepwise = _mean(errors.square().mean(2), sounds[batch.has_dry_voice])
        known = statistics[batch.identities >= 0], batch.identities[batch.identities >= 0]
        if self.training:
            self.singers.remember(*known)
        return torch.stack([content, voice, dry, stepwise, self.singers(*known)])

    def weights(self) -> dict[str, Tensor]:
        """What `voice-heads.safetensors` holds. They share their memory with the network."""
        return self.heads.state_dict() | {
            f"updates.{name}.{factor}": tensor
            for name, update in self.updates.items()
            for factor, tensor in update.state_dict().items()
        }


def _mean(values: Tensor, kept: Tensor) -> Tensor:
    return (values * kept).sum() / kept.sum().clamp_min(1)


def train(
    student: Student, batches: Iterator[Batch], checks: Sequence[Batch], steps: int, checkpoint: Path | None
) -> None:
    """Prints the losses on the held-out `checks` as it goes, except the singer's: those singers are strangers."""
    optimiser = Optimiser(student, RATE)
    for progress in optimiser.schedule(steps, checkpoint):
        optimiser.step(student.losses(next(batches)) @ torch.tensor(LOSS_SHARES), progress)
        if (done := round(progress * steps) + 1) % _REFIT_STEPS == 0:
            student.singers.fit()
        if checks and done % -(-steps // _CHECKS) == 0:
            with torch.no_grad():
                losses = torch.stack([student.eval().losses(batch) for batch in checks]).mean(0)
            print(f"step {done}: held-out losses {losses[:-1].cpu().numpy().round(3)}", flush=True)
            student.train()


@torch.no_grad()
def fit_centres(student: Student, quantised: Network, bank: Bank, left_out: Sequence[str]) -> Space:
    """The mean statistics of real singing as it was recorded, in int8 and without: rounding shifts them."""
    chances, rounded, exact = bank.chances(_CENTRE_POOLS, left_out), [], []
    for sources in np.random.default_rng(0).choice(len(chances), (_CENTRE_BATCHES, 16), p=chances):
        audio, activity = bank.read(sources, torch.ones(len(sources), SCENE_FRAMES))
        mels = mel_chunks(audio)[_is_sung(activity)]
        rounded += [quantised.run(chunk[None])[1][0] for chunk in mels.cpu().numpy()]
        exact.append(student.eval()(mels)[2])
    return {"centre": torch.as_tensor(np.mean(rounded, axis=0)), "float_centre": torch.cat(exact).mean(0)}


def fit_space(statistics: Tensor, identities: Tensor, *, dim: int = DIM) -> Space:
    """A centre `[F]`, and a projection `[F, dim]` onto the directions that vary most once whitened."""
    centre, scale = statistics.mean(0), _scale_of(statistics)
    standard = (statistics - centre) / scale
    rows, members = standard.cpu().numpy(), identities.unique(return_inverse=True)[1].cpu().numpy()
    matrix = torch.as_tensor(whitening(rows - means_by(rows, members)[members], shrinkage=_SHRINKAGE))
    axes = torch.svd_lowrank(standard @ matrix, dim + 64)[2][:, :dim]
    return {"centre": centre, "projection": matrix @ axes / scale[:, None]}


def _scale_of(statistics: Tensor) -> Tensor:
    spread = statistics.std(0)
    return (
        spread + 0.2 * spread.median()
    )  # a channel that is all but dead here would swamp the rest when it wakes
