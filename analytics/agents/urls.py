from django.urls import include, path, re_path

from analytics.agents.mcp.http import Mcp

urlpatterns = [re_path("^mcp/?$", Mcp.as_view(), name="mcp"), path("", include("analytics.agents.firecrawl.views"))]
