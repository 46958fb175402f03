"""Microsoft's fabric-cicd publishes the generated folder. Its HTTP module is replaced, so nothing is sent."""

import base64
import json
import sys
from types import SimpleNamespace

import requests
import yaml
from azure.core.credentials import AccessToken

from support.fabric import WORKSPACE, item_id


def test_fabric_cicd_fills_in_each_placeholder_and_binds_the_report(tenant, tmp_path, monkeypatch):
    project, published = tenant.project, {}
    project.write("dbt_project.yml", "name: own")
    tenant.configure(warehouse="main", gold_warehouse="star")
    project.grifo("fabric")

    def answer(method, url, json, **_):
        if method == "POST":
            parts = json["definition"]["parts"]
            published[json["type"]] = {part["path"]: base64.b64decode(part["payload"]).decode() for part in parts}
            return reply({"id": item_id(json["type"])}, 201)
        kinds = [("Warehouse", "main"), ("Warehouse", "star"), *((kind, "Grifo") for kind in published)]
        items = [
            {"type": k, "displayName": n, "description": "", "id": item_id(k if n == "Grifo" else n)} for k, n in kinds
        ]
        return reply({"capacityId": "1", "value": items if url.endswith("/items") else []}, 200)

    # Importing it sets a hook, and starts a log in the current folder.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(requests, "request", answer)
    from fabric_cicd import FabricWorkspace, publish_all_items

    publish_all_items(
        FabricWorkspace(
            workspace_id=WORKSPACE,
            environment="prod",
            repository_directory=str(project.root / "fabric"),
            token_credential=SimpleNamespace(get_token=lambda *_: AccessToken("token", 2**32)),
        )
    )
    assert f"/{WORKSPACE}/{item_id('star')}" in published["SemanticModel"]["definition/expressions.tmdl"]
    (schedule,) = json.loads(published["Notebook"][".schedules"])["schedules"]
    assert (schedule["enabled"], schedule["configuration"]["interval"]) == (True, 10)
    assert item_id("SemanticModel") in published["Report"]["definition.pbir"]
    assert 'bronze_db.Lakehouse/Files/notebook/prod.zip"' in published["Notebook"]["notebook-content.py"]


def test_each_environment_turns_on_the_schedule_of_at_most_one_notebook(project):
    def on_fabric(name, **more):
        fabric = {"workspace_id": WORKSPACE, "warehouse": name}
        return {"bronze": f"{name}/bronze", "metadata": f"{name}/metadata", "fabric": fabric, **more}

    environments = {
        "prod": on_fabric("prod"),
        "large": on_fabric("large", executor={"type": "spark"}),
        "mine": on_fabric("mine", read_only=True),
    }
    project.write("grifo.yml", yaml.safe_dump({"environments": environments}))
    project.write("dbt_project.yml", "name: own")
    project.grifo("fabric")
    switches = yaml.safe_load((project.root / "fabric/parameter.yml").read_text())["key_value_replace"]
    assert {one["item_name"]: one["replace_value"] for one in switches} == {
        "Grifo": {"prod": True},
        "GrifoSpark": {"large": True},
    }
    files = project.root.glob("fabric/*.Notebook/.schedules")
    assert [json.loads(file.read_text())["schedules"][0]["enabled"] for file in files] == [False, False]


def reply(body, status):
    response = requests.Response()
    response.status_code, response._content = status, json.dumps(body).encode()
    response.headers["Content-Type"] = "application/json"
    return response
