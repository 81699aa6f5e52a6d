"""The admin's actions, as its pages send them."""

from urllib.parse import urljoin

from django.urls import reverse

from tests.support.people import Page


def page_of(response):
    assert response.status_code == 200
    return Page(response.request["PATH_INFO"], 200, response.text, response.headers)


def post_action(client, study_id, name, **fields):
    """Posts to an action's address, whether or not a page still has its button."""
    return page_of(client.post(reverse("admin:study_action", args=[study_id, name]), fields, follow=True))


def press(client, page, label, **typed):
    """Sends the form of the last button whose text starts with the label, as a browser would."""
    button = [each for each in page.tree.iter("button") if each.text_content().strip().startswith(label)][-1]
    form = page.one(f"#{button.get('form')}") if button.get("form") else next(button.iterancestors("form"))
    own = {button.get("name"): button.get("value", "")} if button.get("name") else {}
    url = urljoin(page.url, button.get("formaction") or form.get("action") or "")
    return page_of(client.post(url, dict(form.form_values()) | own | typed, follow=True))
