from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

admin.autodiscover()  # here and not at start-up, so that commands do not import the admin's pages

API_MODULES = [
    "crawlmgr.web.api.schema",
    "crawlmgr.web.api.accounts",
    "crawlmgr.notifications.api",
    "crawlmgr.system.api",
    "analytics.api",
    "stages.api",
]

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index"), name="home"),
    path("", include("crawlmgr.system.urls")),
    path("", include("analytics.agents.urls")),
    path("admin/", admin.site.urls),
    *(path("api/v1/", include(module)) for module in API_MODULES),
]

handler400 = "crawlmgr.web.errors.bad_request"
handler403 = "crawlmgr.web.errors.forbidden"
handler404 = "crawlmgr.web.errors.not_found"
handler500 = "crawlmgr.web.errors.server_error"
