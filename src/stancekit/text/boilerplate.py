"""Recognise the parts of a document that say nothing: datelines, contacts, signatures, scraps."""

import regex

from stancekit.text import sentences

_DATELINE = regex.compile(
    r"""[\[(]? (?: \p{Lu}{3,}[\p{Lu}. ]{0,25} | Washington
                 | \p{Lu}\p{L}{2,15} (?=,\ \p{Lu}[\p{L}.]{1,12}\ ?[-–—]) )
    (?: ,\ ?[\p{Lu}\d][\w. ]{0,15} | \ D\.?C\.? ){0,3}  (?: \ ?\(\p{Lu}\w{1,12}\) )?
    (?: [\])]\ ?[-–—:]* | \ ?(?:--+|[–—]|-\ |â€?[“”]?\ ) | (?<=\p{Lu}{6}|\.)-(?=\p{Lu}[\p{Ll}.])
      | (?<=\p{Lu}{3},\ D\.?C\.?)\  )
    \ ?(?=[\p{Lu}"“])
    | [\[(] \p{Hangul}{2,8}\ ?=\ ?\p{Hangul}{2,10} [\])] (?:\ ?\p{Hangul}{2,4}\ 기자\ ?=)? \ ?
    | (?:\p{Arabic}{2,15}\ ){1,2} (?:\(\p{Arabic}{2,15}\)\ ?)? [-–—]\ """,
    regex.VERBOSE,
)
_CONTACT = regex.compile(
    r"""\w@\w+\.\w | https?:// | www\. | P\.\ ?O\.\ Box
    # A bare domain may be what the sentence is about, and two numbers may be a range.
    | \.(?:gov|com|org)\b (?: /\w | (?<=\b(?i:visit|at|go\ to|log\ on\ to|see):?\ [\w.-]+) )
    | -\d{4}\b (?<= (?: \b\d{3}\)?[-.\ /]?\ ?\d{3} | \b0\d{1,3}[-)\ ]\ ?\d{3,4}
                      | \b(?i:call|phone|tel|fax)\b\D{0,30}\d{3} ) -\d{4} )
    | ,\ \d{1,5}\ (?:[\p{Lu}\d][\w.]*\ ){1,3}(?:Street|Avenue|Road|Drive|Boulevard),
    | \b\d{3}\.\d{3}\.\d{4}\b""",
    regex.VERBOSE,
)
_NOTICE = regex.compile(
    r"""(?:media|press)?\ ?contacts?\ ?: | for\ immediate\ release | note\ to\ editors
    | 문의\ ?: | للتواصل(?:\ معنا|(?:\ \w+){0,3}\ ?:)
    | ^(?:listed\ )?below\ (?:is|are)\ | ^here\ is\ (?:a\ copy|the\ text)
    | ^\W?(?:(?:visit|call|contact|see)\ .{0,120}?)?for\ (?:more|further|additional)
      \ (?:information|details) | please\ (?:contact|call|visit)\b
    | (?:made|issued|released|delivered)\ the\ following\ (?:statement|comment|remark)
    | thank\ you\ (?:\w+\ ){0,3}for\ your\ (?:\w+\ )?(?:attention|consideration|time|assistance)
    | (?:i|we)\ look\ forward\ to\ (?:your|hearing\ from) | all\ rights\ reserved | click\ here
    | (?:text|copy|transcript)\ of\ .{0,80}?\b(?:below|follows|attached)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
_SIGNATURE = regex.compile(
    r"""(?: (?i:dear)\ .{2,60}[:,]
    | (?i: (?:(?:very|best|kind|warm)\ )? (?:sincerely|respectfully|regards|yours)
           (?:\ (?:yours|truly|sincerely|faithfully|submitted))? )
      [,.]? (?:\ (?:\p{Lu}[\w.,'’-]*|of|and|for|the)){0,12} ) $""",
    regex.VERBOSE,
)
_DAMAGED = regex.compile(r"[\ufffd\x00-\x1f\x7f-\x9f]|Ã[\xa0-\xbf]|â€|&#?\w{2,8};|</?[a-z]+>|\\'")
# In English these are what is left of a curly quote or a dash that was decoded wrongly. A borrowed
# word such as château has the letter early, and more letters after it.
_DAMAGED_ENGLISH = regex.compile(
    r"[âÂ](?:(?!\p{Ll})|(?<=\b.|[a-z]{4}.))|[â?=](?<=\w.)(?:s|t|ve|re|ll|d|m)\b"
)
# A sum begins a sentence only if a verb follows, before any clause that could hold it.
_LIST_ITEM = regex.compile(
    r"""[$€£][\d,.]+ (?:\ \w+illion)? (?:[,:]\ |\ (?:for|to|in|[-–—])\ |\ (?=\p{Lu})) (?!
        (?:(?!\b(?:which|that|who|where)\b)[^:;])*?
        \b(?:is|are|was|were|has|have|had|will|would|can|could|should|must|may|might|does|did|cannot
            |won['’]t|\w+n['’]t|means|makes|goes|went|seems|sounds|remains|amounts)\b )
    | (?:\p{Lu}[\w.,]*\ ){1,8}[-–—]\ [$€£]\d
    | \d\d?:\d\d\ ?[-–—]\ """,
    regex.VERBOSE,
)
# eBay and iPhone begin a sentence as they are.
_LOWER_START = regex.compile(r"\p{Ll}++(?!-?\p{Lu}|\.(?:gov|com|org)\b)")


def dateline_of(paragraph: str) -> str:
    found = _DATELINE.match(paragraph)
    return found[0] if found else ""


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
        or _LOWER_START.match(sentence)
        or sentence[0] in ",;:.)"
        or not sentences.is_finished(sentence)
        or _LIST_ITEM.match(sentence)
        or sentences.ends_in_title(sentence)
    )
    return "heading or fragment" if in_prose and is_scrap else None
