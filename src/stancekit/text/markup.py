"""Plain text from the HTML that some platforms store."""

from html.parser import HTMLParser

_BLOCKS = {"p", "blockquote", "pre", "ul", "ol"}


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_data(self, data: str) -> None:
        self.parts.append(data)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag == "br":
            self.parts.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag == "li":
            self.parts.append("\n")
        elif tag in _BLOCKS and self.parts[-1:] != ["\n\n"]:
            self.parts.append("\n\n")


def text_of_html(html: str) -> str:
    parser = _Text()
    parser.feed(html)
    parser.close()
    return "".join(parser.parts).strip()
