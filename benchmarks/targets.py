"""Finding targets, and skipping off-topic pairs, on sem16, pstance and covid19 pooled."""

import random
from collections import Counter

from common import command, header, points, row, rows_of, run_parts, write_rows
from scale import joined_posts
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from zero_shot import SEM16, WARM_UP, timed

import stancekit
from stancekit.cli.process import tune
from stancekit.knowledge.entities import Entity
from stancekit.text.normalise import for_encoder

#: Fixed before any run. A suggestion counts if its name is one of these, whatever its case,
#: spaces and punctuation. Its aliases do not count.
ACCEPTED = {
    "atheism": "atheism, atheist, atheists, religion, secularism",
    "Climate change is a real concern": "climate change, climate, global warming, climate action, "
    "climate crisis",
    "the feminist movement": "feminist movement, feminism, feminist, feminists, women's rights, "
    "gender equality",
    "Hillary Clinton": "Hillary Clinton, Hillary, Clinton, Hillary Rodham Clinton",
    "the legalization of abortion": "legalization of abortion, abortion, abortions, "
    "abortion rights, pro-life, pro-choice",
    "Donald Trump": "Donald Trump, Trump, President Trump, Donald J. Trump, realDonaldTrump",
    "Joe Biden": "Joe Biden, Biden, Vice President Biden",
    "Bernie Sanders": "Bernie Sanders, Bernie, Sanders, Senator Sanders",
    "Anthony Fauci": "Anthony Fauci, Fauci, Dr. Fauci, Dr. Anthony Fauci",
    "stay-at-home orders": "stay-at-home orders, stay-at-home order, stay at home, stay home, "
    "staying home, lockdown, lockdowns, shutdown, quarantine",
    "wearing face masks": "wearing face masks, face masks, face mask, masks, mask, wearing masks, "
    "wearing a mask, wear a mask, wear masks, mask wearing, mask mandate, mask mandates",
    "school closures": "school closures, school closure, closing schools, close schools, "
    "reopening schools, reopen schools, school reopening, schools reopening, open schools, "
    "schools, school",
}


def pooled(data, split="test"):
    """For tuning, `split` is train, with as many posts of each set as the test has."""
    if split == "test":
        return rows_of(data, *SEM16, "pstance/test", "covid19/test")
    sizes = {"sem16": 1_500, "pstance": 2_600, "covid19": 800}
    return [r for name, size in sizes.items() for r in rows_of(data, f"{name}/train", sample=size)]


def gold_target(name):
    key = Entity.named(name).key
    named = (
        t for t, names in ACCEPTED.items() if key in {Entity.named(n).key for n in names.split(",")}
    )
    return next(named, None)


def scores_of(names, subjects, rows):
    """`subjects` has each post's place in `names`, or -1. An unassigned post counts as wrong."""
    gold, found = [r["target"] for r in rows], list(map(gold_target, names))
    pairs = Counter(zip(subjects, gold, strict=True))
    by_name = sum(n for (own, target), n in pairs.items() if own >= 0 and found[own] == target)
    by_most = sum(max(pairs[own, target] for target in ACCEPTED) for own in range(len(names)))
    return len(set(found) - {None}), *points(by_name / len(rows), by_most / len(rows))


def by_nmf(texts):
    """Hashtags are split for it too, and a topic is named for its heaviest term."""
    words = TfidfVectorizer(stop_words="english", ngram_range=(1, 2), min_df=3)
    model = NMF(20, init="nndsvda", random_state=0, max_iter=400)
    weights = model.fit_transform(words.fit_transform(map(for_encoder, texts)))
    return words.get_feature_names_out()[model.components_.argmax(1)], weights.argmax(1)


def names(data, folder):
    rows = pooled(data)
    found = stancekit.targets(texts := [r["text"] for r in rows], 20)
    print(found)
    header("System", "Gold targets", "Posts, by the name", "Posts, by the commonest target")
    row("stancekit", *scores_of([own.name for own in found], found.assign(texts), rows))
    row("TF-IDF with NMF", *scores_of(*by_nmf(texts), rows))


def speed(data, folder):
    texts = joined_posts(rows_of(data, "sem16/train", "pstance/train", "covid19/train"), 100_000)
    posts = write_rows(folder / "many.csv", [{"text": r["text"]} for r in texts])
    run = command("targets", posts, "-o", folder / "many.toml", "--json")
    print(f"100,000 posts: {run.seconds:.1f} s, {run.megabytes:.0f} MB")
    (folder / "many.toml").unlink()


def relevant(data, folder):
    """The run over all pairs is timed on a sample of the posts, without its start."""
    rows, model, targets = pooled(data), stancekit.load(), list(ACCEPTED)
    texts, few = [r["text"] for r in rows], [r["text"] for r in random.Random(0).sample(rows, 200)]
    stancekit.predict(WARM_UP, model=model)
    every, slow = timed(lambda: stancekit.predict(few, targets, model=model))
    found, fast = timed(lambda: stancekit.predict(texts, targets, model=model, relevant_only=True))
    kept = {(r["text"], r["target"]) for r in found.to_pylist() if r["status"] == "ok"}
    gold = [(r["text"], r["target"]) for r in rows if r["label"] != "neutral"]
    said = [
        (r["text"], r["target"]) for r in every.to_pylist() if r["predicted_stance"] != "neutral"
    ]
    header("Pairs kept", "Gold stances kept", "The model's stances kept", "Posts/s", "Without", "")
    shares = [
        len(kept) / len(found),
        *(sum(p in kept for p in own) / len(own) for own in (gold, said)),
    ]
    rates = len(texts) / fast, len(few) / slow
    row(*points(*shares), *(f"{rate:.1f}" for rate in rates), f"{rates[0] / rates[1]:.1f}x")


if __name__ == "__main__":
    parts = {"names": names, "speed": speed, "relevant": relevant}
    tune()
    run_parts(__doc__, parts)
