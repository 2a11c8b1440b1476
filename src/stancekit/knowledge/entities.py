"""What posts mention: hashtags, accounts and names, with spellings of one thing merged."""

import re
import unicodedata
from typing import NamedTuple

from stancekit.text.normalise import without_markup
from stancekit.text.tags import TAG, words_of

HASHTAG, MENTION, NAME = KINDS = ("hashtag", "mention", "name")
#: A post that lists dozens of tags or accounts says little about each, and each costs a call.
MOST_IN_A_POST = 12
LONGEST_NAME = 100


def is_in_word(character: str) -> bool:
    """Unlike \\w, this takes in the vowel marks of scripts such as Devanagari."""
    return unicodedata.category(character)[0] in "LMN"


class Entity(NamedTuple):
    """`name` is one spelling, such as #CityHall, @city_hall or City Hall. All share a `key`."""

    key: str
    name: str

    @classmethod
    def named(cls, name: str) -> Entity:
        name = " ".join(name.split())
        words = re.sub(r"^the |['’]s$", "", name.casefold())
        # Accents are dropped from Latin letters alone, since in other scripts marks are letters.
        bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", words))
        return cls("".join(filter(is_in_word, bare)), name)

    @property
    def kind(self) -> str:
        return {"#": HASHTAG, "@": MENTION}.get(self.name[:1], NAME)

    @property
    def words(self) -> str:
        return self.name if self.kind == NAME else words_of(self.name)


def tags_in(text: str) -> list[Entity]:
    found = TAG.findall(without_markup(text))
    return [
        Entity.named(sign.replace("＃", "#") + name) for sign, name in found if not name.isdigit()
    ]


def hashtags_in(text: str) -> list[Entity]:
    distinct: dict[str, Entity] = {}
    for tag in tags_in(text):
        if tag.kind == HASHTAG and tag.key and len(tag.name) <= LONGEST_NAME:
            distinct.setdefault(tag.key, tag)
    return list(distinct.values())[:MOST_IN_A_POST]
