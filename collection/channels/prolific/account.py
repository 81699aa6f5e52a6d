"""Where in a Prolific account our studies and groups live."""

from typing import Any

from django.conf import settings

from collection.channels.errors import AccountProblem
from collection.channels.prolific.client import ProlificClient
from collection.channels.prolific.replies import Named

PROJECT_TITLE = "Reflect"


def workspace_id(client: ProlificClient) -> str:
    if settings.PROLIFIC_WORKSPACE:
        return str(settings.PROLIFIC_WORKSPACE)
    workspaces = list(client.each(Named, "workspaces/"))
    if len(workspaces) != 1:
        choices = ", ".join(f"{each.id} ({each.name})" for each in workspaces) or "there is none"
        raise AccountProblem(f"Set REFLECT_PROLIFIC_WORKSPACE to the workspace that pays: {choices}.")
    return workspaces[0].id


def find(client: ProlificClient, name: str, path: str, **query: Any) -> str | None:
    """The id of what the list has under this name. While an item can't be read, nothing counts as absent."""
    return next((each.id for each in client.each(Named, path, **query) if each.name == name), None)


def create(client: ProlificClient, path: str, body: dict[str, Any]) -> str:
    return client.ask(Named, path, body, repeatable=False).id


def project_id(client: ProlificClient) -> str:
    path = f"workspaces/{workspace_id(client)}/projects/"
    return find(client, PROJECT_TITLE, path) or create(client, path, {"title": PROJECT_TITLE})


def group_id(client: ProlificClient, name: str) -> str:
    path, place = "participant-groups/", {"workspace_id": workspace_id(client)}
    return find(client, name, path, **place) or create(client, path, {"name": name, **place})
