"""How the figures were made, in words that can go into a paper."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from stancekit.core.errors import counted, listing
from stancekit.core.version import __version__
from stancekit.io.store import without_folder
from stancekit.methods.base import MULTILINGUAL_ROUTE
from stancekit.methods.routing import OTHERS
from stancekit.study.finding import coding
from stancekit.study.finding.estimating import Study

_TARGETS_NAMED = 6


def _model(facts: Mapping[str, Any], has_routed: bool = False) -> str:
    name = f"the method {facts.get('method', 'of a custom model')}"
    if members := facts.get("members"):
        own_models = dict.fromkeys(_model(member, has_routed) for member in members)
        return f"an ensemble of {' and '.join(own_models)}"
    named = [
        without_folder(own["name"])
        + (f" (revision {own['revision']})" if own.get("revision") else "")
        + (" for posts that are not in English" if key == OTHERS else "")
        for key in ("backbone", "llm", *[OTHERS] * has_routed)
        if (own := facts.get(key))
    ]
    return name + (f" on {' and '.join(named)}" if named else "")


def _has_routed(sidecar: Mapping[str, Any]) -> bool:
    return any(MULTILINGUAL_ROUTE in name for name in sidecar["counts"]["decided_by"])


def _predicting(study: Study) -> Iterator[str]:
    population, answers = study.population, study.population.answers
    size, targets = int(population.is_member.sum()), len(population.targets.names)
    rows = counted(size, "post") if targets == 1 else f"{size:,} pairs of a post and a target"
    used = [(facts, model) for facts in population.sidecars for model in facts["models"]]
    ways = dict.fromkeys(
        f"stancekit {facts['stancekit']}, using {_model(model, _has_routed(facts))}"
        for facts, model in used
    )
    way = "; and ".join(ways) or "a model whose details were not kept with the predictions"
    yield f"We classified {rows} as {listing(population.labels, 30)} with {way}."
    if targets <= _TARGETS_NAMED and all(names := population.targets.names):
        quoted = ", ".join(f"“{name}”" for name in names)
        yield f"The {'target was' if targets == 1 else 'targets were'} {quoted}."
    for _, model in used:
        if "student" in model:
            yield f"Most rows were labelled by a student of that model, {_model(model['student'])}."
    # A condition's values could name people.
    fields = listing(own.partition("=")[0].strip("! ") for own in study.where)
    kinds = {
        "had no content and were left out": ~population.is_member,
        "could not be classified": answers.failed,
        "were screened out as off-topic": population.is_off_topic,
        "were reposts and were left out": study.is_wanted & ~study.is_counted,
        f"were left out by a condition on {fields}": ~study.is_wanted,
    }
    yield from (f"{int(own.sum()):,} {fate}." for fate, own in kinds.items() if own.any())
    if study.unit == "author":
        yield "Each author weighs one, shared among their posts."


def _correcting(study: Study) -> Iterator[str]:
    if not (labels := study.labels):
        yield "Shares are counts of the model's labels, and are not corrected for its errors."
        return
    sheet, size = labels.sheet, counted(len(labels.gold), "row")
    if not sheet or sheet.role != "random":
        yield f"Gold labels for {size} were assumed to be a simple random sample."
    else:
        by = [*sheet.design["by"], *["authors' activity"] * (sheet.design["unit"] == "author")]
        kind = f"a random sample, stratified by {listing(by)}," if by else "a simple random sample"
        hidden = ", with the model's answers hidden" * ("hidden" not in sheet.design)
        yield f"Gold labels were given to {kind} of {size}{hidden}."
        if labels.waiting:
            yield f"Another {labels.waiting:,} were drawn, and got no label."
    if sheet and (found := coding.agreement(sheet)).alpha is not None:
        doubled = Counter(len(coding.coders_answers(sheet, row)) > 1 for row in sheet.rows)[True]
        yield (
            f"Of {len(found.coders)} coders, two or more labelled {counted(doubled, 'row')} "
            f"(Krippendorff's alpha {found.alpha:.2f})."
        )
    yield (
        f"Shares were corrected, in stancekit {__version__}, by prediction-powered inference with "
        "power tuning (Angelopoulos, Duchi and Zrnic 2023), sampling weights and the "
        "finite-population correction. Intervals are 95% Wilson intervals on the effective sample "
        "size. They describe these posts, and take the gold labels to be right."
    )


def methods_paragraph(study: Study) -> str:
    return " ".join([*_predicting(study), *_correcting(study)])
