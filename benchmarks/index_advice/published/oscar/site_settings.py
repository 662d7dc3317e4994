"""A stock Oscar shop, with the given database and nothing else outside the process."""

import tempfile

from django_site import COMMON_SETTINGS, DATABASE

import oscar
from oscar.defaults import *  # noqa: F403

# The folder is removed when the process ends.
FILES = tempfile.TemporaryDirectory()
DATABASES = {"default": DATABASE | {"ATOMIC_REQUESTS": True}}
INSTALLED_APPS = [*oscar.INSTALLED_APPS, "sorl.thumbnail"]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "oscar.apps.basket.middleware.BasketMiddleware",
]
_PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
    "oscar.apps.search.context_processors.search_form",
    "oscar.apps.checkout.context_processors.checkout",
    "oscar.apps.communication.notifications.context_processors.notifications",
    "oscar.core.context_processors.metadata",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": _PROCESSORS},
    }
]
AUTHENTICATION_BACKENDS = ["oscar.apps.customer.auth_backends.EmailBackend"]
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
OSCAR_ALLOW_ANON_CHECKOUT = True
OSCAR_MODERATE_REVIEWS = True
OSCAR_INITIAL_ORDER_STATUS = OSCAR_INITIAL_LINE_STATUS = "Pending"
OSCAR_ORDER_STATUS_PIPELINE = OSCAR_LINE_STATUS_PIPELINE = {
    "Pending": ("Being processed", "Cancelled"),
    "Being processed": ("Complete", "Cancelled"),
    "Complete": (),
    "Cancelled": (),
}
OSCAR_ORDER_STATUS_CASCADE = {status: status for status in OSCAR_ORDER_STATUS_PIPELINE}
ROOT_URLCONF = "site_urls"
SITE_ID = 1
ALLOWED_HOSTS = ["testserver"]
STATIC_URL, MEDIA_URL, MEDIA_ROOT = "/static/", "/media/", FILES.name
LOGIN_REDIRECT_URL = "/accounts/"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
SECRET_KEY = "only for the benchmark"
TIME_ZONE, USE_TZ = "UTC", True
globals().update(COMMON_SETTINGS)
