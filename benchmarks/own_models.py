"""`train raga` and `evaluate` on a small real library: the `alapana` set, with its tonics given."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.report import print_table
from training.corpus import audio_files, corpus_folder
from vecraga import Library


def main() -> None:
    files = audio_files("alapana")
    with TemporaryDirectory() as scratch:
        sheet, library = Path(scratch) / "labels.csv", Library(Path(scratch) / "library")
        rows = [f"{corpus_folder() / f.path},{f.raga},{f.tradition},{f.tonic_hz}" for f in files]
        sheet.write_text("\n".join(["path,raga,tradition,tonic", *rows]), encoding="utf-8")
        library.ingest([corpus_folder() / file.path for file in files], labels=sheet)
        trials = [library.train_raga(model, switch=False) for model in ("contour", "cnn-lstm")]
        evaluations = {
            name: library.evaluate("raga", shipped=shipped).scores["raga"]
            for name, shipped in [("shipped model", True), ("--no-shipped", False)]
        }
    print_table(
        "train raga: macro F1 over held-out windows",
        ["Model", "Trained on", "Held out", "Windows tested", "Its F1", "Shipped model's F1"],
        [[t.model, t.trained_on, t.held_out, t.reports["window"].count, t.f1, t.current_f1] for t in trials],
    )
    print_table(
        "evaluate: accuracy",
        ["With", "Recordings", "Per recording", "Per window", "Per window, leaking"],
        [
            [name, s.recordings, *(report.accuracy for report in s.reports.values()), s.leaky_window_accuracy]
            for name, s in evaluations.items()
        ],
    )


if __name__ == "__main__":
    main()
