"""Find the prediction for each gold row."""

import re
from collections import Counter

from stancekit.core.errors import InputError, listing
from stancekit.core.post import Example
from stancekit.io.pseudonyms import without_mentions
from stancekit.study.labelled import Labelled
from stancekit.study.predicted import Predictions


def _texts_agree(gold: Example, predicted: Example) -> bool:
    texts = gold.post.text, predicted.post.text
    if texts[0] == texts[1] or not all(texts):
        return True
    return without_mentions(texts[0]).split() == without_mentions(texts[1]).split()


def _target(example: Example) -> str:
    return example.target_name.casefold()


def _both_have(role: str, gold: Labelled, predictions: Predictions) -> bool:
    return gold.corpus.has(role) and predictions.corpus.has(role)


def _by_id(gold: Labelled, predictions: Predictions) -> list[int] | str:
    # Row numbers stand in for missing ids, and only texts can show that they match.
    if not (_both_have("id", gold, predictions) or _both_have("text", gold, predictions)):
        return "they do not both have ids"
    predicted = predictions.examples
    # The reader gives Reddit's ids a prefix, which gold from the same table lacks.
    prefixed = any(example.post.id.startswith(("t1_", "t3_")) for example in gold.examples)
    with_target = any(e.target for e in gold.examples) and any(e.target for e in predicted)

    def key(example: Example) -> tuple[str, str]:
        id = example.post.id.strip()
        return id if prefixed else re.sub("^t[13]_", "", id), _target(
            example
        ) if with_target else ""

    place_of = {key(example): place for place, example in enumerate(predicted)}
    gold_count, count = Counter(map(key, gold.examples)), Counter(map(key, predicted))
    for example in gold.examples:
        name = f'the id "{listing([example.post.id])}"'
        name += f' with the target "{listing([example.target_name])}"' if with_target else ""
        if gold_count[key(example)] > 1 or count[key(example)] > 1:
            return f"{name} occurs more than once"
        if key(example) not in place_of:
            return f"there is no prediction for {name}"
        if not _texts_agree(example, predicted[place_of[key(example)]]):
            return f"the texts differ for {name}"
    return [place_of[key(example)] for example in gold.examples]


def _by_position(gold: Labelled, predictions: Predictions) -> list[int] | str:
    predicted = predictions.examples
    if len(gold.everything) != len(predicted):
        return f"they have {len(gold.everything):,} and {len(predicted):,} rows"
    if not _both_have("text", gold, predictions):
        return "they do not both have texts to check"
    for number, (ours, theirs) in enumerate(zip(gold.everything, predicted, strict=True), 1):
        if ours.target and theirs.target and _target(ours) != _target(theirs):
            return f"the targets differ in row {number:,}"
        if not _texts_agree(ours, theirs):
            return f"the texts differ in row {number:,}"
    return [example.post.row for example in gold.examples]


def match(gold: Labelled, predictions: Predictions) -> list[int]:
    """The row of the predictions for each gold example."""
    can_check = gold.corpus.has("id") or gold.corpus.has("text")
    if not can_check:
        gold.corpus.require("id")
    if not isinstance(by_id := _by_id(gold, predictions), str):
        return by_id
    if not isinstance(by_position := _by_position(gold, predictions), str):
        return by_position
    raise InputError(
        f"{gold.corpus.name} cannot be matched with {predictions.corpus.name}. By id: {by_id}. "
        f"By position: {by_position}.\nRun predict on the gold file, or leave out --predictions."
    )
