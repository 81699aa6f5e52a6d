"""The pages that an MTurk worker's browser sees."""

from html import escape
from urllib.parse import parse_qs, urlencode

from tests.standins.base import NotAllowed, Reply

RESERVED = {"assignmentId", "hitId", "workerId", "turkSubmitTo"}


def page(title, content="", status=200):
    title = escape(title)
    html = f'<!doctype html><html lang="en"><title>{title}</title><h1>{title}</h1>{content}</html>'
    return Reply(status, html, {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"})


def link(path, **query):
    return escape(f"/worker/{path}?{urlencode(query)}")


def respond(market, request):
    route = (request.method, request.path)
    worker, hit_id = request.query.get("worker"), request.query.get("hit")
    try:
        if route == ("POST", "/mturk/externalSubmit"):
            return external_submit(market, request)
        if worker and route == ("GET", "/worker/"):
            return hit_list(market, worker)
        if worker and hit_id in market.hits:
            if route == ("GET", "/worker/hit/"):
                return hit_page(market, hit_id, worker)
            actions = {
                ("POST", "/worker/accept/"): market.accept,
                ("POST", "/worker/return/"): market.give_back,
            }
            if route in actions:
                actions[route](hit_id, worker)
                return Reply(303, "", {"Location": f"/worker/hit/?{urlencode(request.query)}"})
    except NotAllowed as reason:
        return page("There was a problem", f"<p>{escape(str(reason))}</p>", 400)
    return page("Not found", "<p>Start at /worker/?worker=AWORKER1</p>", 404)


def external_submit(market, request):
    form = parse_qs(request.body.decode(errors="replace"), keep_blank_values=True)
    fields = {name: "|".join(values) for name, values in form.items() if name not in RESERVED}
    market.submit(form.get("assignmentId", [""])[0], fields)
    return page("HIT submitted")


def hit_list(market, worker):
    rows = "".join(
        f"<li>{escape(market.hits[hit_id]['Title'])}, ${market.hits[hit_id]['Reward']} "
        f'<a href="{link("hit/", worker=worker, hit=hit_id)}">Preview</a></li>'
        for hit_id in market.available(worker)
    )
    return page(f"HITs for {worker}", f"<ul>{rows}</ul>" if rows else "<p>No HITs are available.</p>")


def hit_page(market, hit_id, worker):
    accepted = market.accepted_url(hit_id, worker)
    action = "Return" if accepted else "Accept"
    return page(
        market.hits[hit_id]["Title"],
        f'<form method="post" action="{link(action.lower() + "/", worker=worker, hit=hit_id)}">'
        f'<button>{action}</button> <a href="{link("", worker=worker)}">All HITs</a></form>'
        f'<iframe title="Task" src="{escape(accepted or market.preview_url(hit_id))}" '
        'sandbox="allow-scripts allow-forms allow-same-origin" style="width: 100%; height: 80vh"></iframe>',
    )
