"""The steps that need no model: from documents to sentences, each kept or dropped for a reason."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import regex

from stancekit.core.progress import Progress
from stancekit.io import cells
from stancekit.io.corpus import Corpus
from stancekit.study.corpus.names import usage_of
from stancekit.study.corpus.options import CorpusOptions
from stancekit.text import boilerplate, sentences
from stancekit.text.masking import Masker
from stancekit.text.tags import UNSPACED

_REPEATED_IN = 3
#: A summary of this many sentences may stand between a headline and its dateline.
_BEFORE_DATELINE = 2
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_NOT_LETTERS = regex.compile(r"[\W\d]+")


@dataclass
class Sentences:
    """Columns over all sentences. `documents` are rows of the input. A kept one has no reason."""

    ids: list[str] = field(default_factory=list)
    #: For each row, the document of which it is the whole or a part.
    document_ids: list[str] = field(default_factory=list)
    labels: list[str | None] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    documents: list[int] = field(default_factory=list)
    reasons: list[str | None] = field(default_factory=list)
    quoted: list[bool] = field(default_factory=list)
    #: The number that is left after each step.
    steps: dict[str, int] = field(default_factory=dict)
    masked: int = 0
    masked_names: dict[str, int] = field(default_factory=dict)

    def kept(self) -> list[int]:
        return [place for place, reason in enumerate(self.reasons) if reason is None]

    def drop(self, step: str, reasons: Iterable[tuple[int, str | None]]) -> None:
        for place, reason in reasons:
            self.reasons[place] = reason
        self.steps[step] = self.reasons.count(None)


def _key(text: str) -> int:
    """Equal for texts that differ only in case, numbers and punctuation."""
    return hash(_NOT_LETTERS.sub("", text.casefold()))


def _split(document: str) -> Iterator[tuple[str, bool, str | None]]:
    """Each sentence, whether it is quoted, and any fault that it has."""
    language, found = sentences.language_of(document), list[sentences.Sentence]()
    has_dateline, finished = False, 0
    for paragraph in sentences.paragraphs_of(document):
        is_start = not has_dateline and finished <= _BEFORE_DATELINE
        if dateline := boilerplate.dateline_of(paragraph) if is_start else "":
            has_dateline = True
            yield dateline.strip(), False, "dateline"
        own = list(sentences.sentences_of(paragraph[len(dateline) :], language))
        finished += sum(sentences.is_finished(sentence.text) for sentence in own)
        found += own
    in_prose, is_english = len(found) > 1 and finished > 0, language == "en"
    for text, is_quoted in found:
        yield text, is_quoted, boilerplate.fault_of(text, is_english, in_prose)


def _document_ids(corpus: Corpus, ids: list[str]) -> list[str]:
    columns = zip(corpus.values("document_id"), corpus.values("doc_id"), ids, strict=True)
    return [(long or "").strip() or (short or "").strip() or id for long, short, id in columns]


def _read(corpus: Corpus, progress: Progress) -> Sentences:
    found, seen = Sentences(), set[tuple[int, str | None]]()
    for block in corpus.blocks():
        found.ids += cells.values_of(block.ids)
        found.labels += block.labels()
        for row, document in enumerate(cells.values_of(block.texts), block.start):
            progress("Splitting", row, len(corpus))
            key = hash(" ".join(document.split())), found.labels[row]
            whole = "no label" if not key[1] else "copy of a document" if key in seen else None
            seen.add(key)
            for text, is_quoted, fault in _split(document):
                found.texts.append(text)
                found.documents.append(row)
                found.quoted.append(is_quoted)
                found.reasons.append(whole or fault)
    found.document_ids = _document_ids(corpus, found.ids)
    found.steps["split into sentences"] = len(found.texts)
    return found


def _repeated(found: Sentences) -> Iterator[tuple[int, str]]:
    keys = {place: _key(found.texts[place]) for place in found.kept()}
    held = {(key, found.document_ids[found.documents[place]]) for place, key in keys.items()}
    holders = Counter(key for key, _ in held)
    return ((p, "repeated across documents") for p, k in keys.items() if holders[k] >= _REPEATED_IN)


def _wrong_length(text: str, options: CorpusOptions) -> str | None:
    words = len(text.split()) + (0 if text.isascii() else len(_UNSPACED.findall(text)) // 2)
    if words < options.min_words:
        return "too short"
    return "too long" if words > options.max_words else None


def _mask(found: Sentences, corpus: Corpus, options: CorpusOptions, progress: Progress) -> None:
    authors = {name for b in corpus.blocks() for name in cells.values_of(b.trimmed("author"))}
    labels = sorted(filter(None, set(found.labels)))
    masker = Masker(usage_of(found.texts), labels, sorted(filter(None, authors)), options.mask)
    for done, place in enumerate(kept := found.kept()):
        if not done % 1_000:
            progress("Masking", done, len(kept))
        text = masker(found.texts[place])
        found.masked += text != found.texts[place]
        found.texts[place] = text
    found.masked_names = dict(masker.counts.most_common())


def _duplicates(found: Sentences) -> Iterator[tuple[int, str]]:
    first: dict[int, int] = {}
    copies: defaultdict[int, list[int]] = defaultdict(list)
    for place in found.kept():
        if (original := first.setdefault(_key(found.texts[place]), place)) != place:
            copies[original].append(place)
    for original, others in copies.items():
        if len({found.labels[found.documents[p]] for p in (original, *others)}) > 1:
            yield from ((place, "found under two labels") for place in (original, *others))
        else:
            yield from ((place, "duplicate") for place in others)


def cleaned(corpus: Corpus, options: CorpusOptions, progress: Progress) -> Sentences:
    found = _read(corpus, progress)
    found.drop("boilerplate dropped", _repeated(found))
    lengths = ((place, _wrong_length(found.texts[place], options)) for place in found.kept())
    found.drop(f"{options.min_words} to {options.max_words} words kept", lengths)
    if not options.keep_names:
        _mask(found, corpus, options, progress)
    # After masking, since two sentences may then differ in nothing.
    found.drop("duplicates dropped", _duplicates(found))
    quoted = [place for place in found.kept() if found.quoted[place]]
    if not options.keep_quotations:
        found.drop("quotations dropped", ((place, "quotation") for place in quoted))
    for place in quoted if options.keep_quotations else ():
        found.texts[place] = sentences.without_loose_quotes(found.texts[place])
    return found
