import json

import pytest
from support import write_csv

import stancekit
from stancekit.io.findings import post_records

WHEN, EPOCH = "2024-03-04T09:30:00Z", 1709544600
URI = "at://did:plc:ann/app.bsky.feed.post/"


def post(id, text, author="ann", parent_id=None, **more):
    return {
        "id": id,
        "text": text,
        "author": author,
        "parent_id": parent_id,
        "created_at": WHEN,
        **more,
    }


def v1(id, **more):
    return {
        "id": int(id),
        "id_str": id,
        "user": {"screen_name": "ann"},
        "created_at": "Mon Mar 04 09:30:00 +0000 2024",
        **more,
    }


def v2(id, text, **more):
    return {
        "id": id,
        "text": text,
        "author_id": "7",
        "created_at": WHEN,
        "edit_history_tweet_ids": [id],
        **more,
    }


def sky(key, text, **more):
    return {
        "uri": URI + key,
        "author": {"handle": "ann"},
        "record": {"text": text, "createdAt": WHEN, **more},
    }


def toot(id, content, **more):
    return {"id": id, "content": content, "account": {"acct": "ann"}, "created_at": WHEN, **more}


def comment(id, **more):
    return {
        "kind": "youtube#comment",
        "id": id,
        "snippet": {"authorDisplayName": "ann", "publishedAt": WHEN, **more},
    }


def message(id, text, **more):
    return {
        "id": id,
        "type": "message",
        "date": "2024-03-04T11:30:00",
        "date_unixtime": str(EPOCH),
        "from": "ann",
        "text": text,
        **more,
    }


REDDIT = {"author": "ann", "created_utc": EPOCH, "subreddit": "trams"}
# For each export: its records, the posts that they give, and how many are skipped.
JSON_CASES = {
    "X v1.1": (
        [
            v1(
                "1",
                text="cut…",
                extended_tweet={"full_text": "a &amp;lt; b"},
                in_reply_to_status_id_str="9",
            ),
            {"delete": {"status": {"id_str": "5"}}},
            v1("2", full_text="RT @bo: cu…", retweeted_status=v1("8", full_text="whole")),
        ],
        [post("1", "a &lt; b", parent_id="9"), post("2", "whole", repost_of="8")],
        1,
    ),
    "X v2 pages": (
        [
            {
                "data": [
                    v2("1", "RT @bo: cu…", referenced_tweets=[{"type": "retweeted", "id": "8"}]),
                    v2(
                        "2",
                        "cu…",
                        note_tweet={"text": "long"},
                        referenced_tweets=[
                            {"type": "quoted", "id": "8"},
                            {"type": "replied_to", "id": "1"},
                        ],
                    ),
                ],
                "includes": {
                    "users": [{"id": "7", "username": "ann"}],
                    "tweets": [v2("8", "whole")],
                },
            },
            {"errors": [{"title": "Not Found Error"}]},
            {"meta": {"result_count": 0}},
        ],
        [post("1", "whole", repost_of="8"), post("2", "long", parent_id="1", quote_of="8")],
        2,
    ),
    "X v2 flat": (
        [v2("1", "?a=1&copy=2", author={"username": "ann"})],
        [post("1", "?a=1&copy=2")],
        0,
    ),
    "Reddit": (
        [
            REDDIT
            | {"id": "a", "body": "&gt; quoted\n\nmine", "parent_id": "t3_a", "link_id": "t3_a"},
            REDDIT | {"id": "b", "body": "[removed]", "parent_id": "t1_a", "link_id": "t3_a"},
            REDDIT | {"id": "a", "title": "Trams", "selftext": "[deleted]", "author": "[deleted]"},
            {
                "kind": "Listing",
                "data": {
                    "children": [
                        {"kind": "t3", "data": REDDIT | {"id": "c", "title": "A", "selftext": "B"}},
                        {"kind": "more"},
                    ]
                },
            },
        ],
        [
            post("t1_a", "> quoted\n\nmine", parent_id="t3_a", own_text="mine"),
            post("t3_a", "Trams", None),
            post("t3_c", "A\n\nB"),
        ],
        2,
    ),
    "Bluesky thread": (
        [
            {
                "thread": {
                    "post": sky("2", "b", reply={"parent": {"uri": URI + "1"}}),
                    "parent": {"post": sky("1", "a")},
                    "replies": [{"uri": URI + "3", "notFound": True}],
                }
            }
        ],
        [post(URI + "1", "a"), post(URI + "2", "b", parent_id=URI + "1")],
        1,
    ),
    "Bluesky feed": (
        [
            {
                "cursor": "x",
                "feed": [{"post": sky("1", "a", embed={"record": {"record": {"uri": URI + "9"}}})}],
            },
            {"posts": [sky("2", "b")]},
        ],
        [post(URI + "1", "a", quote_of=URI + "9"), post(URI + "2", "b")],
        0,
    ),
    "Jetstream": (
        [
            {"did": "did:plc:ann", "time_us": 1, "kind": "identity"},
            {
                "did": "did:plc:ann",
                "time_us": 1,
                "kind": "commit",
                "commit": {
                    "operation": "create",
                    "collection": "app.bsky.feed.post",
                    "rkey": "1",
                    "record": {"text": "a", "createdAt": WHEN},
                },
            },
        ],
        [post(URI + "1", "a", "did:plc:ann")],
        1,
    ),
    "Mastodon": (
        [
            {
                "ancestors": [toot("1", "<p>a &amp; b</p>", spoiler_text="cw")],
                "descendants": [toot("2", "", reblog=toot("8", "<p>c</p>"))],
            }
        ],
        [post("1", "cw\n\na & b"), post("2", "c", repost_of="8")],
        0,
    ),
    "YouTube": (
        [
            {
                "kind": "youtube#commentThreadListResponse",
                "items": [
                    {
                        "snippet": {
                            "topLevelComment": comment("1", textOriginal="<3", textDisplay="&lt;3")
                        },
                        "replies": {"comments": [comment("2", textDisplay="a<br>b", parentId="1")]},
                    }
                ],
            }
        ],
        [post("1", "<3"), post("2", "a\nb", parent_id="1")],
        0,
    ),
    "Telegram": (
        [
            {
                "name": "Trams",
                "type": "public_supergroup",
                "id": 55,
                "messages": [
                    {"id": 1, "type": "service", "text": ""},
                    message(2, ["a ", {"type": "bold", "text": "b"}], reply_to_message_id=1),
                    message(3, "c", reply_to_message_id=2, reply_to_peer_id="channel9"),
                    message(4, "d", from_id="user7", forwarded_from=None),
                    message(5, "", rich_message={"blocks": []}),
                ],
            }
        ],
        [
            post("2", "a b", parent_id="1"),
            post("3", "c"),
            post("4", "d", "user7", repost_of="unknown"),
        ],
        2,
    ),
    "ConvoKit": (
        [
            {
                "id": "2",
                "text": "a",
                "speaker": "ann",
                "meta": {},
                "reply-to": "1",
                "timestamp": EPOCH,
            }
        ],
        [post("2", "a", parent_id="1")],
        0,
    ),
}
FOURCAT = {"thread_id": "a", "timestamp": EPOCH, "author": "ann", "subreddit": "s", "body": "text"}
TABLE_CASES = {
    "twarc-csv": (
        {
            "id": "2",
            "referenced_tweets.replied_to.id": "1",
            "text": "a\\nb &amp; c",
            "author.username": "ann",
            "created_at": WHEN,
        },
        post("2", "a\nb & c", parent_id="1"),
    ),
    "minet": (
        {
            "id": "2",
            "timestamp_utc": f"{EPOCH}.0",
            "local_time": "2024-03-04T10:30:00",
            "user_screen_name": "ann",
            "text": "RT @bo: a",
            "retweeted_id": "1",
        },
        post("2", "a", repost_of="1"),
    ),
    "minet with a quoted post": (
        {"id": "2", "timestamp_utc": EPOCH, "user_screen_name": "ann", "quoted_id": "1"}
        | {"quoted_user": "bo", "text": "No « bo: Yes « sic » — https://x.com/bo/status/1 »"},
        post("2", "No", quote_of="1"),
    ),
    "4CAT's Reddit comment": (
        FOURCAT | {"id": "b", "parent": "t3_a", "subject": ""},
        post("t1_b", "text", parent_id="t3_a"),
    ),
    "4CAT's Reddit submission": (
        FOURCAT | {"id": "a", "parent": "", "subject": "Title"},
        post("t3_a", "Title\n\ntext"),
    ),
    "4CAT": (
        {
            "id": "2",
            "thread_id": "1",
            "timestamp": "2024-03-04 09:30:00",
            "author": "ann",
            "body": "a",
            "quote_body": "b",
        },
        post("2", "a"),
    ),
    "Reddit": (
        REDDIT | {"id": "b", "body": "a", "link_id": "t3_a", "parent_id": "a"},
        post("t1_b", "a", parent_id="t3_a"),
    ),
    "Meltwater": (
        {
            "Date": "04-Mar-2024 09:30AM",
            "Opening Text": "b",
            "Hit Sentence": "a",
            "Influencer": "ann",
            "Sentiment": "Positive",
        },
        post("1", "a"),
    ),
    "Brandwatch": (
        {
            "Query Id": "9",
            "Date": "2024-03-04 09:30:00.0",
            "Snippet": "b",
            "Full Text": "a",
            "Author": "ann",
        },
        post("1", "a"),
    ),
}


def lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize("name", JSON_CASES)
def test_json_exports(tmp_path, name):
    records, expected, skipped = JSON_CASES[name]
    corpus = stancekit.read(lines(tmp_path / "a.jsonl", records))
    assert list(post_records(corpus)) == expected
    assert stancekit.inspect(corpus).skipped.total() == skipped


@pytest.mark.parametrize("name", TABLE_CASES)
def test_table_exports(tmp_path, name):
    row, expected = TABLE_CASES[name]
    assert list(post_records(stancekit.read(write_csv(tmp_path / "a.csv", [row])))) == [expected]


def test_a_broken_record_of_an_export_is_reported(tmp_path):
    found = stancekit.inspect(lines(tmp_path / "a.jsonl", [v1("1", text="a"), v1("2"), {"x": 1}]))
    assert (found.posts, [problem.where for problem in found.unreadable_at]) == (
        1,
        ["line 2", "line 3"],
    )


def test_telegram_replies_stay_within_their_chat(tmp_path):
    chats = [
        {"id": 1, "type": "group", "messages": [message(1, "elsewhere")]},
        {
            "id": 2,
            "type": "group",
            "messages": [message(1, "here"), message(2, "re", reply_to_message_id=1)],
        },
    ]
    corpus = stancekit.read(lines(tmp_path / "result.json", [{"chats": {"list": chats}}]))
    assert [post.text for post in corpus.threads.ancestors(list(corpus)[-1])] == ["here"]


def test_a_mastodon_quote_loses_its_link_to_the_quoted_post(tmp_path):
    content = '<p class="quote-inline">RE: <a href="x">https://a.example/1</a></p><p>No.</p>'
    status = {"id": "2", "account": {"acct": "ann"}, "quote": {"quoted_status_id": "1"}}
    (found,) = stancekit.read(lines(tmp_path / "a.jsonl", [status | {"content": content}]))
    assert (found.text, found.quote_of) == ("No.", "1")


def test_x_fields_may_say_post_for_tweet(tmp_path):
    links = [{"type": "retweeted", "id": "1"}, {"type": "replied_to", "id": "3"}]
    page = {
        "data": [{"id": "2", "text": "RT @ann: cut…", "referenced_posts": links}],
        "includes": {"posts": [{"id": "1", "text": "cut…", "note_post": {"text": "whole"}}]},
    }
    (found,) = stancekit.read(lines(tmp_path / "a.jsonl", [page]))
    assert (found.text, found.repost_of, found.parent_id) == ("whole", "1", "3")


def test_wrapped_reddit_comments_with_a_parent_in_base_ten(tmp_path):
    comments = [
        {"id": "j39qjal", "body": "first", "link_id": "t3_a", "parent_id": None},
        {"id": "j39qk00", "body": "second", "link_id": "t3_a", "parent_id": int("j39qjal", 36)},
    ]
    things = [{"kind": "t1", "data": comment} for comment in comments]
    corpus = stancekit.read(lines(tmp_path / "a.jsonl", things))
    assert [post.parent_id for post in corpus] == ["t3_a", "t1_j39qjal"]
