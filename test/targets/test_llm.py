import pytest

from zsoc_ros.targets.llm import Llm, LlmError


@pytest.mark.parametrize("url", ["http://me:secret@127.0.0.1:PORT/v1", "http://[::1/v1"])
def test_a_malformed_url_is_a_failure_for_which_the_lexicon_can_stand_in(url):
    with pytest.raises(LlmError, match="check llm_url") as raised:
        Llm(url, "any", 10.0, "").look_alikes("dog", 3)
    assert "secret" not in str(raised.value)
