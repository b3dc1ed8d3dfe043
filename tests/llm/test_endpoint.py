from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from synthcore.contracts import RecipeError, ResourceError
from synthcore.llm import Service

SERVICE = Service(
    url="https://api.maker.invalid/v1",
    url_variable="MAKER_URL",
    key_variables=("MAKER_KEY",),
    server_key_variable="OTHER_KEY",
)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        (None, "makers"),
        ("https://eu.api.maker.invalid/v1", "makers"),
        ("http://api.maker.invalid/v1", "others"),
        ("https://not-api.maker.invalid/v1", "others"),
        ("https://api.maker.invalid.example/v1", "others"),
        ("http://127.0.0.1:8000/v1", "others"),
    ],
)
def test_each_address_gets_its_own_key(monkeypatch, url, key):
    monkeypatch.setenv("MAKER_KEY", "makers\n")
    monkeypatch.setenv("OTHER_KEY", "others")
    assert SERVICE.endpoint(url).key() == key


@pytest.mark.parametrize(
    "url", ["localhost:8000", "http://", "http://a:port", "http://me:secret@a", "http://a?k=secret"]
)
def test_a_bad_address_is_refused_and_not_quoted(monkeypatch, url):
    monkeypatch.setenv("MAKER_URL", url)
    with pytest.raises(RecipeError, match="MAKER_URL") as raised:
        SERVICE.endpoint(None)
    assert "secret" not in str(raised.value)


def test_a_key_that_no_header_could_carry_is_refused_and_not_quoted(monkeypatch):
    monkeypatch.setenv("MAKER_KEY", "secret\nsecret")
    with pytest.raises(ResourceError, match="MAKER_KEY") as raised:
        SERVICE.endpoint(None).key()
    assert "secret" not in str(raised.value)


def test_retry_after_may_be_seconds_a_date_or_nonsense():
    def pause(value):
        endpoint = SERVICE.endpoint("http://127.0.0.1")
        return endpoint.http_failure(429, "", {"retry-after": value}).retry_after

    assert [pause(value) for value in ("2", "-2", "soon")] == [2, 0, None]
    assert 3000 < pause(format_datetime(datetime.now(UTC) + timedelta(hours=1))) <= 3600
