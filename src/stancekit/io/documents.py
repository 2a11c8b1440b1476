"""Read labelled documents: the rows of a table, or text files in folders named by label."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stancekit.core.errors import InputError, listing
from stancekit.core.progress import Progress
from stancekit.io import corpus as corpora
from stancekit.io import limits
from stancekit.io.corpus import Corpus
from stancekit.io.formats import streams
from stancekit.io.options import ReadOptions
from stancekit.io.source import Record, Source, pieces_of

_SUFFIXES = (".txt", ".text", ".md")
_MARKDOWN = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"\r\n?", "\n"),
        (r"\A---\n(?:.*\n){0,50}?---$", ""),  # Front matter.
        (r"^(```|~~~).*\n(?:.*\n)*?\1.*$|<!--(?s:.{0,2000}?)-->", ""),
        (r"^ {0,3}(?:[-=*_] *){3,}$|^ {0,3}\[[^\]\n]+\]: \S.*$", ""),  # Rules and link targets.
        (r"^#{1,6} +(.*?)(?: #+)?$", r"\n\1\n"),
        (r"^(?: {0,3}>)+ ?(.+(?:\n>.*)*)", r"“\1”"),  # A block quote is a quotation.
        (r"^> ?$\n> ?", "\n“"),
        (r"^(?:> ?)+", ""),
        (r"^( *)\+ ", r"\1- "),
        (r"!\[[^\[\]\n]*\]\([^()\n]*\)|\[\^\w+\]", ""),  # Images and footnote marks.
        (r"\[([^\[\]]+)\](?:\((?:[^()\n]|\([^()\n]*\))*\)|\[[^\[\]\n]*\])", r"\1"),
        (r"(?<![\\*])(\*{2,3}|~~|`)(?=\S)((?:.|\n(?!\n)){1,500}?)(?<=\S)\1", r"\2"),
        (r"(?<![\w\\*])\*(?=[^\s*])((?:.|\n(?!\n)){1,500}?)(?<=[^\s\\])\*", r"\1"),
        (r"(?<![\w\\])(_{1,3})(?=[^\s_])((?:.|\n(?!\n)){1,500}?)(?<=\S)\1(?!\w)", r"\2"),
        (r"\\([\\`*_{}\[\]()#+.!>-])", r"\1"),
    )
]


def _files_in(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.name.lower().startswith("readme")
    ]


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def _label_folders(given: list[Path]) -> list[Path]:
    """Several folders are a label each, and a lone one holds a folder for each label."""
    if len(given) > 1:
        return given
    if loose := [p.name for p in _files_in(given[0]) if p.parent == given[0] and _is_text(p)]:
        raise InputError(
            f"{given[0]} holds text files with no label, such as {listing(loose, 3)}.\n"
            "Put each in a folder that is named after its label, or give a folder for each label."
        )
    return [p for p in sorted(given[0].iterdir()) if p.is_dir() and not p.name.startswith(".")]


def _without_markdown(text: str) -> str:
    for pattern, replacement in _MARKDOWN:
        text = pattern.sub(replacement, text)
    return text


def _record(path: Path, folder: Path, options: ReadOptions) -> Record:
    encoding = streams.encoding_of(path, str(path), options.encoding)
    with streams.open_text(path, str(path), encoding) as file:
        text = file.read(limits.RECORD_CHARACTERS + 1)
    if len(text) > limits.RECORD_CHARACTERS:
        raise limits.record_too_large(str(path), "its start")
    if path.suffix.lower() == ".md":
        text = _without_markdown(text)
    label = folder.resolve().name
    return {"id": f"{label}/{path.relative_to(folder).as_posix()}", "text": text, "label": label}


def read(data: Any, options: ReadOptions, progress: Progress) -> Corpus:
    given = corpora.paths_in(data) or []
    folders_of_text = all(p.is_dir() and any(map(_is_text, _files_in(p))) for p in given)
    if not (given and folders_of_text) or options.columns():
        return corpora.read(data, options, progress)
    corpus = Corpus(options)

    def records() -> Iterator[Record]:
        for folder in _label_folders(given):
            for path in _files_in(folder):
                (corpus.paths if _is_text(path) else corpus.ignored).append(path)
                if _is_text(path):
                    yield _record(path, folder, options)

    source = Source(listing(given), "text files", "file")
    corpus.add(source, pieces_of(enumerate(records(), 1)), progress)
    return corpus
