"""Fill in a page's template. Every value is escaped, so that users' text stays text."""

import secrets
from typing import Any

from jinja2 import Environment, PackageLoader

_PAGES = Environment(
    loader=PackageLoader("stancekit.pages"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def page(template: str, **values: Any) -> str:
    return _PAGES.get_template(template).render(**values)


def scripted_page(template: str, **values: Any) -> str:
    """A page that lets no script run but its own."""
    return page(template, nonce=secrets.token_hex(16), **values)
