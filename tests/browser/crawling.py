"""Finds every kind of page in the admin, by following its links."""

import re
from urllib.parse import urlsplit

# These addresses give a file, or end the session.
NO_PAGE = re.compile(r"/export/\w|/report/|/paper|/csv/|/file/|\.(svg|yaml|csv|zip)$|/logout/|/django-rq/")
# Of a page's addresses that differ by a query, these keys make another kind of page.
TELLING_KEYS = re.compile(r"study__id__exact|batch__id__exact|system__id__exact")


def kind_of(url):
    """Pages of one route are of one kind, except that each study has its own."""
    parts = urlsplit(url)
    path = re.sub(r"(?<!/study)/\d+(?=/)", "/N", parts.path)
    return path + "?narrowed" * bool(TELLING_KEYS.search(parts.query) and not path.endswith("/change/"))


def every_page(page, *addresses, kind=kind_of):
    """Opens one link of each kind that can be reached from these addresses, and yields the page's kind."""
    root = addresses[0].partition("/admin/")[0] + "/admin/"
    waiting, seen = list(addresses), set(map(kind, addresses))
    while waiting:
        response = page.goto(url := waiting.pop(0))
        assert response.status == 200, url
        for link in page.locator("a[href]").evaluate_all("all => all.map(each => each.href.split('#')[0])"):
            if link.startswith(root) and not NO_PAGE.search(urlsplit(link).path) and kind(link) not in seen:
                seen.add(kind(link))
                waiting.append(link)
        yield kind(page.url)
