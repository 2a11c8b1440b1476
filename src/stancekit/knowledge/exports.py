"""A network as tables and as GraphML, for spreadsheets, Gephi and igraph."""

import io
import re
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import XMLGenerator
from xml.sax.xmlreader import AttributesImpl

from stancekit.io.writers import csv_bytes
from stancekit.knowledge.entities import Entity
from stancekit.knowledge.network import Network

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COLUMNS = {
    "entities.csv": ("entity", "name", "kind", "description"),
    "post_edges.csv": ("post", "post_id", "entity", "spelling", "stance"),
    "target_edges.csv": ("target", "entity", "name", "stance", "posts"),
}


def _rows(network: Network) -> dict[str, Iterator[tuple[Any, ...]]]:
    return {
        "entities.csv": (
            (key, name, Entity(key, name).kind, network.description(key))
            for key, (name, _) in network.entities.items()
        ),
        "post_edges.csv": (
            (post, network.posts.get(post, ("",))[0], key, name, stance)
            for post, edges in network.post_edges.items()
            for key, (name, stance, _) in edges.items()
        ),
        "target_edges.csv": (
            (name, key, network.entities[key][0], stance, posts)
            for target, name in network.targets.items()
            for key, stance, posts in network.edges_of(target)
        ),
    }


def tables(network: Network) -> dict[str, bytes]:
    return {name: csv_bytes(_COLUMNS[name], rows) for name, rows in _rows(network).items()}


def graphml(network: Network) -> bytes:
    xml = XMLGenerator(file := io.StringIO(), "utf-8", short_empty_elements=True)

    def element(tag: str, attributes: dict[str, str], **data: object) -> None:
        xml.startElement(
            tag, AttributesImpl({k: _NOT_XML.sub("", v) for k, v in attributes.items()})
        )
        for key, value in data.items():
            xml.startElement("data", AttributesImpl({"key": key}))
            xml.characters(_NOT_XML.sub("", str(value)))
            xml.endElement("data")
        xml.endElement(tag)
        xml.characters("\n")

    xml.startDocument()
    xml.startElement("graphml", AttributesImpl({"xmlns": "http://graphml.graphdrawing.org/xmlns"}))
    for key, owner in {
        "label": "node",
        "kind": "node",
        "description": "node",
        "stance": "edge",
        "posts": "edge",
    }.items():
        kind = "int" if key == "posts" else "string"
        element("key", {"id": key, "for": owner, "attr.name": key, "attr.type": kind})
    xml.startElement("graph", AttributesImpl({"edgedefault": "undirected"}))
    rows = _rows(network)
    for name in network.targets.values():
        element("node", {"id": f"target:{name}"}, label=name, kind="target")
    for post in network.post_edges:
        element(
            "node", {"id": f"post:{post}"}, label=network.posts.get(post, ("",))[0], kind="post"
        )
    for key, name, kind, description in rows["entities.csv"]:
        element("node", {"id": f"entity:{key}"}, label=name, kind=kind, description=description)
    for post, _, key, _, stance in rows["post_edges.csv"]:
        element(
            "edge", {"source": f"post:{post}", "target": f"entity:{key}"}, stance=stance, posts=1
        )
    for name, key, _, stance, posts in rows["target_edges.csv"]:
        element(
            "edge",
            {"source": f"target:{name}", "target": f"entity:{key}"},
            stance=stance,
            posts=posts,
        )
    xml.endElement("graph")
    xml.endElement("graphml")
    return file.getvalue().encode()
