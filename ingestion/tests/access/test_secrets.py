"""References, Key Vault and Entra sign-in, against loopback servers that follow the published protocols."""

import json
import os
import sys
import time
from unittest.mock import Mock

import pytest
import yaml

from grifo.access import entra, secrets
from grifo.access.entra import entra_token
from grifo.config.credential import Credential
from grifo.core.errors import GrifoError
from support.http import Reply, http_server, loopback_certificate
from support.searching import places_holding
from support.storage import entra_like_token

SCOPE = "https://api.fabric.microsoft.com/.default"
PRINCIPAL = {"type": "service_principal", "tenant_id": "tenant", "client_id": "app", "client_secret": "${APP_SECRET}"}


@pytest.fixture(autouse=True)
def signed_out(monkeypatch):
    monkeypatch.setattr(entra, "_tokens", {})
    entra._client.cache_clear()


@pytest.fixture
def azure(tmp_path, monkeypatch):
    """Entra and Key Vault in one."""

    def answer(request):
        if request.path.endswith("openid-configuration"):
            base = f"{server.url}/tenant"
            return {"token_endpoint": f"{base}/token", "authorization_endpoint": base, "issuer": f"{base}/v2.0"}
        if request.path == "/tenant/token":
            if request.form["client_secret"] != "planted-app-secret":
                return Reply({"error": "invalid_client", "error_description": f"AADSTS7000215: {request.form}"}, 401)
            return {"access_token": f"planted {request.form['scope']}", "expires_in": 3600, "token_type": "Bearer"}
        if request.headers["Authorization"] != "Bearer planted https://vault.azure.net/.default":
            return Reply(status=401)
        return {"value": "planted-in-the-vault"} if request.path == "/secrets/api" else Reply(status=404)

    certificate = loopback_certificate(tmp_path)
    with http_server(answer, certificate) as server:
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate[0]))
        monkeypatch.setenv("AZURE_AUTHORITY_HOST", server.url)
        monkeypatch.setenv("APP_SECRET", "planted-app-secret")
        yield server


def test_a_secret_from_key_vault_is_used_and_shown_nowhere(project, azure):
    def declare(secret):
        auth = {"type": "bearer", "token": f"${{keyvault:{azure.url}/secrets/{secret}}}"}
        config = {"source_type": "rest", "connection": {"base_url": api.url, "auth": auth}}
        project.declare(config=config, endpoint="/orders")

    project.write("grifo.yml", yaml.safe_dump({"environments": {"dev": {"credential": PRINCIPAL}}}))
    with http_server(lambda request: Reply(dict(request.headers), 400)) as api:
        declare("api")
        results = [project.grifo("ingest", "--log-format", "json", expect=1)]
        api.answer = lambda _: [{"id": 1}]
        results.append(project.grifo("ingest"))
        declare("absent")
        results.append(project.grifo("ingest", expect=1))
    assert {request.headers["Authorization"] for request in api.requests} == {"Bearer planted-in-the-vault"}
    assert "Key Vault answered 404" in results[-1].err
    assert not any("planted" in result.out + result.err for result in results)
    assert places_holding(project.root, "planted") == []
    assert places_holding(project.root, "Bearer ***")


def test_a_vault_is_named_by_its_name(monkeypatch):
    get = Mock(return_value=Mock(status_code=200, json=lambda: {"value": "planted-by-name"}))
    monkeypatch.setattr("requests.get", get)
    monkeypatch.setattr(secrets, "entra_token", lambda *_: "token")
    assert secrets.resolve("a ${keyvault:kv-data/crm-url} z") == "a planted-by-name z"
    assert get.call_args.args[0] == "https://kv-data.vault.azure.net/secrets/crm-url"


def test_a_refused_sign_in_names_its_code_and_not_the_secret(azure, monkeypatch, capfd):
    monkeypatch.setenv("APP_SECRET", "planted-wrong-secret")
    with pytest.raises(GrifoError, match="AADSTS7000215") as refusal:
        entra_token(Credential(**PRINCIPAL), SCOPE)
    assert not refusal.value.transient
    assert "planted" not in f"{refusal.value} {refusal.value.detail} {capfd.readouterr()}"


def test_azure_cli(tmp_path, monkeypatch):
    grant = json.dumps({"accessToken": "from-the-cli", "expires_on": int(time.time()) + 3600})
    (tmp_path / "az").write_text(f"#!/bin/sh\necho '{grant}'\n")
    (tmp_path / "az").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert entra_token(Credential("azure_cli"), SCOPE) == "from-the-cli"


def test_a_notebook_token_is_kept_until_it_is_about_to_end(monkeypatch):
    tokens = [entra_like_token(60), entra_like_token(3600)]
    notebook = Mock(**{"credentials.getToken.side_effect": tokens})
    monkeypatch.setitem(sys.modules, "notebookutils", notebook)
    assert [entra_token(Credential("notebook"), SCOPE) for _ in range(3)] == [*tokens, tokens[1]]
    notebook.credentials.getToken.assert_called_with("pbi")


def test_managed_identity_is_used_only_when_chosen(monkeypatch):
    identity = Mock(**{"return_value.get_token.return_value": ("from-the-host", time.time() + 3600)})
    monkeypatch.setattr("azure.identity.ManagedIdentityCredential", identity)
    for credential in (None, Credential("sas", token="${SAS}")):
        with pytest.raises(GrifoError, match="needs a Microsoft Entra sign-in"):
            entra_token(credential, SCOPE)
    identity.assert_not_called()
    assert entra_token(Credential("managed_identity", client_id="app"), SCOPE) == "from-the-host"


def test_a_variable_that_is_not_set_is_named(project):
    project.declare(config={"source_type": "relational", "connection": {"url": "${ABSENT_URL}"}}, table="orders")
    project.grifo("validate")
    assert "ABSENT_URL is not set" in project.ingest(expect=1)[0]["message"]


API = {"base_url": "https://api.example.com"}


@pytest.mark.parametrize(
    ("connection", "entity"),
    [
        ({"url": "postgresql://ana:planted@db/crm"}, {"table": "t"}),
        ({"url": "postgresql://db/crm?password=planted"}, {"table": "t"}),
        ({"odbc": "DSN=erp;PWD={planted}"}, {"table": "t"}),
        (API | {"auth": {"type": "bearer", "token": "planted"}}, {"endpoint": "/"}),
        (API | {"auth": {"type": "api_key", "key": "planted"}}, {"endpoint": "/"}),
        (API | {"headers": {"Authorization": "Bearer planted"}}, {"endpoint": "/"}),
        (API | {"headers": {"X-Api-Key": "planted"}}, {"endpoint": "/"}),
        (API, {"endpoint": "/", "params": {"access_token": "planted"}}),
        (API, {"endpoint": "/orders?apikey=planted"}),
        ({"credential": {"type": "sas", "token": "planted"}}, {"path": "data"}),
    ],
)
def test_a_literal_secret_fails_validation_unseen(project, connection, entity):
    source_type = "rest" if "endpoint" in entity else "file" if "path" in entity else "relational"
    project.declare(config={"source_type": source_type, "connection": connection}, **entity)
    result = project.grifo("validate", expect=2)
    assert "holds a literal" in result.out + result.err
    assert "planted" not in result.out + result.err


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        ({"credential": {"type": "service_principal", "client_id": "app"}}, "needs 'client_secret'"),
        ({"credential": {"type": "notebook", "client_id": "app"}}, "'client_id' means nothing"),
        ({"bronze": "gs://lake/bronze"}, "'bronze' is a folder, abfss://"),
        ({"bronze": "s3://lake/bronze"}, "needs a 'credential' of type access_key"),
    ],
)
def test_an_environment_s_storage_is_checked(project, environment, words):
    project.write("grifo.yml", yaml.safe_dump({"environments": {"dev": environment}}))
    result = project.grifo("validate", expect=2)
    assert words in result.out + result.err
