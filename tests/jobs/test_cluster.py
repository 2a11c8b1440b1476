import json
import os
import signal
from pathlib import Path

from support import KeywordModel, labelled_rows, write_csv

import stancekit

KILLS = """
import os, signal
from pathlib import Path
from support import KeywordModel

class Fragile(KeywordModel):
    def predict(self, batch, context=None):
        with Path(self.log).open("a") as log:
            print(os.getpid(), file=log)
        mark = Path(self.log).with_name("killed")
        if batch[0].post.row > 200 and not mark.exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return super().predict(batch)
"""


def test_two_workers_give_one_machines_rows_though_one_is_killed(tmp_path, monkeypatch):
    (tmp_path / "fragile.py").write_text(KILLS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{Path(__file__).parents[1]}")
    from fragile import Fragile

    rows = labelled_rows(400)
    source = write_csv(tmp_path / "in.csv", [*rows, rows[0] | {"text": ""}, *rows[:50]])
    model = Fragile()
    model.log = tmp_path / "log"
    before = signal.getsignal(signal.SIGTERM)
    stancekit.predict_to(tmp_path / "ray.csv", source, model=model, ray="local", workers=2)
    signal.signal(signal.SIGTERM, before)
    stancekit.predict_to(tmp_path / "one.csv", source, model=KeywordModel())

    assert (tmp_path / "ray.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()
    workers = set(model.log.read_text().split())
    assert (tmp_path / "killed").read_text() in workers
    assert len(workers) >= 2 and str(os.getpid()) not in workers
    facts = json.loads((tmp_path / "ray.csv.stancekit.json").read_text())
    assert facts["cluster"]["workers"] == 2
