"""django-ledger is only an app, so this is the least project that serves it."""

from django_site import COMMON_SETTINGS, DATABASE

_CONTRIB = ("auth", "contenttypes", "sessions", "messages", "staticfiles", "humanize")
INSTALLED_APPS = [*(f"django.contrib.{name}" for name in _CONTRIB), "django_ledger"]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
_CONTEXT = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
    "django_ledger.context.django_ledger_context",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": _CONTEXT},
    }
]
DATABASES = {"default": DATABASE}
ROOT_URLCONF = "site_urls"
ALLOWED_HOSTS = ["testserver"]
STATIC_URL = "/static/"
SECRET_KEY = "only for the benchmark"
TIME_ZONE = "UTC"
DJANGO_LEDGER_USE_DEPRECATED_BEHAVIOR = False
globals().update(COMMON_SETTINGS)
