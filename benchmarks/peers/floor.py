"""The floor: one view with one INSERT, behind the middleware that a new Django project has."""

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from project_defaults import DEFAULTS

settings.configure(**DEFAULTS, ROOT_URLCONF=__name__)
django.setup()


class Row(models.Model):
    text = models.TextField()

    class Meta:
        app_label = "floor"

    def __str__(self) -> str:
        return self.text


@csrf_exempt
def insert(request: HttpRequest) -> HttpResponse:
    return HttpResponse(str(Row._default_manager.create(text=request.POST["text"]).pk))


urlpatterns = [path("", insert)]
application = get_wsgi_application()

if __name__ == "__main__":
    with connection.schema_editor() as editor:
        editor.create_model(Row)
