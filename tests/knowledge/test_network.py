from xml.etree import ElementTree

import pytest
from mock_llm import by_keyword, completion, failure
from support import dom_of, labelled_rows, needs_browser, read_csv, write_csv

import stancekit
from stancekit import InputError
from stancekit.knowledge.entities import Entity, tags_in
from stancekit.knowledge.glossary import Glossary
from stancekit.knowledge.judges import ModelJudge

POSTS = ["we love #CityHall", "love it @city_hall", "i love faith", "we saw #Rain"]
ATTACK = "<script>document.title='changed'</script><img src=x onerror=\"document.title='changed'\">"


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judge") / "model"
    stancekit.train(labelled_rows(120), method="tfidf", zero_shot=False, output=folder)
    return {"model": folder, "options": {"tagger": "none"}}


def edges(folder):
    return {(r["name"], r["stance"], r["posts"]) for r in read_csv(folder / "target_edges.csv")}


def llm_answer(body):
    system, _user = (message["content"] for message in body["messages"])
    if system.startswith("List"):
        return completion("Names:\n1. faith\n2. Made Up")
    if system.startswith("Describe"):
        return completion("A thing.")
    return completion("against") if system.startswith("Say") else by_keyword(body)


def test_spellings_of_one_entity_merge():
    spellings = ["#CafeNoir", "@cafe_noir", "the Café Noir's", "CAFE NOIR"]
    assert len({Entity.named(spelling).key for spelling in spellings}) == 1
    found = tags_in("#1 a@example.org &#39; https://example.org/#top #قطار @Bo")
    assert [entity.name for entity in found] == ["#قطار", "@Bo"]


def test_with_no_llm_a_glossary_overrides_and_adds_terms(tmp_path, judge):
    rows = [{"Term": "Faith", "Description": "Belief.", "Target": "Trams", "Stance": "con"}]
    built = stancekit.network(
        POSTS, tmp_path / "net", "trams", glossary=write_csv(tmp_path / "g.csv", rows), **judge
    )
    assert edges(tmp_path / "net") == {
        ("#CityHall", "favor", "2"),
        ("faith", "against", "1"),
        ("#Rain", "neutral", "1"),
    }
    assert "trams, opponents: faith" in str(built)
    graph = ElementTree.parse(tmp_path / "net" / "network.graphml")
    nodes = {node.get("id") for node in graph.iterfind(".//{*}node")}
    links = [(edge.get("source"), edge.get("target")) for edge in graph.iterfind(".//{*}edge")]
    assert len(links) == 7 and all(
        a in nodes and b in nodes and b.startswith("entity:") for a, b in links
    )


def test_new_posts_extend_a_network_and_known_ones_count_once(tmp_path, judge):
    stancekit.network(POSTS[:1], tmp_path / "net", "trams", **judge)
    for _ in range(2):
        stancekit.network(POSTS[:2], tmp_path / "net", "trams")
    assert edges(tmp_path / "net") == {("#CityHall", "favor", "2")}
    with pytest.raises(InputError, match="other models"):
        stancekit.network(POSTS, tmp_path / "net", "trams", llm="x", llm_url="http://127.0.0.1:1")


def test_an_interrupted_build_resumes(tmp_path, judge, monkeypatch):
    monkeypatch.setattr("stancekit.methods.tfidf.Tfidf.chunk_size", 1)
    names, read = ModelJudge.names, []

    def stopping(self, texts):
        read.extend(texts)
        if len(read) == 3:
            raise KeyboardInterrupt
        return names(self, texts)

    monkeypatch.setattr(ModelJudge, "names", stopping)
    with pytest.raises(KeyboardInterrupt):
        stancekit.network(POSTS, tmp_path / "net", "trams", **judge)
    stancekit.network(POSTS, tmp_path / "net", "trams", **judge)
    assert len(read) == 5
    stancekit.network(POSTS, tmp_path / "unbroken", "trams", **judge)
    assert len({(tmp_path / name / "graph.json").read_bytes() for name in ("net", "unbroken")}) == 1


def test_with_an_llm_each_target_edge_is_asked_once_and_a_failure_is_no_edge(tmp_path, mock_llm):
    mock_llm.answer = lambda body: failure(500) if '"#Rain":' in str(body) else llm_answer(body)
    built = stancekit.network(POSTS, tmp_path / "net", "trams", **mock_llm.settings)
    assert built.failed == 1 and {name for name, *_ in edges(tmp_path / "net")} == {
        "#CityHall",
        "faith",
    }
    mock_llm.answer = llm_answer
    assert stancekit.network(POSTS, tmp_path / "net", "trams", **mock_llm.settings).failed == 0
    assert ("#Rain", "against", "1") in edges(tmp_path / "net")
    assert sum("supporters of" in str(body) for body in mock_llm.bodies) == 3
    assert {row["description"] for row in read_csv(tmp_path / "net" / "entities.csv")} == {
        "A thing."
    }


def test_predictions_carry_the_paths_that_the_prompt_held(mock_llm):
    mock_llm.answer = llm_answer
    (row,) = stancekit.predict(
        ["i love faith #Pray"], "trams", method="mvsd-llm", **mock_llm.settings
    ).to_pylist()
    assert (
        'favors "faith" ("A thing."), which is opposed' in row["paths"] and "#Pray" in row["paths"]
    )
    assert row["paths"] in mock_llm.bodies[-1]["messages"][1]["content"]
    ablated = stancekit.predict(
        ["i love faith #Pray"], "trams", method="mvsd-llm:hashtags=false", **mock_llm.settings
    )
    assert "#Pray" not in ablated["paths"][0].as_py()


def test_no_gold_label_reaches_the_network_or_a_prompt(
    tmp_path, mock_llm, monkeypatch, tiny_deberta, tiny_bert
):
    """With the gold labels turned about, every request and every stored network stays the same."""
    mock_llm.answer, seen = llm_answer, []
    options = {
        "backbone": str(tiny_deberta),
        "node_backbone": str(tiny_bert),
        "epochs": 1,
        "graph_epochs": 1,
    }
    for turn, labels in enumerate(
        [["favor", "against", "neutral"], ["against", "neutral", "favor"]]
    ):
        monkeypatch.setenv("STANCEKIT_HOME", str(tmp_path / f"home{turn}"))
        rows = [
            r | {"text": f"{r['text']} #Tag{n % 5}", "label": labels[n % 3]}
            for n, r in enumerate(labelled_rows(24))
        ]
        stancekit.network(rows, tmp_path / f"net{turn}", **mock_llm.settings)
        for method in ("prompt", "mvsd-llm"):
            stancekit.evaluate(rows, method=method, **mock_llm.settings)
        model = stancekit.train(
            rows[:18],
            dev=rows[18:],
            method="mvsd-gcn",
            options=options,
            zero_shot=False,
            **mock_llm.settings,
        )
        stored = (
            (tmp_path / f"net{turn}" / "graph.json").read_bytes(),
            model.contents.files["network/graph.json"],
        )
        seen.append((sorted(map(str, mock_llm.bodies)), stored))
        mock_llm.bodies.clear()
    assert seen[0] == seen[1] and len(seen[0][0]) > 48


@pytest.mark.parametrize(
    "rows",
    [
        [{"word": "a", "meaning": "b"}],
        [{"term": "faith", "target": "trams", "stance": "maybe"}],
        [{"term": "faith", "target": "", "stance": "favor"}],
        [
            {"term": t, "target": "trams", "stance": s}
            for t, s in (("faith", "pro"), ("#Faith", "con"))
        ],
    ],
)
def test_a_doubtful_glossary_is_refused(tmp_path, rows):
    with pytest.raises(InputError):
        Glossary.read(write_csv(tmp_path / "g.csv", rows))


@needs_browser
def test_markup_stays_text_in_a_browser(tmp_path, judge, command):
    write_csv(tmp_path / "in.csv", [{"text": post} for post in POSTS])
    write_csv(tmp_path / "g.csv", [{"term": "#CityHall", "description": ATTACK}])
    done = command(
        "network",
        "in.csv",
        "-t",
        ATTACK,
        "-o",
        "net",
        "--glossary",
        "g.csv",
        "--model",
        judge["model"],
        "--set",
        "tagger=none",
    )
    assert done.returncode == 0, done.stderr
    dom = dom_of(tmp_path / "net" / "network.html")
    assert "<title>Stance network</title>" in dom and "#CityHall</text>" in dom
    assert '<h2 dir="auto">&lt;script&gt;' in dom and "<title>&lt;script&gt;" in dom


@pytest.mark.real_weights
def test_the_default_models_find_allies_and_opponents(tmp_path):
    posts = [
        "Greenpeace is a bunch of fools. Nuclear power is great! #BuildReactors",
        "I love nuclear power and I despise Greenpeace.",
        "Thank you Greenpeace, you are heroes. Nuclear power must end.",
    ]
    stancekit.network(posts, tmp_path / "net", "nuclear power")
    assert edges(tmp_path / "net") == {
        ("Greenpeace", "against", "3"),
        ("#BuildReactors", "favor", "1"),
    }


def test_a_dry_run_counts_the_calls_of_a_real_one(tmp_path, mock_llm):
    posts, foreseen = [post for post in POSTS if "faith" not in post], stancekit.Usage()
    stancekit.network(
        posts, tmp_path / "net", "trams", dry_run=True, usage=foreseen, **mock_llm.settings
    )
    assert not mock_llm.bodies and not list(tmp_path.iterdir())
    mock_llm.answer = llm_answer
    stancekit.network(posts, tmp_path / "net", "trams", **mock_llm.settings)
    assert foreseen.calls == len(mock_llm.bodies)


def test_glossary_terms_in_running_text(tmp_path):
    rows = [{"term": term, "description": "x"} for term in ("US", "परमाणु", "#WeCan", "wind farms")]
    glossary = Glossary.read(write_csv(tmp_path / "g.csv", rows))
    found = glossary.terms_in("Join us, we can: the US, Wind-farms, परमाणु")
    assert [entity.name for entity in found] == ["US", "Wind farms", "परमाणु"]


def test_another_llm_may_read_a_network_and_not_add_to_it(tmp_path, mock_llm):
    mock_llm.answer = llm_answer
    stancekit.network(POSTS, tmp_path / "net", "trams", **mock_llm.settings)
    other = mock_llm.settings | {"llm": "other", "method": "mvsd-llm", "network": tmp_path / "net"}
    assert stancekit.predict(POSTS, "trams", **other)["predicted_stance"].null_count == 0
    with pytest.raises(InputError, match="built with mock"):
        stancekit.predict(["a new post"], "trams", **other)
