"""Recognise the parts of a document that say nothing: datelines, contacts, signatures, scraps."""

import regex

from stancekit.text import sentences

_DATELINE = regex.compile(
    r"""[\[(]? (?: \p{Lu}{3,}[\p{Lu}. ]{0,25} | Washington
                 | \p{Lu}\p{L}{2,15} (?=,\ \p{Lu}[\p{L}.]{1,12}\ ?[-–—]) )
    (?: ,\ ?[\p{Lu}\d][\w. ]{0,15} | \ D\.?C\.? ){0,3}  (?: \ ?\(\p{Lu}\w{1,12}\) )?
    (?: [\])]\ ?[-–—:]* | \ ?(?:--+|[–—]|-\ |â€?[“”]?\ ) | (?<=\p{Lu}{6}|\.)-(?=\p{Lu}[\p{Ll}.]) )
    \ ?(?=[\p{Lu}"“])
    | [\[(] \p{Hangul}{2,8}\ ?=\ ?\p{Hangul}{2,10} [\])] (?:\ ?\p{Hangul}{2,4}\ 기자\ ?=)? \ ?
    | (?:\p{Arabic}{2,15}\ ){1,2} (?:\(\p{Arabic}{2,15}\)\ ?)? [-–—]\ """,
    regex.VERBOSE,
)
_CONTACT = regex.compile(
    r"""\w@\w+\.\w | https?:// | www\. | \w\.(?:gov|com|org)\b
    | (?<![\d$,]) \d{3,4}[-.]\d{4}\b(?<!(?:19|20)\d\d-(?:19|20)\d\d) | P\.\ ?O\.\ Box""",
    regex.VERBOSE,
)
_NOTICE = regex.compile(
    r"""(?:media|press)?\ ?contacts?\ ?: | for\ immediate\ release | note\ to\ editors
    | 문의\ ?: | للتواصل | ^(?:listed\ )?below\ (?:is|are)\ | ^here\ is\ (?:a\ copy|the\ text)
    | for\ (?:more|further|additional)\ (?:information|details) | please\ (?:contact|call|visit)\b
    | thank\ you\ (?:\w+\ ){0,3}for\ your\ (?:\w+\ )?(?:attention|consideration|time|assistance)
    | (?:i|we)\ look\ forward\ to\ (?:your|hearing\ from) | all\ rights\ reserved | click\ here
    | (?:text|copy|transcript)\ of\ .{0,80}?\b(?:below|follows|attached)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
_SIGNATURE = regex.compile(
    r"(?:dear\ .{2,60}[:,] | (?:very\ )?(?:sincerely|respectfully|regards|yours)\b.{0,60}) $",
    regex.VERBOSE | regex.IGNORECASE,
)
_DAMAGED = regex.compile(r"[\ufffd\x00-\x1f\x7f-\x9f]|Ã[\xa0-\xbf]|â€|&#?\w{2,8};|</?[a-z]+>")
# In English these are what is left of a curly quote or a dash that was decoded wrongly.
_DAMAGED_ENGLISH = regex.compile(r"[âÂ]|\w\?(?:s|t|ve|re|ll)\b")
_LIST_ITEM = regex.compile(r"[$€£][\d,.]+(?: \w+illion)? (?:for|to|in|[-–—]) ")
_ENDING = regex.compile(r"""(?:[.?!؟。！？…]|[다요까죠])["”’'»」』)\]]*$""")


def dateline_of(paragraph: str) -> str:
    found = _DATELINE.match(paragraph)
    return found[0] if found else ""


def is_finished(sentence: str) -> bool:
    return bool(_ENDING.search(sentence[-5:]))


def fault_of(sentence: str, is_english: bool, in_prose: bool) -> str | None:
    """Why a sentence is of no use. Only `in_prose` must it begin and end as sentences do."""
    if _SIGNATURE.match(sentence):
        return "salutation or signature"
    if _CONTACT.search(sentence) or _NOTICE.search(sentence):
        return "contact or notice"
    if _DAMAGED.search(sentence) or (is_english and _DAMAGED_ENGLISH.search(sentence)):
        return "broken characters"
    is_scrap = (
        (sentence.isupper() and sentence.isascii())
        or sentence[0].islower()
        or sentence[0] in ",;:.)"
        or not is_finished(sentence)
        or _LIST_ITEM.match(sentence)
        or sentences.ends_in_title(sentence)
    )
    return "heading or fragment" if in_prose and is_scrap else None
