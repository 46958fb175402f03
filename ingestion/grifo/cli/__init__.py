"""The `grifo` command. A command's module is imported only when it runs, which keeps `grifo --help` quick."""

import atexit
import gc
import io
import sys
from contextlib import suppress
from importlib import import_module

import click
from dotenv import find_dotenv, load_dotenv

from grifo import __version__
from grifo.core.errors import GrifoError, did_you_mean

# Each is the function `command` in the module of the same name.
COMMANDS = {
    "init": "Make an empty project.",
    "demo": "Play a few weeks of a small company through Grifo.",
    "discover": "Draft an entity YAML from files, a database or an ODCS contract.",
    "export": "Write entities as an ODCS contract.",
    "validate": "Check the YAML, and report every fault at once.",
    "generate": "Write the Silver models from the YAML.",
    "plan": "Show what the folder's YAML would do to an environment.",
    "ingest": "Land new data in Bronze, auditing each batch first.",
    "run": "Run the whole graph: loads, dbt and tasks.",
    "tick": "Run whatever the schedule says is due.",
    "status": "Show what loaded, what is held, what is late and what is next.",
    "reconcile": "Compare each source with the current rows, now.",
    "sql": "Query Bronze, the control tables and the warehouse.",
    "explain": "Show a finding's history, its values and what to do next.",
    "trace": "Follow a finding, a batch or a Silver key to its raw file.",
    "console": "Build the console: one HTML file, from Gold alone.",
    "findings": "List or close findings.",
    "quarantine": "List, release, discard or recheck held batches.",
    "retract": "Take a published batch back.",
    "erase": "Remove a person everywhere, for good.",
    "locks": "List or release locks.",
    "replay": "Rebuild a Bronze table from raw, under the current contract.",
    "drop": "Delete the data of an entity that the YAML no longer has.",
    "propose": "Show or apply the YAML edit that answers a finding.",
    "deploy": "Publish the YAML to an environment's lakehouse.",
    "maintain": "Compact, checkpoint and vacuum the Delta tables.",
    "fabric": "Write the Fabric items: semantic model, report and notebook.",
    "doctor": "Check an environment, and say what to fix.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(f"There is no command '{cmd_name}'.{did_you_mean(cmd_name, COMMANDS)}")
        return import_module(f"grifo.cli.{cmd_name}").command  # type: ignore[no-any-return]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        # At Python's default of 700, a tenth of a short command goes to searching its libraries for garbage.
        gc.set_threshold(20_000)
        try:
            return super().invoke(ctx)
        except GrifoError as error:
            from grifo.cli.output import with_env

            click.echo(with_env(str(error)), err=True)
            sys.exit(error.exit_status)
        except (
            BrokenPipeError,
            click.ClickException,
            click.Abort,
            click.exceptions.Exit,
            KeyboardInterrupt,
            SystemExit,
        ):
            raise
        except OSError as error:
            from grifo.access.redaction import redact

            cause = redact(error.strerror or error)
            click.echo(f"{error.filename or 'Storage'}: {cause}. Mend that, and run again.", err=True)
            sys.exit(1)
        except BaseException as error:  # A panic in a Rust library is no Exception.
            click.echo(_unforeseen(error), err=True)
            sys.exit(1)


def _unforeseen(error: BaseException) -> str:
    """The traceback can quote a row, so it goes to a file that only this user may read."""
    import tempfile

    from grifo.run.failure import as_grifo_error

    cause = as_grifo_error(error)
    with suppress(OSError), tempfile.NamedTemporaryFile("w", prefix="grifo-", suffix=".log", delete=False) as log:
        print(cause.detail, file=log)
        return f"{cause}\nThe details are in {log.name}."
    return str(cause)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="grifo")
def main() -> None:
    """Land YAML-declared sources in Bronze, audit every batch, and build Silver and Gold with dbt.

    Exit status: 0 done, 1 something failed, 2 bad usage or configuration, 3 a batch was held.
    """
    # The last collection would visit every object of every library, only for the process to end.
    atexit.register(gc.freeze)
    # As dbt does, or the two could work in different environments.
    load_dotenv(find_dotenv(usecwd=True))
    # A report can hold any character, whatever the locale can.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
