from axe_playwright_python.sync_playwright import Axe

PHONE = {"width": 375, "height": 667}


def assert_accessible(page, within=None):
    results = Axe().run(page, context=within)
    assert results.violations_count == 0, results.generate_report()


def log_in(page, site_url, password):
    page.goto(f"{site_url}/admin/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


def fill_in(page, form):
    for name, value in form.items():
        if name.startswith("plausible"):
            page.check(f"[name={name}][value={value}]")
    for name, value in form.items():
        if not name.startswith("plausible"):
            page.fill(f"[name={name}]", value)
