"""Turn a post, or a post and a statement about it, into tokens that fit the encoder."""

from collections.abc import Sequence
from itertools import groupby, takewhile

from tokenizers import Tokenizer

from stancekit.nn.batching import Tokens

#: A post, and the statement that follows it, if any.
Pair = tuple[str, str | None]

_LEAST_FOR_POST = 16
_CHARACTERS_PER_TOKEN = 16


def _ends[Item](items: list[Item], room: int) -> list[Item]:
    return items[: room - room // 3] + items[-(room // 3) :]


class PairTokenizer:
    def __init__(
        self, tokenizer: Tokenizer, limit: int, pad_id: int, mask_id: int | None = None
    ) -> None:
        self._tokenizer, self.limit, self.pad_id, self.mask_id = tokenizer, limit, pad_id, mask_id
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

    def bare(self, texts: Sequence[str]) -> list[list[int]]:
        """Token ids with no special tokens and no limit."""
        encoded = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        # Some vocabularies list the mask as an ordinary piece, which a post could spell.
        return [[id for id in encoding.ids if id != self.mask_id] for encoding in encoded]

    def _shortened(self, post: str) -> str:
        most = self.limit * _CHARACTERS_PER_TOKEN
        return post if len(post) <= 2 * most else f"{post[:most]} {post[-most:]}"

    def spans(self, pair: Pair, masked: bool = False) -> dict[int, tuple[int, int]]:
        """For each place in the pair's row that holds a token of the post, its span in the post."""
        row, empty = self([pair, ("", pair[1])], masked)
        assert row and empty
        post = self._shortened(pair[0])
        encoding = self._tokenizer.encode(post, add_special_tokens=False)
        spans = [
            s for id, s in zip(encoding.ids, encoding.offsets, strict=True) if id != self.mask_id
        ]
        if len(spans) > (room := len(row) - len(empty)):
            spans = _ends(spans, room)
        dropped, middle = len(pair[0]) - len(post), len(post) // 2
        first = sum(len(run[2]) for run in takewhile(lambda run: run[0] != 0, self._frames[1]))
        return {
            place: (start + dropped * (end > middle), end + dropped * (end > middle))
            for place, (start, end) in enumerate(spans, first)
        }

    def __call__(self, pairs: Sequence[Pair], masked: bool = False) -> list[Tokens | None]:
        """A long post keeps its start and end. A statement that is too long gives None.

        With `masked`, each statement ends in the mask token.
        """
        posts = [self._shortened(post) for post, _ in pairs]
        distinct = list({*posts, *(statement for _, statement in pairs if statement is not None)})
        ids = dict(zip(distinct, self.bare(distinct), strict=True))
        ending = [self.mask_id] if masked and self.mask_id is not None else []
        rows: list[Tokens | None] = []
        for post, (whole, statement) in zip(posts, pairs, strict=True):
            texts = [ids[post]] if statement is None else [ids[post], ids[statement] + ending]
            frame = self._frames[len(texts)]
            special = sum(len(tokens) for text, _, tokens in frame if text is None)
            room = self.limit - special - sum(map(len, texts[1:]))
            if room < _LEAST_FOR_POST:
                rows.append(None)
                continue
            if cut := len(texts[0]) > room:
                texts[0] = _ends(texts[0], room)
            runs = [(tokens if text is None else texts[text], kind) for text, kind, tokens in frame]
            all_ids = tuple(token for tokens, _ in runs for token in tokens)
            types = tuple(kind for tokens, kind in runs for _ in tokens)
            rows.append(Tokens(all_ids, types, cut or post is not whole))
        return rows
