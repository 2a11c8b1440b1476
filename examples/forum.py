"""A made-up town forum, for the tutorial.

python examples/forum.py write forum.csv    writes its export
python examples/forum.py label sheet.xlsx   stands in for you, with the stances that were meant
"""

import csv
import random
import sys
from datetime import datetime, timedelta
from pathlib import Path

from stancekit.io import label_sheet

SAYINGS = {
    "favor": [
        "Nuclear power kept the lights on all winter. Build more of it.",
        "Clean, steady and tiny on the map: nuclear is the climate's best friend.",
        "I would happily raise my kids next door to the reactor.",
        "Closing a working nuclear station to burn more gas is madness.",
        "Small reactors could heat this whole valley. #GoNuclear",
        "I marched against nuclear plants once. Then I read what coal does to lungs.",
        "Those who fear the atom have never looked at the numbers.",
    ],
    "against": [
        "Nobody can say where the waste goes, so no new reactors, thanks.",
        "Twelve years late and three times over budget. Nuclear is a money pit.",
        "Shut the nuclear plant before the next earthquake. #NoNewReactors",
        "Every euro spent on reactors is stolen from wind and solar.",
        "Oh sure, nuclear is wonderful, if you like glowing fish.",
        "Great, cheap atomic power, just like they promised my grandfather.",
        "They say the reactor is perfectly safe. They said that last time.",
    ],
    "neutral": [
        "The hearing on nuclear power is on Thursday at the town hall.",
        "Does anyone know how many people work at the nuclear plant?",
        "The new tram line is the best thing this town has built.",
        "The tram is slow, loud and a waste of our taxes.",
        "The library on Mill Street is closed for repairs.",
    ],
}
OPENINGS = ["", "", "Honestly.", "Morning all.", "Quick note.", "From the bus:", "Neighbours:"]
ENDINGS = ["", "", "That is all.", "Over to you.", "See you Friday.", "Thoughts?", "Bye for now."]


def write(path):
    rng = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "created_at", "author", "district", "text"])
        for number in range(900):
            district = rng.choice(["harbour", "old town"])
            doubt = 1 + 3 * number / 900 + (district == "harbour")
            (stance,) = rng.choices(list(SAYINGS), [3, doubt, 2])
            words = rng.choice(OPENINGS), rng.choice(SAYINGS[stance]), rng.choice(ENDINGS)
            time = datetime(2025, 1, 1) + timedelta(days=number * 181 / 900)
            author = f"member{int(300 * rng.random() ** 2)}"
            rows.writerow(
                [number + 1, f"{time:%Y-%m-%d %H:%M}", author, district, " ".join(words).strip()]
            )


def label(path):
    with label_sheet.editing(path) as sheet:
        for row in sheet.rows:
            meant = (
                stance for stance, own in SAYINGS.items() if any(s in row["text"] for s in own)
            )
            row["label"] = next(meant)


if __name__ == "__main__":
    {"write": write, "label": label}[sys.argv[1]](Path(sys.argv[2]))
