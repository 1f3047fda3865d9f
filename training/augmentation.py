"""What rooms, microphones, records and codecs do to sound, at random, on a batch.

Every function takes float32 `[batch, samples]` at 16 kHz on any device, returns the same shape, keeps the
timing, and draws each row's settings from torch's global generator. `degrade` applies them all.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from vecraga.audio.spans import SAMPLE_RATE

_FFT = 512


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """One draw per row, `[batch, 1]`."""
    return torch.empty(len(like), 1, device=like.device).uniform_(low, high)


def log_uniform(like: Tensor, low: float, high: float) -> Tensor:
    return low * (high / low) ** uniform(like, 0, 1)


def chance(like: Tensor, probability: float) -> Tensor:
    return uniform(like, 0, 1) < probability


def gain(db: Tensor) -> Tensor:
    return 10 ** (db / 20)


def rms(audio: Tensor) -> Tensor:
    return audio.square().mean(-1, keepdim=True).sqrt().clamp_min(1e-7)


def sometimes(effect: Callable[[Tensor], Tensor], audio: Tensor, probability: float) -> Tensor:
    """Apply `effect` to a random share of the rows, without computing it for the others."""
    count = int(len(audio) * probability + torch.rand(()))
    if count == 0:
        return audio
    rows = torch.rand(len(audio), device=audio.device).argsort()[:count]
    return audio.index_copy(0, rows, effect(audio[rows]))


def wander(like: Tensor, knots: int, length: int) -> Tensor:
    """A smooth random curve per row, `[batch, length]`, of about unit spread."""
    points = torch.randn(len(like), 1, knots, device=like.device)
    return interpolate(points, size=length, mode="linear", align_corners=True)[:, 0]


def _filtered(audio: Tensor, response: Callable[[Tensor], Tensor]) -> Tensor:
    hz = torch.fft.rfftfreq(audio.shape[-1], 1 / SAMPLE_RATE, device=audio.device).clamp_min(1)
    return torch.fft.irfft(torch.fft.rfft(audio) * response(hz), audio.shape[-1])


def equalise(audio: Tensor, *, depth_db: float = 5) -> Tensor:
    """A tilt and smooth bumps, spaced as the ear spaces them."""

    def response(hz: Tensor) -> Tensor:
        place = torch.log1p(hz / 300)
        place = place / place[-1]
        bumps = wander(audio, 9, 1024)[:, (place * 1023).long()]
        return gain(depth_db * uniform(audio, 0.2, 1) * (bumps + uniform(audio, -3, 3) * (place - 0.5)))

    return _filtered(audio, response)


def limit_band(audio: Tensor) -> Tensor:
    """From a phone's missing bass to a shellac record's 300 to 3000 Hz."""
    low_hz, high_hz = log_uniform(audio, 40, 400), log_uniform(audio, 2800, 8000)
    order = log_uniform(audio, 4, 60)
    return _filtered(audio, lambda hz: ((1 + (low_hz / hz) ** 6) * (1 + (hz / high_hz) ** order)).rsqrt())


def reverberate(audio: Tensor, *, longest_s: float = 2.2, wettest_db: float = 3) -> Tensor:
    """A room or hall: the direct sound, one echo, and a noise tail whose treble dies sooner."""
    time_s = torch.arange(int(1.2 * SAMPLE_RATE), device=audio.device) / SAMPLE_RATE
    decay = gain(-60 * time_s / log_uniform(audio, 0.2, longest_s))
    noise = torch.randn(2, len(audio), len(time_s), device=audio.device)
    tail = (_filtered(noise[0], lambda hz: 2 / (1 + hz / 1500)) + noise[1] * decay * 0.5) * decay
    tail = tail * (time_s > uniform(audio, 0.003, 0.03))
    impulse = tail / tail.norm(dim=-1, keepdim=True) * gain(uniform(audio, -16, wettest_db))
    echo_at = (uniform(audio, 0.02, 0.35) * SAMPLE_RATE).long()
    impulse.scatter_add_(1, echo_at, uniform(audio, 0, 0.35) * chance(audio, 0.3))
    impulse[:, 0] = 1
    size = -(-(audio.shape[-1] + len(time_s)) // 16384) * 16384
    wet = torch.fft.irfft(torch.fft.rfft(audio, size) * torch.fft.rfft(impulse, size), size)
    return wet[:, : audio.shape[-1]] / impulse.norm(dim=-1, keepdim=True)


def noise_like(audio: Tensor) -> Tensor:
    """Hiss or rumble, at times with mains hum or a record's crackle, at unit level."""
    slope = uniform(audio, 0, 1.1)
    noise = _filtered(torch.randn_like(audio), lambda hz: (hz + 40) ** -slope)
    time_s = torch.arange(audio.shape[-1], device=audio.device) / SAMPLE_RATE
    mains = torch.sin(2 * torch.pi * torch.where(chance(audio, 0.7), 50, 60) * time_s)
    hum = torch.tanh(mains * uniform(audio, 1, 8) + 0.5) * uniform(audio, 0, 2) * chance(audio, 0.2)
    clicks = torch.rand_like(audio) < log_uniform(audio, 2, 100) / SAMPLE_RATE
    noise = noise / rms(noise) + hum + 20 * torch.randn_like(audio) * clicks * chance(audio, 0.25)
    return noise / rms(noise)


def add_noise(audio: Tensor, *, snr_db: tuple[float, float] = (10, 45)) -> Tensor:
    return audio + noise_like(audio) * rms(audio) * gain(-uniform(audio, *snr_db))


def saturate(audio: Tensor) -> Tensor:
    """Tape, a valve or an overloaded microphone."""
    scale = rms(audio) / log_uniform(audio, 0.15, 2.5)
    return torch.tanh(audio / scale) * scale


def in_spectrum(audio: Tensor, change: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply `change` to the complex spectrogram `[batch, 257, frames]`."""
    window = torch.hann_window(_FFT, device=audio.device)
    spectrum = torch.stft(audio, _FFT, _FFT // 2, window=window, return_complex=True)
    return torch.istft(change(spectrum), _FFT, _FFT // 2, window=window, length=audio.shape[-1])


def compress_lossily(audio: Tensor) -> Tensor:
    """Like MP3, AAC or Opus at a low rate: bins are rounded coarsely, and weak ones become holes."""

    def round_bins(spectrum: Tensor) -> Tensor:
        masking = torch.nn.functional.avg_pool1d(spectrum.abs().mT, 17, 1, 8).mT
        step = (masking * uniform(audio, 0.2, 1.4)[..., None] + 1e-9)[..., None]
        return torch.view_as_complex(((torch.view_as_real(spectrum) / step).round() * step).contiguous())

    return in_spectrum(audio, round_bins)


def set_level(audio: Tensor, *, level_db: tuple[float, float] = (-45, -12)) -> Tensor:
    return audio / rms(audio) * gain(uniform(audio, *level_db))


def degrade(audio: Tensor, *, strength: float = 1) -> Tensor:
    """A whole recording chain. `strength` scales how often each stage is in it."""
    stages: list[tuple[Callable[[Tensor], Tensor], float]] = [
        (reverberate, 0.3),
        (equalise, 0.7),
        (saturate, 0.15),
        (limit_band, 0.3),
        (add_noise, 0.35),
        (compress_lossily, 0.25),
    ]
    for effect, probability in stages:
        audio = sometimes(effect, audio, min(1, probability * strength))
    return set_level(audio)
