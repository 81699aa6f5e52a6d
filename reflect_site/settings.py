from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from reflect_site.environment import (
    DATABASE_FILE,
    checked_frame_ancestors,
    checked_mail_url,
    checked_proxies,
    checked_public_url,
    ready_home,
    stored_secret_key,
)

django_stubs_ext.monkeypatch()
env = environ.Env()

# A wheel carries templates, static files and fixtures inside the package; a checkout has them beside it.
PACKAGE_DIR = Path(__file__).resolve().parent
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
FIXTURES_DIR = ASSETS_DIR / "fixtures"

REFLECT_HOME = ready_home(env.str("REFLECT_HOME", "") or platformdirs.user_data_dir("reflect", False))
SECRET_KEY = env.str("REFLECT_SECRET_KEY", "") or stored_secret_key(REFLECT_HOME)
DEBUG = env.bool("REFLECT_DEBUG", False)

PUBLIC_URL = checked_public_url(env.str("REFLECT_PUBLIC_URL", ""))
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SILENCED_SYSTEM_CHECKS = [
        # Two checks ask for HSTS on subdomains and in preload lists, which would bind a lab's other sites.
        "security.W005",
        "security.W021",
        # This asks for Django's redirect to HTTPS, which can loop. reflect_site.proxies redirects instead.
        "security.W008",
    ]
TRUSTED_PROXIES = checked_proxies(env.str("REFLECT_TRUSTED_PROXIES", ""))
FRAME_ANCESTORS = checked_frame_ancestors(env.str("REFLECT_FRAME_ANCESTORS", ""))
CSRF_FAILURE_VIEW = "reflect_site.proxies.csrf_failure_page"

if database_url := env.str("DATABASE_URL", ""):
    if not database_url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql://. Unset it to use SQLite.")
    database = env.db_url_config(database_url)
    database.setdefault("OPTIONS", {}).setdefault("prepare_threshold", 0)  # For collection.db.prepared.
else:
    database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": REFLECT_HOME / DATABASE_FILE,
        # IMMEDIATE makes writers queue for the lock; the default fails when a reader starts to write.
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL",
        },
    }
DATABASES = {"default": {**database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
COMPILED_QUERIES = env.bool("REFLECT_COMPILED_QUERIES", True)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "")
RQ_QUEUES = {
    name: {"URL": f"{REDIS_URL}{'&' if '?' in REDIS_URL else '?'}socket_connect_timeout=2"}
    for name in ("default", "jobs", "models")
}
RQ_SHOW_ADMIN_LINK = False  # django-rq's admin pages let in any staff member.
RQ = {"COMMIT_MODE": "auto", "WORKER_CLASS": "reflect_site.background.worker.Worker"}
FLAGS = env.bool("REFLECT_FLAGS", True)
NEWCOMERS_PER_NETWORK = env.int("REFLECT_NEWCOMERS_PER_NETWORK", 50)
SWEEP_SECONDS = env.int("REFLECT_SWEEP_SECONDS", 5)
POLL_SECONDS = 3 * SWEEP_SECONDS

MTURK_ENDPOINT = env.str("REFLECT_MTURK_ENDPOINT", "")
PROLIFIC_URL = env.str("REFLECT_PROLIFIC_URL", "") or "https://api.prolific.com/api/v1/"
PROLIFIC_TOKEN = env.str("REFLECT_PROLIFIC_TOKEN", "").strip()
PROLIFIC_WORKSPACE = env.str("REFLECT_PROLIFIC_WORKSPACE", "")

LLM_URL = env.str("OPENAI_BASE_URL", "").strip()
LLM_KEY = env.str("OPENAI_API_KEY", "").strip()
LLM_SECONDS = env.int("REFLECT_ENDPOINT_SECONDS", 600)

mail_scheme, EMAIL_HOST, EMAIL_PORT, EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = checked_mail_url(
    env.str("REFLECT_MAIL_URL", "")
)
SENDS_MAIL = bool(mail_scheme)
EMAIL_USE_TLS, EMAIL_USE_SSL = mail_scheme == "smtp+tls", mail_scheme == "smtp+ssl"
DEFAULT_FROM_EMAIL = env.str("REFLECT_MAIL_FROM", "").strip() or (
    EMAIL_HOST_USER if "@" in EMAIL_HOST_USER else f"reflect@{urlsplit(PUBLIC_URL).hostname or 'localhost'}"
)
NOTIFICATION_SECONDS = 10  # How long to wait for a mail server or a webhook.

INSTALLED_APPS = [
    "reflect_site",
    "conversation",
    "evaluation",
    "quality",
    "collection",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    *(["django_rq"] if REDIS_URL else []),
]
MIDDLEWARE = [
    "reflect_site.proxies.see_through_proxies",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "reflect_site.middleware.refuse_nul_in_admin_addresses",
    "reflect_site.middleware.number_batches_within_their_study",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "reflect_site.middleware.act_as_the_user",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "reflect_site.admin.acting_once.ActOnce",
]
ROOT_URLCONF = "reflect_site.urls"
WSGI_APPLICATION = "reflect_site.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["reflect_site.templatetags.page_time"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
    {
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "DIRS": [ASSETS_DIR / "templates"],
        "OPTIONS": {"environment": "collection.views.templating.environment"},
    },
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "collection.access.backend.RoleBackend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "reflect_site.proxies.lockout_address"
AXES_RESET_ON_SUCCESS = True
AXES_ENABLE_ADMIN = False
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
# Serving straight from the packages spares every set-up a collectstatic step.
WHITENOISE_USE_FINDERS = True

TIME_ZONE = "UTC"
LOCALE_PATHS = [REFLECT_HOME / "locale", PACKAGE_DIR.parent / "collection" / "locale"]
LANGUAGES = [
    (code, code)
    for code in [
        "en",
        *(each.name.lower().replace("_", "-") for path in LOCALE_PATHS for each in path.glob("*/")),
    ]
]
LANGUAGE_CODE = "en"  # The admin keeps it. Worker pages take their study's language.

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        # Apprise's lines can quote a webhook's address. Its failures are stored with the delivery instead.
        "apprise": {"propagate": False},
        # A short queue of requests is normal when a study opens.
        "waitress.queue": {"level": "ERROR"},
    },
}
