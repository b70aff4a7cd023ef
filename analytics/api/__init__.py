"""The API's routes for queries and reports."""

from rest_framework.routers import SimpleRouter

from analytics.api import queries, sites

router = SimpleRouter()
router.register("query", queries.Queries, "query")
router.register("saved-queries", queries.SavedQueries, "saved-query")
router.register("content", queries.Content, "content")
router.register("reports", sites.Reports, "report")
router.register("links", sites.Links, "links")
router.register("datasets", sites.Datasets, "dataset")
urlpatterns = router.urls
