"""One self-contained page of each target's allies and opponents."""

from typing import Any

from stancekit.core.labels import AGAINST, FAVOR
from stancekit.knowledge.network import Network
from stancekit.pages.templating import page
from stancekit.text.tables import fitted

_ENTITIES, _TARGETS = 14, 50


def _drawing(network: Network, target: str) -> dict[str, Any]:
    edges = list(network.edges_of(target))
    sides: dict[str, list[dict[str, Any]]] = {
        side: [
            {
                "name": fitted(network.entities[key][0], 26).rstrip(),
                "description": network.description(key),
                "posts": posts,
            }
            for key, stance, posts in edges
            if stance == side
        ][:_ENTITIES]
        for side in (FAVOR, AGAINST)
    }
    return {
        "name": network.targets[target],
        "sides": sides,
        "rows": max(1, *map(len, sides.values())),
        "most": max([1, *(entity["posts"] for side in sides.values() for entity in side)]),
        "entities": len(edges),
    }


def network_page(network: Network) -> bytes:
    largest = sorted(network.targets, key=lambda target: -len(network.counted.get(target, ())))
    drawings = [_drawing(network, target) for target in largest[:_TARGETS]]
    return page("network.html", drawings=drawings, network=network).encode()
