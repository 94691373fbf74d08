import time
from email.utils import formatdate

import pytest
from support.llm_server import HANG, Raw, cut_off, fake_llm

from zsoc_ros.targets.llm import Llm, LlmError


@pytest.mark.parametrize("url", ["http://me:secret@127.0.0.1:PORT/v1", "http://[::1/v1"])
def test_a_malformed_url_is_a_failure_for_which_the_lexicon_can_stand_in(url):
    with pytest.raises(LlmError, match="check llm_url") as raised:
        Llm(url, "any", 10.0, "").look_alikes("dog", 3)
    assert "secret" not in str(raised.value)


def ask(url, key="", timeout_s=60.0):
    return Llm(url, "any", timeout_s, key).look_alikes("dog", 2)


def ollama(body):
    return "wolf, fox" if body.get("reasoning_effort") == "none" else cut_off("")


def thinks_regardless(body):
    if "reasoning_effort" in body:
        return 400
    return cut_off("<think>A, b") if "max_tokens" in body else "<think>Hm.</think>wolf, fox"


def openai_by_proxy(body):
    return 400 if {"max_tokens", "temperature"} & set(body) else "wolf, fox"


def takes_no_options(body):
    return "wolf, fox" if set(body) == {"model", "messages"} else 422


def crashes_on_a_schema(body):
    return 500 if "response_format" in body else "wolf, fox"


@pytest.mark.parametrize(
    "server", [ollama, thinks_regardless, openai_by_proxy, takes_no_options, crashes_on_a_schema]
)
def test_each_kind_of_server_is_asked_in_a_way_that_it_takes(server):
    with fake_llm(server) as llm:
        assert ask(llm.url) == ["wolf", "fox"]


def test_a_model_that_never_stops_thinking_is_named_as_the_cause():
    with fake_llm(cut_off(None)) as llm, pytest.raises(LlmError, match="ran out of tokens"):
        ask(llm.url)
    assert len(llm.requests) == 2


@pytest.mark.parametrize("text", ["1. wolf\n2. fox\n3. coy", '{"names": ["wolf", "fox", "coy'])
def test_a_name_that_was_cut_off_is_dropped(text):
    with fake_llm(cut_off(text)) as llm:
        assert ask(llm.url) == ["wolf", "fox"]


def test_the_whole_address_of_an_azure_deployment():
    path = "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    with fake_llm("wolf, fox") as llm:
        ask(llm.url.removesuffix("/v1") + path, "key")
    assert (llm.requests[0]["path"], llm.requests[0]["headers"]["api-key"]) == (path, "key")


def test_the_pause_that_a_server_asks_for_is_kept():
    asked_s = []

    def limited(_body):
        asked_s.append(time.monotonic())
        is_early = asked_s[-1] - asked_s[0] < 1
        return Raw(429, b"", {"Retry-After": "1"}) if is_early else "wolf, fox"

    with fake_llm(limited) as llm:
        assert ask(llm.url) == ["wolf", "fox"]
    assert len(asked_s) == 2


@pytest.mark.parametrize("pause", ["3600", formatdate(time.time() + 86_400, usegmt=True)], ids="sd")
def test_a_pause_past_the_limit_ends_the_request(pause):
    busy = Raw(429, b"", {"Retry-After": pause})
    with fake_llm(busy) as llm, pytest.raises(LlmError, match="rate limit"):
        ask(llm.url)
    assert len(llm.requests) == 1


def test_a_question_that_has_timed_out_is_not_sent_again():
    with fake_llm(HANG) as llm:
        with pytest.raises(LlmError, match="timed out"):
            Llm(llm.url, "any", 60.0, "").start("Name two.", 2, limit_s=1.0).result(60)
        assert len(llm.requests) <= 1
