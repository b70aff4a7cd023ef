"""The API's routes for queries, reports, datasets, search and the feed."""

from rest_framework.routers import SimpleRouter

from analytics.api import datasets, feed, queries, recipes, search, sites

router = SimpleRouter()
router.register("query", queries.Queries, "query")
router.register("saved-queries", queries.SavedQueries, "saved-query")
router.register("content", queries.Content, "content")
router.register("reports", sites.Reports, "report")
router.register("links", sites.Links, "links")
router.register("recipes", recipes.Recipes, "recipe")
router.register("evaluation-sets", recipes.EvaluationSets, "evaluation-set")
router.register("datasets", datasets.Datasets, "dataset")
router.register("exports", datasets.Exports, "export")
router.register("search", search.Searching, "search")
router.register("feed", feed.Feed, "feed")
urlpatterns = router.urls
