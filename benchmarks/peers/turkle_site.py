"""A site for Turkle's app. Run with a number of tasks and of workers, it fills its database."""

import sys

import django
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.urls import include, path
from project_defaults import DEFAULTS

CONTEXT_PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
    "turkle.utils.turkle_vars",
]
settings.configure(
    **DEFAULTS | {"INSTALLED_APPS": [*DEFAULTS["INSTALLED_APPS"], "turkle", "guardian"]},
    ROOT_URLCONF=__name__,
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {"context_processors": CONTEXT_PROCESSORS},
        }
    ],
    AUTHENTICATION_BACKENDS=[
        "django.contrib.auth.backends.ModelBackend",
        "guardian.backends.ObjectPermissionBackend",
    ],
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    TURKLE_AUTO_ACCEPT_DEFAULT=True,
)
django.setup()
urlpatterns = [
    path("", include("turkle.urls")),
    path("", include("django.contrib.auth.urls")),
    path("admin/", admin.site.urls),
]
application = get_wsgi_application()


def fill(tasks: int, workers: int) -> None:
    from turkle.models import Batch, Project, Task

    call_command("migrate", verbosity=0)
    for number in range(workers):
        get_user_model().objects.create_user(f"w{number}", password="benchmark")
    questions = "".join(
        f"<p>${{inference_{n}}}</p><input type=radio name=plausible_{n} value=yes>"
        f"<input type=radio name=plausible_{n} value=no><textarea name=response_{n}></textarea>"
        for n in range(1, 6)
    )
    project = Project.objects.create(name="Stage 2", html_template="<p>${dialogue}</p>" + questions)
    batch = Batch.objects.create(project=project, name="Stage 2", assignments_per_task=3)
    fields = {f"inference_{n}": "Sam is pleased." for n in range(1, 6)}
    fields["dialogue"] = "I have some news about the new job. Go on, what is it? They offered it to me today."
    Task.objects.bulk_create(Task(batch=batch, input_csv_fields=fields) for _ in range(tasks))
    django.db.connection.cursor().execute("VACUUM ANALYZE")


if __name__ == "__main__":
    fill(*map(int, sys.argv[1:]))
