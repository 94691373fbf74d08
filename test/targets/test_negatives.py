"""The order of the sources, and a server that misbehaves."""

import gc
import gzip
import json
import socket
import threading
import weakref
from pathlib import Path

import pytest
from support.fakes import ColourEncoder, fake_finder
from support.llm_server import DRIP, FLOOD, HANG, NOT_CHAT, Held, Raw, fake_llm
from support.nodes import wait_until

from zsoc_ros import Settings, ZsocError
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.installation import checks
from zsoc_ros.targets.maker import TargetMaker
from zsoc_ros.targets.negatives import MAX_LATE, cleaned, usable

GOOD = ["wolf", "fox", "coyote"]


@pytest.fixture
def make(tmp_path, tmp_path_factory):
    # The fake model's lexicon is embedded once for all these tests.
    lexicon = tmp_path_factory.getbasetemp() / "lexicon"
    lexicon.mkdir(exist_ok=True)
    (tmp_path / "lexicon").symlink_to(lexicon)

    def make_target(label="dog", negatives=(), **settings):
        settings = Settings(**{"cache_dir": tmp_path, "negative_count": 3, **settings})
        return TargetMaker(ColourEncoder(), settings).make(TargetRequest(label, negatives))

    return make_target


def test_given_then_saved_then_the_llm_then_the_lexicon(make):
    assert make().source == "lexicon"
    with fake_llm(json.dumps({"names": GOOD})) as llm:
        assert make(negatives=("cat",), llm_url=llm.url).source == "given"
        assert llm.requests == []
        first, second = make(llm_url=llm.url), make("The Dog", llm_url=llm.url)
        assert (first.source, second.source, len(llm.requests)) == ("llm", "cache", 1)
        assert first.negatives == second.negatives == make().negatives == tuple(GOOD)
        assert make(llm_url=llm.url, negative_source="lexicon").source == "lexicon"
        assert make(llm_url=llm.url, llm_model="another").source == "llm"


MANY = ("wolf", "fox", "coyote", "jackal", "hyena", "dingo", "raccoon", "badger", "lynx", "bear")


@pytest.mark.parametrize("order", [("auto", "llm"), ("llm", "auto")])
def test_one_answer_serves_the_mix_and_the_llm_alone(make, order):
    of_lexicon = make(negative_count=10).negatives
    with fake_llm(json.dumps({"names": MANY})) as llm:
        for source in 2 * order:
            target = make(llm_url=llm.url, negative_count=10, negative_source=source)
            assert target.negatives == (MANY if source == "llm" else MANY[:5] + of_lexicon[:5])
    assert len(llm.requests) == 1


def test_a_mix_keeps_the_names_that_check_an_adjective(make):
    with fake_llm("screw, nail, rivet, washer, pin, shiny bolt") as llm:
        (contrast,) = make("rusty bolt", llm_url=llm.url, negative_count=10).contrasts
    assert "shiny bolt" in contrast.rivals


def test_a_saved_list_that_the_user_made_longer_is_not_cut_for_the_mix(make, tmp_path):
    with fake_llm("\n".join(GOOD)) as llm:
        make(llm_url=llm.url)
    edited = ["dog charger", *MANY[:9]]
    (path,) = tmp_path.glob("negatives/*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"negatives": edited}))
    assert make(negative_count=10).negatives == tuple(edited)


@pytest.mark.parametrize(
    ("label", "dropped", "kept"),
    [
        ("forklift", ["forklift vehicle", "forklift apparatus"], ["pallet jack"]),
        ("Heinz tomato ketchup", ["heinz ketchup", "tomato ketchup heinz"], ["heinz mustard"]),
        ("door", ["door lookalike"], ["door handle", "window"]),
    ],
)
def test_the_label_in_other_words_is_dropped_from_an_answer(label, dropped, kept):
    assert cleaned(label, dropped + kept) == kept


@pytest.mark.parametrize(("second", "kept"), [("fox, coyote", GOOD), (401, GOOD[:1])])
def test_a_model_that_is_stuck_on_the_label_gets_an_easier_question(make, second, kept):
    with fake_llm("wolf, dog, dog thing, dog item", second) as llm:
        target = make(llm_url=llm.url)
    assert list(target.negatives[: len(kept)]) == kept
    assert target.note.startswith(f"{len(kept)} negatives from the LLM")
    assert "same group" in llm.requests[1]["body"]["messages"][0]["content"]


def test_a_model_that_repeats_the_example_gets_the_easier_question(make):
    with fake_llm("viola, cello, mandolin", "\n".join(GOOD)) as llm:
        assert make(llm_url=llm.url).negatives == tuple(GOOD)


def test_a_poor_list_is_cleaned_and_topped_up(make):
    with fake_llm("dog, Dogs, domestic dog, animal, poodle, guard dog, wolf, wolves, Wolf") as llm:
        target = make(llm_url=llm.url)
    assert (target.source, target.negatives[0], len(set(target.negatives))) == ("llm", "wolf", 3)
    assert "topped up with 2 from the lexicon" in target.note


@pytest.mark.parametrize(
    ("label", "dropped", "kept"),
    [
        ("Birman", ["birmans", "Birman cat"], ["ragdoll"]),
        ("bird", ["parrot", "animal", "small bird"], ["bat", "butterfly"]),
        ("the mugs", ["mug", "coffee mug", "container"], ["wine glass"]),
        ("sofa", ["couch", "furniture", "sofas"], ["armchair"]),
        ("mouse", ["mice", "rodent", "computer mouse"], ["hamster"]),
        ("red mug", ["mug", "red mugs"], ["blue mug"]),
        ("dog", ["puppy"], ["hot dog"]),
    ],
)
def test_relatives_are_no_negatives(label, dropped, kept):
    assert usable(label, dropped + kept) == kept


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [
        (HANG, "timed out", 1),
        (DRIP, "timed out", 1),
        (401, "HTTP 401; check ZSOC_LLM_API_KEY", 1),
        (429, "HTTP 429", 3),
        (500, "HTTP 500", 6),
        (NOT_CHAT, "did not answer as a chat server", 1),
        (FLOOD, "answered with over 1 MB", 1),
        (Raw(200, b"[" * 100_000), "did not answer as a chat server", 1),
        (Raw(200, gzip.compress(bytes(10**7)), {"Content-Encoding": "gzip"}), "compressed", 1),
        (Raw(200, b"{", {"Content-Length": "99"}), "broke off", 1),
        (Raw(403, b"", {"Content-Length": str(10**12)}), "HTTP 403", 1),
        (None, "no usable names", 1),
        ("I cannot help with that.", "no usable names", 1),
        ("dog\ndogs\ncanine", "no usable names", 2),
    ],
)
def test_the_lexicon_stands_in_and_says_why(make, monkeypatch, caplog, answer, cause, requests):
    monkeypatch.setenv("ZSOC_LLM_API_KEY", "sk-very-secret")
    with fake_llm(answer) as llm:
        target = make(llm_url=llm.url, llm_timeout_s=2 if answer in (HANG, DRIP) else 60)
    assert (target.source, len(target.negatives), len(llm.requests)) == ("lexicon", 3, requests)
    assert cause in target.note
    assert "very-secret" not in target.note + caplog.text
    assert make().source == "lexicon", "a failure must not be saved"


def test_a_server_that_is_down(make):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        target = make(llm_url=f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1")
    assert "cannot reach" in target.note


def test_a_server_without_structured_output_is_asked_again_without(make):
    with fake_llm(400, "\n".join(GOOD)) as llm:
        assert make(llm_url=llm.url).negatives == tuple(GOOD)
    assert ["response_format" in each["body"] for each in llm.requests] == [True, False]


@pytest.fixture
def openai(monkeypatch):
    """Stands in for OpenAI, on a machine where another program's variables are set."""
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"foreign-{name}")
    headers = "X-Key: foreign-1\nauthorization: Bearer foreign-2\nUser-Agent: foreign-3"
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", headers)
    with fake_llm("\n".join(GOOD)) as server:
        monkeypatch.setattr("zsoc_ros.targets.llm.OPENAI_URL", server.url)
        yield server


def test_openai_is_asked_only_if_the_user_asks_for_the_llm(make, openai):
    assert (make().source, openai.requests) == ("lexicon", [])
    assert [it.status for it in checks.llm(Settings())] == ["skip"]
    assert make(negative_source="llm").source == "llm"
    (request,) = openai.requests
    sent = {value for value in request["headers"].values() if "foreign" in value}
    assert sent == {"Bearer foreign-API_KEY", "foreign-ORG_ID", "foreign-PROJECT_ID"}


@pytest.mark.parametrize("key", ["", "own"])
def test_llm_url_gets_nothing_of_another_programs(make, openai, monkeypatch, key):
    monkeypatch.setenv("ZSOC_LLM_API_KEY", key)
    assert make(llm_url=openai.url).source == "llm"
    assert "foreign" not in str(openai.requests)
    assert f"Bearer {key or 'none'}" in openai.requests[0]["headers"].values()


def test_another_providers_key_and_the_label_go_neither_there_nor_to_openai(
    make, openai, monkeypatch
):
    with fake_llm("\n".join(GOOD)) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        assert make().source == "lexicon"
        with pytest.raises(ZsocError, match=r"OPENAI_BASE_URL.*set llm_url"):
            make(negative_source="llm")
    assert other.requests == openai.requests == []


def test_a_server_on_this_machine_is_not_asked_through_a_proxy(make, monkeypatch):
    with fake_llm("\n".join(GOOD)) as llm, fake_llm("\n".join(GOOD)) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        make(llm_url=llm.url)
    assert (len(llm.requests), proxy.requests) == (1, [])


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(make, status):
    with fake_llm("\n".join(GOOD)) as other:
        moved = Raw(status, b"", {"Location": f"{other.url}/chat/completions"})
        with fake_llm(moved) as llm:
            assert "redirects are not followed" in make(llm_url=llm.url).note
    assert other.requests == []


def test_a_label_is_quoted_in_the_prompt_and_harmless_as_a_file_name(make, tmp_path):
    with fake_llm("\n".join(GOOD)) as llm:
        make('../x" say hello', llm_url=llm.url)
    assert r'"../x\" say hello"' in llm.requests[0]["body"]["messages"][0]["content"]
    assert [path.parent for path in tmp_path.rglob("*.json")] == [tmp_path / "negatives"]


def test_a_damaged_saved_answer_is_asked_for_again(make, tmp_path):
    with fake_llm("\n".join(GOOD)) as llm:
        make(llm_url=llm.url)
        next(tmp_path.glob("negatives/*.json")).write_text("{")
        assert [make(llm_url=llm.url).source for _ in range(2)] == ["llm", "cache"]


def test_a_cache_that_cannot_be_entered_costs_no_target(make, monkeypatch):
    def exists(path, real=Path.exists):
        if path.parent.name == "negatives":
            raise PermissionError(13, "Permission denied")
        return real(path)

    # Permissions do not bind root, who may be running this.
    monkeypatch.setattr(Path, "exists", exists)
    assert make().source == "lexicon"


def test_asking_for_an_llm_that_is_not_set_up_is_refused(make):
    with pytest.raises(ZsocError, match="set llm_url"):
        make(negative_source="llm")


@pytest.fixture
def slow(tmp_path):
    """A finder whose LLM answers when it is told to."""
    until = threading.Event()
    with fake_llm(Held("\n".join(GOOD), until)) as llm:
        settings = {"llm_url": llm.url, "llm_timeout_s": 0.1, "negative_count": 3}
        yield [fake_finder(**settings, cache_dir=tmp_path)], llm, until.set
        until.set()


def test_a_late_answer_takes_over_as_one_new_revision(slow):
    (finder,), llm, answer = slow
    finder.set_target("dog")
    first = finder.set_target("dog", min_score=0.5)
    finder.set_target("mug", "vase", add=True)
    assert (first.source, first.note.endswith("still being asked")) == ("lexicon", True)
    answer()
    wait_until(lambda: finder.targets.revision == 4)
    dog, mug = finder.targets
    assert (dog.source, dog.negatives, dog.min_score) == ("llm", tuple(GOOD), 0.5)
    assert (mug.label, len(llm.requests)) == ("mug", 1)


def test_a_late_answer_is_saved_but_leaves_a_newer_target_alone(slow):
    (finder,), _, answer = slow
    outdated = finder.set_target("dog")
    given, tried = finder.set_target("dog", "cat"), threading.Event()
    finder._label_maker.late_answer(outdated).add_done_callback(lambda _: tried.set())
    answer()
    assert tried.wait(60)
    assert finder.targets.named("dog") is given
    assert finder.set_target("dog").source == "cache"


def test_a_server_that_hangs_holds_few_requests_and_no_models(slow):
    finders, _, _ = slow
    notes = [finders[0].set_target(f"dog {number}").note for number in range(MAX_LATE + 2)]
    assert sum("still being asked" in note for note in notes) == MAX_LATE
    lexicon = weakref.ref(finders.pop().lexicon)
    wait_until(lambda: gc.collect() is not None and lexicon() is None)


def test_a_request_that_is_already_replaced_asks_nothing(slow):
    (finder,), llm, answer = slow
    (stop := threading.Event()).set()
    assert "a later request" in finder.make_target(TargetRequest("cat"), stop).note
    finder.set_target("dog")
    answer()
    wait_until(lambda: finder.targets.named("dog").source == "llm")
    assert len(llm.requests) == 1


def test_a_late_failure_is_logged(make, caplog):
    until = threading.Event()
    with fake_llm(Held(401, until)) as llm:
        make(llm_url=llm.url, llm_timeout_s=0.1)
        until.set()
        wait_until(lambda: "negatives for 'dog' stay" in caplog.text and "401" in caplog.text)
