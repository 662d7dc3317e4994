from django.urls import include, path

urlpatterns = [path("", include("django_ledger.urls", namespace="django_ledger"))]
