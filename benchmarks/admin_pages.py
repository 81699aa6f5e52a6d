"""Times the dashboard and every admin list: python -m benchmarks.admin_pages [--dialogues N]"""

import argparse
import statistics
import time

import benchmarks.scratch  # noqa: F401

# isort: split
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks.large_study import large_study

REPEATS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialogues", type=int, default=6000)
    study = large_study(parser.parse_args().dialogues)
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.create_superuser("admin"))

    pages = {"home": reverse("admin:index")}
    for name in ("overview", "fair_pay", "dialogues"):
        pages[f"study: {name}"] = reverse(f"admin:study_{name}", args=[study.pk])
    for model in admin.site._registry:
        meta = model._meta
        pages[f"list: {meta.verbose_name_plural}"] = reverse(
            f"admin:{meta.app_label}_{meta.model_name}_changelist"
        )
    for name in ("flag", "reviewedinference", "spotcheck"):
        pages[f"next item: {name}"] = reverse(f"admin:quality_{name}_next", args=[study.pk])

    print(f"{'Page':<32}{'Queries':>8}{'Median ms':>11}")
    for name, url in pages.items():
        seconds = []
        for _ in range(REPEATS):
            began = time.perf_counter()
            with CaptureQueriesContext(connection) as queries:
                status = client.get(url, follow=True).status_code
            seconds.append(time.perf_counter() - began)
        if status != 200:
            raise SystemExit(f"{url} answered {status}")
        print(f"{name:<32}{len(queries):>8}{1000 * statistics.median(seconds):>11.0f}")


if __name__ == "__main__":
    main()
