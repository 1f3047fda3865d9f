// Recording from the microphone, as a WAV file: what browsers record has no length, and cannot be sought in.

const SAMPLE_RATE = 44100;
// These are made for speech, and take a held note for noise.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const REFUSALS = {
  NotAllowedError: "This page may not use the microphone. Allow it beside the browser’s address bar.",
  NotFoundError: "No microphone was found.",
};

export class Microphone {
  /** Starts recording, once the user has allowed it. */
  static async open() {
    const stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }).catch(({ name }) => {
      throw new Error(
        REFUSALS[name] ?? "The microphone could not be opened. Another program may be using it.",
      );
    });
    return new Microphone(stream);
  }

  #context = new AudioContext();
  #meter = new AnalyserNode(this.#context);
  #started_ms = performance.now();
  #recorder;
  #recorded;

  constructor(stream) {
    this.#context.createMediaStreamSource(stream).connect(this.#meter);
    this.#recorder = new MediaRecorder(stream, { audioBitsPerSecond: 128000 });
    this.#recorded = new Promise((resolve) => (this.#recorder.ondataavailable = ({ data }) => resolve(data)));
    this.#recorder.start();
  }

  get elapsed_s() {
    return (performance.now() - this.#started_ms) / 1000;
  }

  /** The present peak, from 0 to 1. */
  get level() {
    const samples = new Float32Array(this.#meter.fftSize);
    this.#meter.getFloatTimeDomainData(samples);
    return Math.max(...samples.map(Math.abs));
  }

  close() {
    this.#recorder.stop();
    for (const track of this.#recorder.stream.getTracks()) track.stop();
    this.#context.close();
  }

  /** After `close`. */
  async file(name) {
    const decoder = new OfflineAudioContext(1, 1, SAMPLE_RATE);
    const sound = await decoder.decodeAudioData(await (await this.#recorded).arrayBuffer()).catch(() => {
      throw new Error("Nothing was recorded. Sing for a few seconds before you stop.");
    });
    return new File(wavParts(sound), name, { type: "audio/wav" });
  }
}

/** Mono, 16 bits. An audio interface may carry the microphone on either channel, so they are mixed. */
function wavParts(sound) {
  const channels = Array.from({ length: sound.numberOfChannels }, (_, at) => sound.getChannelData(at));
  const samples = Int16Array.from(channels[0], (_, at) => {
    const mean = channels.reduce((sum, channel) => sum + channel[at], 0) / channels.length;
    return 32767 * Math.max(-1, Math.min(1, mean));
  });
  const format = [Uint16Array.of(1, 1), Uint32Array.of(SAMPLE_RATE, 2 * SAMPLE_RATE), Uint16Array.of(2, 16)];
  const size = (bytes) => Uint32Array.of(bytes);
  return [
    "RIFF",
    size(36 + samples.byteLength),
    "WAVEfmt ",
    size(16),
    ...format,
    "data",
    size(samples.byteLength),
    samples,
  ];
}
