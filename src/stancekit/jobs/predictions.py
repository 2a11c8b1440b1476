"""Lay a job's answers out as the table of predictions."""

import numpy as np
import pyarrow as pa

from stancekit.core.answers import Answers
from stancekit.core.errors import listing
from stancekit.io import cells
from stancekit.io.columns import free_name
from stancekit.io.part import Part
from stancekit.io.pseudonyms import Pseudonyms
from stancekit.jobs.job import Chunk, Job

_DECIMALS = 6


class Layout:
    def __init__(self, job: Job, pseudonymise: bool = False) -> None:
        self._job, model = job, job.model
        text = pa.string()
        first = {"id": text, "target": text, "text": text}
        last = {
            "predicted_stance": text,
            **{f"p_{label}": pa.float64() for label in model.labels},
            **dict.fromkeys(("status", "decided_by", *model.extras), text),
        }
        types: dict[str, pa.DataType] = {}
        for part in job.corpus.filled_parts:
            for name in self._passed_on(part):
                types[name] = cells.common_type(types.get(name, pa.null()), part.types[name])
        #: For each of the user's columns in the output, its name in the input.
        self.origins: dict[str, str] = {}
        for name in types:
            taken = first | last | self.origins | {other: 0 for other in types if other != name}
            self.origins[free_name(name, taken)] = name
        kept = {
            name: text if types[o] == pa.null() else types[o] for name, o in self.origins.items()
        }
        self._plain = pa.schema((first | kept | last).items())
        self._ours = {"target", *last} - set(model.extras)
        self._pseudonyms: Pseudonyms | None = None
        self.schema = self._plain
        self.notes: list[str] = []
        if pseudonymise:
            self._pseudonymise()

    def _pseudonymise(self) -> None:
        found = [part.columns for part in self._job.corpus.filled_parts]
        authors = {
            name
            for name, origin in self.origins.items()
            if origin in {c.find("author") for c in found}
        }
        # The ids may have come from a column of handles.
        self._pseudonyms = pseudonyms = Pseudonyms(authors)
        if any(pseudonyms.is_personal(c.find("id") or "") for c in found):
            authors.add("id")
        self.schema = pseudonyms.schema(self._plain, self._ours)
        whole = [name for name in ("id", *self.origins) if pseudonyms.is_personal(name)]
        self.notes.append(
            f"Pseudonymised mentions, and these columns: {listing(whole, 30)}."
            if whole
            else "Pseudonymised mentions only. If a column holds authors, give --author-column."
        )

    def _passed_on(self, part: Part) -> list[str]:
        roles = ("id", "text", "target") if self._job.from_column else ("id", "text")
        used = {part.columns.find(role) for role in roles}
        return [name for name in part.types if name not in used]

    def _answer_columns(self, answers: Answers) -> list[pa.Array]:
        model = self._job.model
        chosen = pa.array(answers.chosen, mask=answers.chosen < 0)
        shares = np.round(answers.probabilities, _DECIMALS).T
        extras = [answers.extras.get(name, [None] * len(answers)) for name in model.extras]
        return [
            pa.array(model.labels).take(chosen),
            *(pa.array(column, from_pandas=True) for column in shares),
            *(pa.array(c, pa.string()) for c in (answers.status, answers.decided_by, *extras)),
        ]

    def table(self, chunk: Chunk) -> pa.Table:
        block, passed_on = chunk.block, set(self._passed_on(chunk.block.part))
        theirs = [
            block.column(origin if origin in passed_on else None, self._plain.field(name).type)
            for name, origin in self.origins.items()
        ]
        ids, texts, *others = (c.take(chunk.rows) for c in (block.ids, block.texts, *theirs))
        names = [example.target.name if example.target else None for example in chunk.examples]
        columns = [ids, pa.array(names, pa.string()), texts, *others]
        table = pa.table([*columns, *self._answer_columns(chunk.answers)], schema=self._plain)
        return self._pseudonyms.apply(table, self._ours) if self._pseudonyms else table
