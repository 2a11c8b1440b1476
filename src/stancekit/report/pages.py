"""Fill in a page's template. Every value is escaped, so that users' text stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader

_PAGES = Environment(
    loader=PackageLoader("stancekit.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def page(template: str, **values: Any) -> str:
    return _PAGES.get_template(template).render(**values)
