"""The `vecraga` command: its verbs, and the one place where errors become messages and exit codes."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from vecraga.commands.output import tell
from vecraga.errors import UsageError, VecragaError

# Each is a module of this package with a function `run`. They import the library only when they run.
VERBS = (
    "ingest",
    "query",
    "find",
    "discover",
    "label",
    "learn",
    "review",
    "list",
    "export",
    "info",
    "evaluate",
    "train",
    "remove",
    "undo",
    "history",
    "ragas",
    "check",
    "serve",
    "demo",
)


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

    for verb in VERBS:
        app.command(verb)(import_module(f"vecraga.commands.{verb}").run)
    return app


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        build_app()(arguments, prog_name="vecraga")
    except VecragaError as error:
        tell(*f"Error: {error}".splitlines())
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        tell(
            f"Error: {error.strerror or error}"
            + (f": {os.fsdecode(error.filename)}" if error.filename else "")
        )
        sys.exit(1)
