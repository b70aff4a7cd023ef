"""The API's routes for queries, reports, search and the feed."""

from rest_framework.routers import SimpleRouter

from analytics.api import feed, queries, search, sites

router = SimpleRouter()
router.register("query", queries.Queries, "query")
router.register("saved-queries", queries.SavedQueries, "saved-query")
router.register("content", queries.Content, "content")
router.register("reports", sites.Reports, "report")
router.register("links", sites.Links, "links")
router.register("datasets", sites.Datasets, "dataset")
router.register("search", search.Searching, "search")
router.register("feed", feed.Feed, "feed")
urlpatterns = router.urls
