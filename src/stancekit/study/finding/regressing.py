"""Logistic regressions of each label on the user's columns."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, counted, listing
from stancekit.io.numbers import numbers_in
from stancekit.stats import regression
from stancekit.study.finding import grouping
from stancekit.study.finding.estimates import Coefficient
from stancekit.study.finding.estimating import Study
from stancekit.study.finding.population import Groups, Population

MOST_TERMS, MOST_TARGETS = 50, 100
#: Gold rows with the label, and without it, that each term needs.
_LEAST_FOR_A_TERM = 5
_YEAR = 365.25 * 86_400


def _field(population: Population, field: str) -> tuple[str, Array | Groups]:
    """Numbers stay numbers, time counts in years, and all else makes categories."""
    if grouping.is_period(population, field) and field.lower() not in grouping.PERIODS:
        seconds = grouping.times_of(population)
        return f"{field} (years)", (seconds - np.nanmin(seconds)) / _YEAR
    is_column = population.corpus.filled_parts[0].columns.named(field)
    numbers = numbers_in(population.corpus, field) if is_column else None
    return field, grouping.by_field(population, field) if numbers is None else numbers


def _is_known(values: Array | Groups) -> Array:
    if isinstance(values, Groups):
        return np.asarray((np.array(values.names) != grouping.NONE)[values.codes])
    return np.asarray(np.isfinite(values))


def _terms(fields: dict[str, Array | Groups], rows: Array) -> dict[str, Array]:
    """A category is compared with the commonest of its field."""
    terms: dict[str, Array] = {"intercept": np.ones(len(rows))}
    for name, values in fields.items():
        if not isinstance(values, Groups):
            terms[name] = values[rows]
            continue
        sizes = np.bincount(codes := values.codes[rows])
        if len(terms) + np.count_nonzero(sizes) - 1 > MOST_TERMS:
            raise InputError(
                f"--regress {name} makes more than the limit of {MOST_TERMS} terms.\n"
                "Give a column with fewer values, or one of numbers."
            )
        base = values.names[sizes.argmax()]
        for code in np.setdiff1d(np.flatnonzero(sizes), sizes.argmax()):
            terms[f"{name}: {values.names[code]}, beside {base}"] = codes == code
    return terms


def _rare_terms(study: Study, kept: Array, terms: dict[str, Array]) -> list[str]:
    if not study.labels:
        return []
    rows = study.labels.gold.within(kept).rows
    return [name for name, own in terms.items() if np.count_nonzero(own[rows]) < _LEAST_FOR_A_TERM]


def _fits(study: Study, kept: Array, terms: Array) -> Iterator[tuple[str, regression.Fit | None]]:
    population, rows = study.population, np.flatnonzero(kept)
    weights = study.weights(rows, population.targets.codes)
    authors = population.authors.codes[rows] if population.corpus.has("author") else rows
    clusters = np.unique(authors, return_inverse=True)[1]
    for place, label in enumerate(study.names):
        fit = None
        with suppress(np.linalg.LinAlgError):
            if not study.labels:
                fit = regression.uncorrected(
                    terms, weights, population.answers.chosen[rows] == place
                )
            elif clusters.any():
                gold = study.labels.gold.within(kept)
                gold = replace(gold, truth=gold.truth[:, place])
                rarer = min(gold.truth.sum(), len(gold) - gold.truth.sum())
                if rarer >= _LEAST_FOR_A_TERM * terms.shape[1]:
                    scores = study.scores[rows, place]
                    fit = regression.corrected(terms, weights, scores, gold, clusters)
        yield label, fit


def _coefficients(
    target: str, label: str, scales: dict[str, float], fit: regression.Fit
) -> Iterator[Coefficient]:
    for place, (term, scale) in enumerate(scales.items()):
        value, error, low, high = float(fit.coefficients[place] / scale), None, None, None
        if fit.errors is not None and fit.reach is not None:
            error, reach = float(fit.errors[place] / scale), float(fit.reach[place] / scale)
            low, high = value - reach, value + reach
        yield Coefficient(target or None, label, term, value, error, low, high, error is not None)


def regress(study: Study, names: Sequence[str], notes: list[str]) -> list[Coefficient]:
    population, found, unfitted = study.population, list[Coefficient](), []
    if len(population.targets.names) > MOST_TARGETS:
        raise InputError(f"--regress takes up to {MOST_TARGETS} targets, and these rows have more.")
    fields = dict(_field(population, name) for name in names)
    usable = study.is_counted & (
        study.labels.covers if study.labels else population.answers.chosen >= 0
    )
    is_whole = np.logical_and.reduce(list(map(_is_known, fields.values())))
    if lacking := int((usable & ~is_whole).sum()):
        notes.append(f"The regression leaves out {counted(lacking, 'row')} with a missing value.")
    for code, target in enumerate(population.targets.names):
        if not (kept := usable & is_whole & (population.targets.codes == code)).any():
            continue
        terms = _terms(fields, np.flatnonzero(kept))
        matrix = np.stack(list(terms.values()), 1).astype(float)
        matrix /= (scales := np.abs(matrix).max(0).clip(1e-300))
        if np.linalg.matrix_rank(matrix.T @ matrix) < len(terms):
            notes.append(f"No regression for {target or 'these posts'}: a term repeats others.")
            continue
        if rare := _rare_terms(study, kept, terms):
            notes.append(
                f"No regression for {target or 'these posts'}: under {_LEAST_FOR_A_TERM} gold rows "
                f"have the term {listing(rare)}. Label more, or leave those rows out with --where."
            )
            continue
        for label, fit in _fits(study, kept, matrix):
            if not fit:
                unfitted.append(f"{label} ({target})" if target else label)
                continue
            found += _coefficients(target, label, dict(zip(terms, scales, strict=True)), fit)
    if unfitted:
        notes.append(f"Too few labels or authors for a regression of {listing(unfitted)}.")
    if study.labels and found:
        by_author = population.corpus.has("author")
        notes.append(
            "Errors are clustered by author."
            if by_author
            else "With no authors, errors are by post."
        )
    return found
