"""The `spmdp` command. Each subcommand imports what it needs when it runs."""

import atexit
import contextlib
import gc
import importlib.metadata
import sys
from typing import Annotated

import typer

from . import catalogues, experiments, models, teaching, training
from .output import OutputError, complain, guard_streams

app = typer.Typer(
    help="Structured prediction as reinforcement learning.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(catalogues.list_all)
app.command()(training.train)
app.command()(models.evaluate)
app.command()(models.predict)
app.command()(models.sample)
app.command()(teaching.play)
app.command()(teaching.replay)
app.command()(experiments.tune)
app.command()(experiments.compare)
app.command()(experiments.reproduce)
app.add_typer(catalogues.data, name="data")


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"spmdp-gym {importlib.metadata.version('spmdp-gym')}")
        raise typer.Exit
    if not context.invoked_subcommand:
        print(context.get_help())


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits with status 2 and one line, and Ctrl-C with 130."""
    atexit.register(gc.freeze)  # A last collection over PyTorch's objects would take a second.
    gc.set_threshold(50_000)  # Imports and readers make many objects, and little garbage.
    guard_streams()
    try:
        status = app(arguments, prog_name="spmdp", standalone_mode=False)
        sys.stdout.flush()
    except SystemExit as stop:  # No command raises it, so a user's class or task has.
        from ..custom.user_code import exit_error

        if isinstance(stop.__context__, BrokenPipeError):  # Or else Typer, which exits with 1.
            raise
        complain(exit_error(stop))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except typer.Abort as error:  # Typer takes any EOFError for a closed prompt, and hides it.
        raise error.__cause__ or error from None
    except Exception as error:
        from spmdp_gym import InputError

        if isinstance(error, OutputError) and isinstance(error.__cause__, BrokenPipeError):
            sys.exit(1)  # The reader has enough, as `head` has.
        if hasattr(error, "format_message"):  # The argument parser's errors share no public class.
            complain(f"{error.format_message()} See --help.")
        elif isinstance(error, InputError | OutputError):
            complain(error)
        else:
            raise
        with contextlib.suppress(OutputError):  # One error is enough.
            sys.stdout.flush()
        sys.exit(2)
    sys.exit(status)
