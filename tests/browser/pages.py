from axe_playwright_python.sync_playwright import Axe

PHONE = {"width": 375, "height": 667}


def assert_accessible(page, within=None):
    results = Axe().run(page, context=within)
    assert results.violations_count == 0, results.generate_report()


def log_in(page, site_url, password, name="admin"):
    page.goto(f"{site_url}/admin/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


def fill_in(page, form):
    for name, value in form.items():
        if name.startswith("plausible"):
            page.check(f"[name={name}][value={value}]")
    for name, value in form.items():
        if not name.startswith("plausible"):
            page.fill(f"[name={name}]", value)


def press_after_reading(page, key):
    """Presses a key once the item has been in view for long enough that the press counts."""
    page.wait_for_function("() => !isBusy && performance.now() - shownAt > SECOND_PRESS_MS")
    page.keyboard.press(key)


def slow_page(browser, **options):
    """A page in a browser of its own, whose every request takes a moment, as on a real network."""
    page = browser.new_page(**options)
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    conditions = {"offline": False, "latency": 150, "downloadThroughput": -1, "uploadThroughput": -1}
    session.send("Network.emulateNetworkConditions", conditions)
    return page


class Outage:
    """Fails a page's requests to some addresses, by the methods in `methods`.

    Make it before the page loads. Chromium takes a moment to apply a new route to a loaded page, and lets
    requests through meanwhile.
    """

    def __init__(self, page, addresses, methods=()):
        self.methods = methods
        page.route(addresses, self.answer)

    def answer(self, route):
        if route.request.method in self.methods:
            route.abort()
        else:
            route.continue_()
