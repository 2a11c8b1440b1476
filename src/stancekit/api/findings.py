"""The public functions that find targets, and that lead from predictions to a finding."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from stancekit.core.errors import InputError
from stancekit.core.model import Model
from stancekit.io import corpus as corpora
from stancekit.io import label_sheet, sidecar, store
from stancekit.study.call import Call, PathLike, Settings
from stancekit.study.finding import estimating, sampling
from stancekit.study.finding import gold as gold_labels
from stancekit.study.finding.estimates import Estimate
from stancekit.study.finding.grouping import fields_in
from stancekit.study.finding.population import Population
from stancekit.study.targets import suggestions

if TYPE_CHECKING:
    from stancekit.study.finding.reporting import Report

Fields = str | Sequence[str] | None
Unit = Literal["post", "author"]


def _study(
    call: Call,
    predictions: Any,
    gold: Any,
    model: Model | PathLike | None,
    assume_random: bool,
    unit: Unit,
    reposts: bool,
    where: Fields,
) -> estimating.Study:
    # The reader's options are for the predictions, apart from --label-column and --sheet.
    for_gold = replace(call.reading, encoding=None, columns_must_exist=False)
    if gold is not None:
        call.reading = replace(call.reading, label_column=None, sheet=None)
    population, labels = Population(call.read(predictions, needs_text=False)), None
    if gold is not None:
        trained = sidecar.training_rows(population.corpus.paths)
        trained |= frozenset() if model is None else call.model(model, None).training_rows
        table = corpora.read(gold, for_gold, call.progress, needs_text=False)
        labels = gold_labels.read(population, table, assume_random, trained)
    return estimating.Study(population, labels, unit, reposts, fields_in(where))


def sample(
    predictions: Any,
    output: PathLike,
    n: int,
    *,
    by: Fields = None,
    unit: Unit = "post",
    uncertain: bool = False,
    more: bool = False,
    seed: int = 0,
    **settings: Unpack[Settings],
) -> sampling.Sample:
    """Draw `n` rows into a label sheet: at random, or the `uncertain` ones for training.

    Each value of `by` gets as many rows. With `more`, the rows are added to the sheet `output`.
    """
    label_sheet.check_name(path := Path(output))
    if unit not in ("post", "author") or seed < 0:
        raise InputError("--unit takes post or author, and --seed a number from 0.")
    population = Population(Call(settings).read(predictions))
    store.check_destination(path, population.corpus.paths)
    if not more:
        if path.exists() and not label_sheet.is_untouched(path):
            raise InputError(
                f"{path} exists, and may hold answers.\n"
                "Give -o another name, or add rows with --more."
            )
        return sampling.new(population, path, n, fields_in(by), unit, seed, uncertain)
    if by or uncertain or seed or unit != "post":
        raise InputError("--more draws as the sheet was drawn. Give it with -n and -o alone.")
    return sampling.extend(population, path, n)


def estimate(
    predictions: Any,
    gold: Any = None,
    *,
    by: Fields = None,
    unit: Unit = "post",
    reposts: bool = True,
    where: Fields = None,
    regress: Fields = None,
    width: float = 0.1,
    assume_random: bool = False,
    model: Model | PathLike | None = None,
    **settings: Unpack[Settings],
) -> Estimate:
    """Each label's share for each target and group. `gold` corrects them, and gives intervals.

    `model` is the trained one behind predictions that have no sidecar, such as a data frame.
    `where` counts only the rows that meet conditions such as "region=north,east" or "author!=bot".
    """
    study = _study(Call(settings), predictions, gold, model, assume_random, unit, reposts, where)
    result = estimating.estimate(study, fields_in(by), width)
    result.inputs = [
        *study.population.corpus.paths,
        *([Path(gold)] if isinstance(gold, str | Path) else []),
    ]
    if regress:
        from stancekit.study.finding import regressing

        result.coefficients = regressing.regress(study, fields_in(regress), result.notes)
    return result


def report(
    predictions: Any,
    gold: Any = None,
    *,
    output: PathLike | None = None,
    by: Fields = None,
    unit: Unit = "post",
    reposts: bool = True,
    where: Fields = None,
    authors: bool = False,
    title: str | None = None,
    assume_random: bool = False,
    model: Model | PathLike | None = None,
    **settings: Unpack[Settings],
) -> Report:
    """One page of shares, trends, groups and posts. It names nobody unless `authors` is set."""
    from stancekit.study.finding import reporting

    if output:
        reporting.check_destination(Path(output))
    study = _study(Call(settings), predictions, gold, model, assume_random, unit, reposts, where)
    result = reporting.report(study, fields_in(by), authors, title)
    if output:
        result.save(output)
    return result


def targets(
    posts: Any,
    n: int = 10,
    *,
    output: PathLike | None = None,
    sample: int = 4_000,
    seed: int = 0,
    **settings: Unpack[Settings],
) -> suggestions.Suggestions:
    """Up to `n` subjects on which a random `sample` of the posts take sides.

    `output` is a codebook to write, which `predict` takes as its target.
    """
    call = Call(settings)
    corpus = call.read(posts)
    if output:
        suggestions.check_destination(Path(output), corpus.paths)
    from stancekit.study.targets import finding

    result = finding.find(corpus, n, sample, seed, call)
    if output:
        result.save(output)
    return result
