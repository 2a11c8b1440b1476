"""The stancekit command, and the place where errors become messages and exit statuses."""

import errno
import io
import sys
import warnings
from collections import Counter
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperCommand

from stancekit.cli import commands, findings, learning
from stancekit.cli.corpus import corpus
from stancekit.cli.display import say
from stancekit.cli.process import tune
from stancekit.core.errors import InputError, StancekitError
from stancekit.core.version import __version__


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of an option that is given twice, Typer would silently keep the last."""
        for option, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                name = option.opts[0]
                coders = " Join coders' sheets with stancekit label --merge." * (name == "--gold")
                raise InputError(f"{name} is given {times} times, and takes one value.{coders}")
        return super().parse_args(ctx, args)


app = Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    *(commands.inspect, commands.targets, commands.predict, commands.explain),
    *(findings.sample, findings.label, findings.estimate, findings.report),
    *(learning.train, learning.evaluate, learning.compare),
    *(commands.network, corpus, commands.serve),
):
    app.command(cls=_Command)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"stancekit {__version__}")
        raise Exit


@app.callback()
def _main(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Tell who is for and against something in any pile of posts.

    \b
    stancekit predict posts.csv -t "nuclear power" -o out.csv
    """
    tune()


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # The library's own warnings repeat what the commands print.
    warnings.simplefilter("ignore")
    try:
        app(prog_name="stancekit")
    except StancekitError as error:
        say(error)
        sys.exit(error.exit_status)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = "Free some space, then run the same command: it goes on where it stopped."
        say(f"The disk is full.\n{advice}" if full else error)
        sys.exit(1)
    except SystemExit as error:
        if error.code != 130:
            raise
        say("Stopped. The same command goes on from where it was, unless predict had no -o.")
        sys.exit(1)
