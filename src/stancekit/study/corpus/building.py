"""Take documents through every step, and write the corpus."""

from collections import Counter
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, counted, listing
from stancekit.core.labels import ordered
from stancekit.io import label_sheet, store
from stancekit.io.corpus import Corpus
from stancekit.io.findings import notes_on
from stancekit.llm.client import Llm
from stancekit.stats import splitting
from stancekit.study.call import Call
from stancekit.study.corpus import folder as folders
from stancekit.study.corpus.card import BuiltCorpus
from stancekit.study.corpus.cleaning import Sentences, cleaned
from stancekit.study.corpus.options import Asker, CorpusOptions
from stancekit.study.corpus.topics import topics_of
from stancekit.study.rows import field_values


def _require_sentences(found: Sentences, corpus: Corpus) -> None:
    if None not in found.reasons:
        reasons = listing(f"{reason} ({n:,})" for reason, n in Counter(found.reasons).most_common())
        raise InputError(
            f"No sentence of {corpus.name} is left. They were dropped as: {reasons or 'empty'}.\n"
            "Check its text column, or loosen that step."
        )


def _joined(groups: Array, documents: Array) -> Array:
    """Groups that share a document become one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(groups)
    links = coo_array((np.ones(size), (groups, size + documents)), shape=(2 * size, 2 * size))
    return splitting.codes(connected_components(links, directed=False)[1][groups].tolist())


def _parts(found: Sentences, corpus: Corpus, options: CorpusOptions) -> Array:
    """Each sentence's split. Neither the filter nor the topic can move a document to another."""
    kept, by = found.kept(), options.split_by
    rows, shares = np.array(found.documents)[kept], np.divide(options.shares, sum(options.shares))
    documents = splitting.codes(found.document_ids)
    values = documents if by == "document" else field_values(corpus, by)
    parts = np.full(len(found.texts), -1)
    if by in ("time", "date"):
        earliest = np.full(len(values), np.nan)
        np.fmin.at(earliest, documents, values)
        values = earliest[documents]
        if missing := len(set(rows[np.isnan(values[rows])].tolist())):
            raise InputError(
                f"{corpus.name} has {counted(missing, 'document')} with no readable time.\n"
                "Mend them, or split another way."
            )
        parts[kept] = splitting.by_time(values[rows], shares.tolist())
    else:
        groups = splitting.codes((row,) if v in (None, "") else v for row, v in enumerate(values))
        groups = groups if by == "document" else _joined(groups, documents)
        strata = splitting.codes(found.labels)
        parts[kept] = splitting.stratified(
            groups[rows], strata[rows], shares.tolist(), options.seed
        )
    if len(set(parts[kept].tolist())) < len(shares):
        raise InputError(
            f"{corpus.name} has too few distinct values of {by} to make three splits.\n"
            "Split another way, or add documents."
        )
    return parts


def _filter(
    found: Sentences,
    output: Path,
    sheet: Path,
    ask: Asker | None,
    options: CorpusOptions,
    call: Call,
) -> dict[str, Any]:
    # It loads torch, which the other steps are spared.
    from stancekit.study.corpus.filtering import Filter, Teaching, open_sheet

    llm = Llm(call.runtime, "") if call.runtime.llm else None
    teaching, kept = Teaching(sheet, open_sheet(sheet), ask, llm), found.kept()
    with closing(store.Shelf(output / folders.CACHE)) as cache:
        texts, backbone = [found.texts[place] for place in kept], call.options.get("backbone")
        sieve = Filter(texts, backbone, cache, call.runtime, call.progress)
        sieve.teach(teaching, options)
        found.drop("factual sentences dropped", zip(kept, sieve.reasons(teaching), strict=True))
    sieve.model.save(output / folders.FILTER)
    if options.rounds and not (ask or llm) and (waiting := len(teaching.waiting)):
        teaching.notes.append(
            f"{sheet} has {counted(waiting, 'sentence')} to label, up to round {teaching.rounds} "
            f"of {options.rounds}. Fill in its label column, and run the same command again."
        )
    answered = teaching.answered()
    sources = (r.get("labelled_by") or "you" for r in teaching.sheet.rows if r["key"] in answered)
    return {
        "answers": dict(Counter(sources)),
        "notes": teaching.notes,
        "failed": teaching.failed,
        "filter": sieve.model.describe(),
    }


def _check(options: CorpusOptions, call: Call, ask: Asker | None) -> None:
    if call.runtime.llm and (ask or not options.rounds):
        raise InputError(
            "--llm answers the filter's rounds in your place.\nGive it with --rounds, and no --ask."
        )
    if call.method or set(call.options) - {"backbone"}:
        raise InputError("corpus takes no method and no options of one.")


def build(
    corpus: Corpus,
    output: Path,
    options: CorpusOptions,
    sheet: Path | None,
    ask: Asker | None,
    call: Call,
) -> BuiltCorpus:
    _check(options, call, ask)
    corpus.require("label")
    folders.check_destination(output, corpus.paths)
    if sheet:
        label_sheet.check_name(sheet)
        if sheet.resolve().parent != output.resolve():
            store.check_destination(sheet, corpus.paths)
    with store.Workspace(output) as workspace:
        found = cleaned(corpus, options, call.progress)
        _require_sentences(found, corpus)
        parts, documents = _parts(found, corpus, options), np.array(found.documents)
        topics = topics_of(found, options.topics, options.seed) if options.topics else []
        if options.topic:
            wanted = {row for t in topics if t.number == options.topic for row in t.documents}
            others = (place for place in found.kept() if found.documents[place] not in wanted)
            found.drop(f"topic {options.topic} kept", ((p, "another topic") for p in others))
            _require_sentences(found, corpus)
        folders.claim(output)
        taught = (
            {}
            if options.keep_factual
            else _filter(found, output, sheet or output / folders.SHEET, ask, options, call)
        )
        parts[[reason is not None for reason in found.reasons]] = -1
        labels, label_of = ordered(filter(None, found.labels)), np.array(found.labels, object)
        counts = Counter(zip(parts.tolist(), label_of[documents].tolist(), strict=True))
        splits = {
            name: {label: counts[number, label] for label in labels}
            for number, name in enumerate(folders.SPLITS)
        }
        sizes = np.bincount(documents[parts >= 0], minlength=len(corpus))
        built = BuiltCorpus(
            len(corpus),
            found.steps,
            dict(Counter(filter(None, found.reasons)).most_common()),
            found.masked,
            found.masked_names,
            splits,
            [
                {"topic": t.number, "documents": len(t.documents), "words": t.words}
                | {"sentences": int(sizes[t.documents].sum())}
                for t in topics
            ],
            taught.get("answers", {}),
            asdict(options) | {"filter": taught.get("filter"), "sources": corpus.describe()},
            notes_on(corpus) + _gaps(splits) + taught.get("notes", []),
            taught.get("failed", 0) + corpus.unreadable_count,
        )
        folders.write(output, found, parts, built, workspace.folder)
    return built


def _gaps(splits: dict[str, dict[str, int]]) -> list[str]:
    lacking = {name: [label for label, n in own.items() if not n] for name, own in splits.items()}
    return [
        f"{name}.csv has no sentence with the label {listing(labels)}."
        for name, labels in lacking.items()
        if labels
    ]
