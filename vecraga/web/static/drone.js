// A tanpura, made in the browser: a first string, Sa, Sa and the low Sa, plucked in turn.

export const FIRST_STRINGS = { Pa: 3 / 4, Ma: 2 / 3, Sa: 1 };
const PLUCK_GAPS_S = [0.9, 0.55, 0.55, 1.2];
const HARMONICS = 32;

export class Drone {
  #context = new AudioContext();
  #volume = new GainNode(this.#context);
  #strings = PLUCK_GAPS_S.map(() => this.#string());
  #timer;

  constructor(tonic_hz, level) {
    this.#volume.connect(this.#context.destination);
    this.tune(tonic_hz);
    this.setLevel(level);
    this.#pluck(1);
  }

  tune(tonic_hz, first = "Pa") {
    const ratios = [FIRST_STRINGS[first], 1, 1, 1 / 2];
    this.#strings.forEach(({ tone }, at) => (tone.frequency.value = tonic_hz * ratios[at]));
  }

  /** From 0 to 1. */
  setLevel(level) {
    this.#volume.gain.value = 0.35 * level ** 2;
  }

  stop() {
    clearTimeout(this.#timer);
    this.#context.close();
  }

  #string() {
    const imag = Array.from({ length: HARMONICS }, (_, harmonic) => harmonic && harmonic ** -0.9);
    const tone = new OscillatorNode(this.#context, {
      periodicWave: new PeriodicWave(this.#context, { imag }),
    });
    const bridge = new BiquadFilterNode(this.#context, { type: "lowpass", Q: 6 });
    const swell = new GainNode(this.#context, { gain: 0 });
    tone.connect(bridge).connect(swell).connect(this.#volume);
    tone.start();
    return { tone, bridge, swell };
  }

  #pluck(at) {
    const { tone, bridge, swell } = this.#strings[at];
    const now_s = this.#context.currentTime;
    swell.gain.setTargetAtTime(at ? 1 : 0.6, now_s, 0.02).setTargetAtTime(0.15, now_s + 0.1, 1.6);
    // A resonance that sinks through the harmonics, as the bridge's buzz does.
    const hz = tone.frequency.value;
    bridge.frequency.setTargetAtTime(16 * hz, now_s, 0.03).setTargetAtTime(5 * hz, now_s + 0.15, 1.4);
    this.#timer = setTimeout(() => this.#pluck((at + 1) % PLUCK_GAPS_S.length), 1000 * PLUCK_GAPS_S[at]);
  }
}
