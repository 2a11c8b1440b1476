"""Turn a post, or a post and a statement about it, into tokens that fit the encoder."""

from collections.abc import Sequence
from itertools import groupby

from tokenizers import Tokenizer

from stancekit.nn.batching import Tokens

#: A post, and the statement that follows it, if any.
Pair = tuple[str, str | None]

_LEAST_FOR_POST = 16
_CHARACTERS_PER_TOKEN = 16


class PairTokenizer:
    def __init__(self, tokenizer: Tokenizer, limit: int, pad_id: int) -> None:
        self._tokenizer, self.limit, self.pad_id = tokenizer, limit, pad_id
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._frames = {1: self._frame("a"), 2: self._frame("a", "a")}
        # A post that spells out [SEP] must not act as one.
        tokenizer.encode_special_tokens = True

    def _frame(
        self, post: str, statement: str | None = None
    ) -> list[tuple[int | None, int, list[int]]]:
        """Runs of (which text, type id, special tokens), as the tokenizer lays out its input."""
        probe = self._tokenizer.encode(post, statement)
        tokens = zip(probe.sequence_ids, probe.type_ids, probe.ids, strict=True)
        runs = groupby(tokens, lambda token: token[:2])
        return [(text, kind, [token[2] for token in run]) for (text, kind), run in runs]

    def _ids(self, texts: set[str]) -> dict[str, list[int]]:
        encoded = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return {text: encoding.ids for text, encoding in zip(texts, encoded, strict=True)}

    def __call__(self, pairs: Sequence[Pair]) -> list[Tokens | None]:
        """A long post keeps its start and end. A statement that is too long gives None."""
        most = self.limit * _CHARACTERS_PER_TOKEN
        posts = [p if len(p) <= 2 * most else f"{p[:most]} {p[-most:]}" for p, _ in pairs]
        ids = self._ids({*posts, *(statement for _, statement in pairs if statement is not None)})
        rows: list[Tokens | None] = []
        for post, (whole, statement) in zip(posts, pairs, strict=True):
            texts = [ids[post]] if statement is None else [ids[post], ids[statement]]
            frame = self._frames[len(texts)]
            special = sum(len(tokens) for text, _, tokens in frame if text is None)
            room = self.limit - special - sum(map(len, texts[1:]))
            if room < _LEAST_FOR_POST:
                rows.append(None)
                continue
            if cut := len(texts[0]) > room:
                texts[0] = texts[0][: room - room // 3] + texts[0][-(room // 3) :]
            runs = [(tokens if text is None else texts[text], kind) for text, kind, tokens in frame]
            all_ids = tuple(token for tokens, _ in runs for token in tokens)
            types = tuple(kind for tokens, kind in runs for _ in tokens)
            rows.append(Tokens(all_ids, types, cut or post is not whole))
        return rows
