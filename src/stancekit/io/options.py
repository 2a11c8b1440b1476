"""What a user can tell the reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """Each is needed only where the input does not speak for itself."""

    text_column: str | None = None
    id_column: str | None = None
    target_column: str | None = None
    label_column: str | None = None
    author_column: str | None = None
    parent_column: str | None = None
    date_column: str | None = None
    images_column: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    date_order: Literal["day-first", "month-first"] | None = None
    encoding: str | None = None
    sheet: str | None = None
    image_root: str | None = None
    fetch_images: bool | None = None
    #: A file with more of the authors' posts.
    history: str | None = None
    #: Off for a second file, to which the same options apply as far as they can.
    columns_must_exist: bool = field(default=True, repr=False)

    def column(self, role: str) -> str | None:
        return getattr(self, f"{role}_column", None)

    def columns(self) -> list[str]:
        return [name for key, name in vars(self).items() if key.endswith("_column") and name]
