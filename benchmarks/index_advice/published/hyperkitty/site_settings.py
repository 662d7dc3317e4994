"""A site whose only server is Postgres."""

import tempfile

from django_site import COMMON_SETTINGS, DATABASE

_files = tempfile.TemporaryDirectory()

DATABASES = {"default": DATABASE | {"CONN_MAX_AGE": None}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
SECRET_KEY = "only-for-the-benchmark"
ALLOWED_HOSTS = ["testserver"]
ROOT_URLCONF = "site_urls"
SITE_ID = 1
TIME_ZONE = "UTC"

_DJANGO = ("admin", "auth", "contenttypes", "humanize", "messages", "sessions", "sites")
INSTALLED_APPS = [
    "hyperkitty",
    "django_mailman3",
    *(f"django.contrib.{name}" for name in (*_DJANGO, "staticfiles")),
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "compressor",
    "django_extensions",
    "django_gravatar",
    "django_q",
    "haystack",
    "rest_framework",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
_CONTEXT = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
    "django_mailman3.context_processors.common",
    "hyperkitty.context_processors.common",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": _CONTEXT},
    }
]

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "email*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "mandatory"
# Every visitor has the test client's address.
ACCOUNT_RATE_LIMITS = False
# A slow hash would only add to the run's time.
LOGIN_URL, LOGOUT_URL, LOGIN_REDIRECT_URL = "account_login", "account_logout", "hk_root"

STATIC_URL, STATIC_ROOT = "/static/", _files.name
COMPRESS_ENABLED = False
globals().update(COMMON_SETTINGS)
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 1_000_000},
    }
}
# It must have a search engine, though nothing here searches.
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
Q_CLUSTER = {"orm": "default", "timeout": 300, "retry": 360, "poll": 0.001, "log_level": "ERROR"}

# Only the mock in fake_mailman.py is given these.
MAILMAN_REST_API_URL = MAILMAN_REST_API_USER = MAILMAN_REST_API_PASS = "unused"
MAILMAN_ARCHIVER_KEY = "only-for-the-benchmark"
MAILMAN_ARCHIVER_FROM = ["127.0.0.1"]
