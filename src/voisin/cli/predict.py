"""`voisin predict`: check both files, say what was made of them, learn, predict and write."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voisin._core.arrays import Array, Ints
from voisin._jit import on_compile
from voisin.cli import output
from voisin.cli.console import BadInput, counted, listed, progress, quoted, say
from voisin.cli.meaning import Interpreter
from voisin.cli.notation import DATES, NUMBERS
from voisin.cli.sheet import Sheet
from voisin.models.examples import Examples, are_class_numbers
from voisin.models.panel import UnmeasurableRowError
from voisin.models.predictor import Predictor
from voisin.models.settings import Settings
from voisin.table import Encoder, Kind, Table, surveyed

# The progress bar moves this many times, unless that would make batches too small to search efficiently.
_PROGRESS_STEPS = 50
_SMALLEST_BATCH = 2048

_LEADING_COLUMNS = 5


@dataclass(frozen=True)
class Request:
    """The command's arguments; its help describes them."""

    train: Path
    new: Path
    target: str
    output: Path | None
    task: str
    k: int | str
    weights: str
    metric: str
    scale: str
    feature_weights: str
    ignore: tuple[str, ...]
    categories: tuple[str, ...]
    match_case: bool
    decimal: str
    dates: str
    encoding: str
    name: str

    def settings(self) -> Settings:
        scale = None if self.scale == "none" else self.scale
        return Settings(self.k, self.weights, self.metric, scale, "auto" if self.feature_weights == "auto" else None)

    def open(self, path: Path, expected: list[str], precedent: Interpreter | None = None) -> Interpreter:
        stated = {notation: way for notation, way in [(NUMBERS, self.decimal), (DATES, self.dates)] if way != "auto"}
        return Interpreter(Sheet(path, self.encoding, expected), stated, self.match_case, precedent)


class _Target(NamedTuple):
    """Which training rows have a target, its values in those, and the labels if it is a class."""

    known: Array
    values: Array
    labels: list[str] | None = None


class _Job(NamedTuple):
    train: Sheet
    examples: Examples
    target: _Target
    encoder: Encoder
    new: Sheet
    queries: Table
    notes: list[str]


def run(request: Request) -> None:
    if request.output is not None:
        output.check_destination(request.output, [request.train, request.new])
    with progress("Reading"):
        job = _prepare(request)
    for note in job.notes:
        say(note)

    with on_compile(cache(lambda: say("Compiling the search for this machine; later runs will skip this."))):
        answers = _learn_and_predict(job, request.settings())

    given = zip(job.new.header, job.new.columns, strict=True)
    fields = [output.Field(name, distinct.to_pylist(), codes) for name, (distinct, codes) in given]
    if job.target.labels is None:
        added = output.numbers(request.name, answers, request.output)
    else:
        added = output.Field(request.name, job.target.labels, answers)
    output.write([*fields, added], request.output)
    if request.output is not None:
        say(f"Wrote {counted(len(answers), 'row')} to {request.output}.")


def _prepare(request: Request) -> _Job:
    """Everything that bad input can stop, so that its message comes at once and alone."""
    train = request.open(request.train, [request.target])
    sheet = train.sheet
    position = sheet.find(request.target)
    target = _read_target(train, position, request.task)
    table = _read_features(train, position, request)
    if not target.known.all():
        table = table.rows(target.known)
        lacking = f"{counted(len(sheet) - len(table), 'row')} with no {quoted(sheet.names[position])}"
        sheet.notes.append(f"Leaving out {lacking}, the first on line {sheet.line(int(target.known.argmin()))}.")
    if isinstance(request.k, int) and request.k > len(table):
        raise BadInput(f"-k {request.k} is more than the {counted(len(table), 'row')} to learn from.")
    settings = request.settings()
    examples = settings.prepare(Examples.of(table, target.values, len(target.labels) if target.labels else None))
    encoder = settings.encoder(examples.table)
    used = table.columns(encoder.layout.used)
    assert used.names is not None

    new = request.open(request.new, list(used.names), precedent=train)
    if request.name in new.sheet:
        raise BadInput(f"{request.new} already has a column {quoted(request.name)}; choose another with --name.")
    positions = [new.sheet.find(name) for name in used.names]
    if len(set(positions)) < len(positions):
        alike = [name for name, j in zip(used.names, positions, strict=True) if positions.count(j) > 1]
        raise BadInput(f"{request.new} needs a column for each of {listed(alike)}.")
    otherwise = f", since {request.train} has only those in this column"
    columns = [new.read_as(j, kind, otherwise) for j, kind in zip(positions, used.kinds, strict=True)]
    queries = Table.of(columns, used.names)

    notes = [*sheet.notes, *new.sheet.notes, *_describe(used, encoder), *_describe_empty(new.sheet, queries)]
    return _Job(sheet, examples, target, encoder, new.sheet, queries, notes)


def _read_target(train: Interpreter, position: int, task: str) -> _Target:
    sheet, name = train.sheet, quoted(train.sheet.names[position])
    otherwise = ", or pass --task classification"
    numbers = None
    if task == "regression":
        numbers = train.read_as(position, Kind.NUMBER, otherwise).values
    elif task == "auto":
        column = train.infer(position, otherwise)
        if column.kind is Kind.NUMBER:
            numbers = column.values
    known = np.ones(len(sheet), bool) if numbers is None else ~np.isnan(numbers)

    if numbers is not None and (task == "regression" or not are_class_numbers(numbers[known])):
        target = _Target(known, numbers[known].astype(np.float64))
        sheet.notes.append(f"Regression: {name} is a quantity (--task overrides this).")
    else:
        labels, codes = train.labels(position)
        known &= codes >= 0
        target = _Target(known, codes[known].astype(np.int64), labels)
        count = len(np.unique(codes[known]))
        sheet.notes.append(f"Classification: {name} has {counted(count, 'label')} (--task overrides this).")
    if not known.any():
        raise BadInput(f"{sheet.path} has no row with a value in column {name} to learn from.")
    return target


def _read_features(train: Interpreter, target: int, request: Request) -> Table:
    sheet = train.sheet
    skipped = {target, *map(sheet.find, request.ignore)}
    categorical = set(map(sheet.find, request.categories))
    if unnamed := [j + 1 for j, name in enumerate(sheet.names) if not name]:
        sheet.notes.append(f"Leaving out what has no name: column {', '.join(map(str, unnamed))}.")
    names = [name for j, name in enumerate(sheet.names) if name and j not in skipped]
    if not names:
        raise BadInput(f"{sheet.path} has no column to learn from besides {quoted(request.target)}.")
    otherwise = ", or name the column in --categories or --ignore"
    positions = list(map(sheet.find, names))
    columns = [train.categories(j) if j in categorical else train.infer(j, otherwise) for j in positions]
    return surveyed(Table.of(columns, names), {at for at, j in enumerate(positions) if j in categorical})


def _describe(used: Table, encoder: Encoder) -> list[str]:
    parts = []
    for kind, plural in [(Kind.NUMBER, "numbers"), (Kind.DATE, "dates"), (Kind.CATEGORY, "categories")]:
        if names := [str(used.name(j)) for j, found in enumerate(used.kinds) if found is kind]:
            parts.append(f"{plural} in {listed(names)}")
    notes = [f"Learning from {counted(len(used), 'row')}: {'; '.join(parts)}."]
    for reason in dict.fromkeys(encoder.ignored.values()):
        names = [str(name) for name, found in encoder.ignored.items() if found == reason]
        notes.append(f"Leaving out {listed(names)}: {reason}.")
    return notes


def _describe_empty(sheet: Sheet, queries: Table) -> list[str]:
    """Such a row still gets a prediction, but nothing in it had a say."""
    empty = np.arange(len(queries))
    for j in range(len(queries.kinds)):
        values, levels = queries.values[empty, j], queries.levels.get(j)
        if levels is None:
            empty = empty[np.isnan(values)]
        else:
            empty = empty[values == levels.index(None)] if None in levels else empty[:0]
    if not len(empty):
        return []
    first = f"the first on line {sheet.line(int(empty[0]))}"
    return [f"{sheet.path} has {counted(len(empty), 'row')} with no value to predict from, {first}."]


def _describe_model(model: Predictor, queries: Table) -> Iterator[str]:
    k, weights = model.choice[:2]
    yield f"Using k={k}, {weights} weights, {model.space.metric} distance, scale {model.encoder.scale or 'none'}."
    if model.space.embedding:
        shares = model.importances()
        leading = np.argsort(-shares)[:_LEADING_COLUMNS].tolist()
        yield f"What counts most: {', '.join(f'{quoted(str(queries.name(j)))} {shares[j]:.0%}' for j in leading)}."
    for column, finding in model.familiar.surprises(queries):
        yield f"Column {quoted(str(column))} holds {finding}"


def _learn_and_predict(job: _Job, settings: Settings) -> Array:
    with progress("Learning"), _naming_lines(job.train, np.flatnonzero(job.target.known)):
        model = Predictor.fit(job.examples, settings, job.encoder)
    # A model that scales wide data after all can do without its constant columns.
    queries = job.queries.columns(np.searchsorted(job.encoder.layout.used, model.encoder.layout.used).tolist())
    for note in _describe_model(model, queries):
        say(note)

    total = len(queries)
    step = max(_SMALLEST_BATCH, total // _PROGRESS_STEPS)
    batches = []
    with progress("Predicting", total) as advance:
        for start in range(0, max(total, 1), step):
            with _naming_lines(job.new, np.arange(start, start + step)):
                batches.append(model.predict(queries.rows(slice(start, start + step))))
            advance(len(batches[-1]))
    return np.concatenate(batches)


@contextmanager
def _naming_lines(sheet: Sheet, rows: Ints) -> Iterator[None]:
    """Restate a model's refusal of one of these rows of the sheet in terms of the file."""
    try:
        yield
    except UnmeasurableRowError as error:
        position, fault = error.args
        raise BadInput(f"{sheet.path}, line {sheet.line(int(rows[position]))}: once scaled, the row {fault}.") from None
