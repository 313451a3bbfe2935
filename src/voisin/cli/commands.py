"""The commands and their options. The work is imported only when it is to be done, so help is instant."""

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_Command = Callable[..., None]

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)


class _QuietGroup(click.Group):
    """Ends on Ctrl-C or a closed pipe as other tools do: without a word, and with the signal's status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it on exit
            sys.exit(141)


@click.group("voisin", cls=_QuietGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="voisin", prog_name="voisin")
def main() -> None:
    """Predict a column of a table from its nearest rows."""


def _count_or_auto(value: str) -> int | str:
    if value != "auto" and not (value.isdecimal() and int(value)):
        raise ValueError(f"{value!r} is neither 'auto' nor a whole number from 1.")
    return value if value == "auto" else int(value)


def _one_of(name: str, choices: str, explanation: str) -> Callable[[_Command], _Command]:
    """An option whose first choice is the default."""
    options = choices.split()
    return click.option(name, type=click.Choice(options), default=options[0], help=explanation)


@main.command()
@click.argument("train", type=_INPUT)
@click.argument("new", type=_INPUT)
@click.option("-t", "--target", required=True, metavar="COLUMN", help="The column of TRAIN to predict.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    callback=lambda context, option, path: None if path == Path("-") else path,
    help="A CSV file to write.",
)
@_one_of("--task", "auto classification regression", "Predict labels, or numbers.")
@click.option("-k", "--k", type=_count_or_auto, default="auto", metavar="[auto|N]", help="How many rows vote.")
@_one_of("--weights", "auto uniform inverse inverse_square inverse_one_plus exponential gaussian", "A vote's weight.")
@_one_of("--metric", "auto euclidean manhattan chebyshev cosine", "The distance between rows.")
@_one_of("--scale", "auto none standard minmax robust rank", "How columns are made comparable.")
@_one_of("--feature-weights", "auto equal", "Learn how much each column counts, or count all alike.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out. Repeatable.")
@click.option("--categories", multiple=True, metavar="COLUMN", help="Read a column as categories. Repeatable.")
@click.option("--match-case", is_flag=True, help="Tell categories and labels apart by letter case.")
@_one_of("--decimal", "auto point comma", "The decimal mark, if 1,200 or 1.200 leaves a doubt.")
@_one_of("--dates", "auto day-first month-first", "The order in dates, if 01/02/2024 leaves a doubt.")
@click.option("--encoding", default="utf-8", metavar="NAME", help="The inputs' encoding, if not UTF-8.")
@click.option("--name", default="prediction", metavar="COLUMN", help="What to call the added column.")
def predict(**options: Any) -> None:
    """Learn a column from TRAIN, and predict it for each row of NEW.

    Both are CSV files with a header. NEW's rows come back in order with a column "prediction" added: CSV
    on a pipe, a table on a terminal. Whatever is "auto", the default, is learnt from TRAIN and stated on
    standard error.

    \b
    Examples:
      voisin predict sold.csv listed.csv --target price -o priced.csv
      voisin predict train.csv new.csv -t species -k 3 --weights uniform
    """
    from voisin.cli.predict import Request, run

    run(Request(**options))
