"""Find, by name, the column that plays each role."""

import re
import unicodedata
from collections.abc import Container, Sequence

from stancekit.core.errors import InputError, listing
from stancekit.io.options import ReadOptions

# Best first. Two columns from one group cannot be told apart, so that is refused.
_NAMES = {
    "text": (
        "fulltext",
        "text",
        "tweettext posttext commenttext messagetext textoriginal hitsentence rawcontent",
        "tweet tweets body content message messages post posts comment comments sentence texts "
        "utterance argument caption",
    ),
    "id": ("idstr", "id", "tweetid statusid", "commentid", "postid messageid", "docid documentid"),
    "target": ("target", "target1 target2 targets", "claim topic"),
    "label": ("stance label", "goldlabel goldstance stancelabel gold", "stance1 stance2 labels"),
    "author": (
        *("author", "screenname", "userscreenname", "authorusername", "username", "handle"),
        *("authorhandle", "authorname", "influencer", "speaker", "user", "authorid", "userid"),
    ),
    "parent": (
        *("parentid", "inreplytostatusidstr", "inreplytostatusid", "inreplytoid"),
        *("inreplytotweetid", "replytoid", "replytomessageid", "replyto", "inreplyto", "parent"),
    ),
    "date": (
        *("createdat", "createdutc", "timestamputc", "unixtimestamp", "datetime", "timestamp"),
        *("publishedat", "postedat", "created", "date", "postdate", "published", "time"),
    ),
    "quote": ("quoteof", "quotedid", "quotetweetid", "quotedstatusid"),
    "repost": ("repostof", "retweetedid", "retweetid", "retweetedstatusid"),
    "images": ("images", "image", "imagepaths imagepath imagefile", "imageurls imageurl"),
    "chat": ("chatid",),
}
ROLES = tuple(_NAMES)
_ROLE_OF = {n: role for role, groups in _NAMES.items() for group in groups for n in group.split()}
_OURS = {"predicted_stance", "status", "decided_by"}
#: The column by which a label sheet is known.
SHEET_MARK = "stancekit_sheet"
SENTENCE_COLUMNS = ("id", "text", "label", "document_id")


def plain(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def roles_among(cells: Sequence[str], options: ReadOptions) -> set[str]:
    """The roles that a row would fill if it were the header."""
    names = {plain(cell) for cell in cells if len(cell) < 200}
    named = {role for role in ROLES if (name := options.column(role)) and plain(name) in names}
    return named | {_ROLE_OF[name] for name in names if name in _ROLE_OF}


def are_predictions(names: Sequence[str]) -> bool:
    return set(names) >= _OURS


def are_ours(names: Sequence[str]) -> bool:
    """Whether stancekit wrote a table with these columns."""
    return (
        are_predictions(names)
        or SHEET_MARK in map(str.lower, names)
        or tuple(names) == SENTENCE_COLUMNS
    )


def free_name(name: str, taken: Container[str], suffix: str = "_input") -> str:
    while name in taken:
        name += suffix
    return name


class Columns:
    """A role is looked up only when it is needed, so a doubt about labels never stops `predict`."""

    def __init__(
        self, source: str, names: Sequence[str], options: ReadOptions, no_text: Container[str] = ()
    ) -> None:
        """`no_text` are columns whose values rule them out as the text, whatever their names."""
        self._no_text = no_text
        self.source, self.names, self.options = source, list(names), options
        self._plain = [plain(name) for name in names]
        given = {role: name for role in ROLES if (name := options.column(role))}
        given = {r: n for r, n in given.items() if options.columns_must_exist or self.named(n)}
        self._named = {role: self._exact(name, role) for role, name in given.items()}

    def _exact(self, name: str, role: str) -> str:
        if found := self.named(name):
            return found
        raise InputError(
            f'{self.source} has no column "{name}". Its columns are: {listing(self.names, 30)}.\n'
            f"Name one of them with --{role}-column."
        )

    def _matching(self, wanted: Sequence[str]) -> list[str]:
        return [name for name, key in zip(self.names, self._plain, strict=True) if key in wanted]

    def named(self, name: str) -> str | None:
        """The column that the user means by this name, in any case."""
        found = [name] if name in self.names else self._matching([plain(name)])
        return found[0] if len(found) == 1 else None

    def find(self, role: str) -> str | None:
        if role in self._named:
            return self._named[role]
        if role in ("id", "text", "target") and are_ours(self.names) and role in self.names:
            return role
        for group in _NAMES[role]:
            found = [n for n in self._matching(group.split()) if n not in self._named.values()]
            found = [name for name in found if role != "text" or name not in self._no_text]
            if len(found) > 1 and role in ("text", "id", "target", "label"):
                raise InputError(
                    f"{self.source} has several columns that could hold the {role}: "
                    f"{listing(found)}.\nName one with --{role}-column."
                )
            if found:
                return found[0]
        return None

    def require(self, role: str, advice: str = "") -> str:
        if found := self.find(role):
            return found
        looks = {"text": "text", "id": "an id", "author": "an author", "images": "images"}.get(
            role, f"a {role}"
        )
        raise InputError(
            f"{self.source} has no column that looks like {looks}. "
            f"Its columns are: {listing(self.names, 30)}.\n"
            + (advice or f"Name one with --{role}-column.")
        )
