import gc
import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reflect_site.settings")
application = get_wsgi_application()
gc.freeze()  # What is loaded by now stays, so the collector needn't walk through it again and again.
