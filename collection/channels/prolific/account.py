"""Where in a Prolific account our studies and groups live."""

from django.conf import settings

from collection.channels.errors import AccountProblem
from collection.channels.prolific.client import ProlificClient

PROJECT_TITLE = "Reflect"


def workspace_id(client: ProlificClient) -> str:
    if settings.PROLIFIC_WORKSPACE:
        return str(settings.PROLIFIC_WORKSPACE)
    workspaces = list(client.pages("workspaces/"))
    if len(workspaces) != 1:
        choices = ", ".join(f"{each['id']} ({each.get('title')})" for each in workspaces) or "there is none"
        raise AccountProblem(f"Set REFLECT_PROLIFIC_WORKSPACE to the workspace that pays: {choices}.")
    return str(workspaces[0]["id"])


def project_id(client: ProlificClient) -> str:
    path = f"workspaces/{workspace_id(client)}/projects/"
    found = next((each for each in client.pages(path) if each["title"] == PROJECT_TITLE), None)
    return str((found or client.post(path, {"title": PROJECT_TITLE}, repeatable=False))["id"])


def group_id(client: ProlificClient, name: str) -> str:
    workspace = workspace_id(client)
    groups = client.pages("participant-groups/", workspace_id=workspace)
    found = next((each for each in groups if each["name"] == name), None)
    body = {"name": name, "workspace_id": workspace}
    return str((found or client.post("participant-groups/", body, repeatable=False))["id"])
