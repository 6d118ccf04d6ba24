"""No spelling of a secret in a URL reaches a file or a message."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.errors import EtabliError
from etabli.core.tracking_uri import tracking_uri
from etabli.core.urls import mask_secrets, secrets_in, without_secrets
from etabli.settings.loader import validate_section
from etabli.settings.sections import Compute, Tracking

WITH_SECRETS = {
    "postgresql://user:s3cret@host:1/db": "postgresql://user@host:1/db",
    "postgresql://me@corp.com:s3cret@host/db": "postgresql://me@corp.com@host/db",
    "postgresql://user:a/s3cret@x#y@host/db": "postgresql://user@host/db",
    "postgresql://user:a?b=s3cret@host/db": "postgresql://user@host/db",
    "postgresql://user:[s3cret@[::1]:5/db": "postgresql://user@[::1]:5/db",
    "https://s3cret@host/mlflow": "https://host/mlflow",
    "https://s3cret:x-oauth-basic@host": "https://host",
    "mysql://host/db?passwd=s3cret&charset=utf8": "mysql://host/db?charset=utf8",
    "postgresql://host/db?sslmode=require&sslpassword=s3cret": "postgresql://host/db?sslmode=require",
    "mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Ds3cret": "mssql+pyodbc:///",
    "mssql://host;database=d;PWD=s3cret": "mssql://host;database=d",
    "https://host/path?sv=1&sig=s3cret": "https://host/path?sv=1",
}
WITHOUT = [
    "sqlite:///C:/me@work/mlflow.db",
    "postgresql://user@host:5432/db?user=me@corp&design=1",
    "http://127.0.0.1:5000",
    "databricks",
]


@pytest.mark.parametrize(("url", "public"), WITH_SECRETS.items())
def test_a_secret_is_removed_masked_and_refused_in_the_settings(url, public):
    assert without_secrets(url) == public and not secrets_in(public)
    assert "s3cret" not in str(EtabliError(f"no answer from {url} today"))
    for section, key in ((Tracking, "uri"), (Compute, "scheduler")):
        with pytest.raises(EtabliError, match="leave the password out") as refusal:
            validate_section(section, {key: url})
        assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("url", WITHOUT)
def test_an_address_with_no_secret_stays_as_it_is(url):
    assert without_secrets(url) == mask_secrets(url) == url and not secrets_in(url)


@given(st.text("ab1@:/?#&%[] é", max_size=8), st.text("ab1@:/?#&%[] é", max_size=8))
def test_any_password_is_removed(before, after):
    url = f"postgresql://user:{before}s3cret{after}@host:5432/db"
    assert without_secrets(url) == "postgresql://user@host:5432/db"
    assert "s3cret" not in mask_secrets(f"failed: {url}", url)


def test_a_password_is_sent_only_to_the_address_that_it_was_given_for(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://me:s3cret@one/")
    assert tracking_uri("https://one/", tmp_path) == "https://me:s3cret@one/"
    assert tracking_uri("https://other/", tmp_path) == "https://other/"
