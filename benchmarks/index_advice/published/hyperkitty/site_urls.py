from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("archives/", include("hyperkitty.urls")),
    path("accounts/", include("allauth.urls")),
    path("admin/", admin.site.urls),
    path("", include("django_mailman3.urls")),
]
