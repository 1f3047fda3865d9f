"""The `vecraga` command: its verbs, and the one place where errors become messages and exit codes."""

import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from vecraga.commands import (
    catalogue,
    discover,
    evaluate,
    ingest,
    labels,
    learn,
    ragas,
    reproduce,
    search,
    serve,
    transcribe,
    upkeep,
)
from vecraga.commands.output import tell
from vecraga.errors import UsageError, VecragaError, reason

# They import the library only when they run, so `--help` is instant.
VERBS: dict[str, Callable[..., None]] = {
    "ingest": ingest.ingest,
    "query": search.query,
    "find": search.find,
    "transcribe": transcribe.transcribe,
    "discover": discover.discover,
    "label": labels.label,
    "cut": labels.cut,
    "learn": learn.learn,
    "review": learn.review,
    "list": catalogue.list_items,
    "export": catalogue.export,
    "info": catalogue.info,
    "evaluate": evaluate.evaluate,
    "train": evaluate.train,
    "reproduce": reproduce.reproduce,
    "remove": upkeep.remove,
    "undo": upkeep.undo,
    "redo": upkeep.redo,
    "history": upkeep.history,
    "ragas": ragas.ragas,
    "check": upkeep.check,
    "serve": serve.serve,
    "demo": serve.demo,
}
_ENVIRONMENT = {
    # The idle threads of NumPy and FAISS would spin, and take the cores from each other.
    "OPENBLAS_THREAD_TIMEOUT": "16",
    "GOMP_SPINCOUNT": "3000",
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own holds on to hundreds of megabytes
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"vecraga {version('vecraga')}")
        raise typer.Exit


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def overall(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, help="Show the version.")
        ] = False,
    ) -> None:
        """Search Indian music: who sings, when, in which raga, and what sounds alike."""

    for verb, function in VERBS.items():
        app.command(verb)(function)
    return app


def main(arguments: list[str] | None = None) -> None:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        build_app()(arguments, prog_name="vecraga")
    except VecragaError as error:
        tell(*f"Error: {error}".splitlines())
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        tell(f"Error: {reason(error)}" + (f": {os.fsdecode(error.filename)}" if error.filename else ""))
        sys.exit(1)
