"""Firecrawl's routes."""

import re
import uuid
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from django.db.models import QuerySet
from django.urls import re_path
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from analytics.agents import sites
from analytics.agents.firecrawl import crawls, documents, options, webhooks
from analytics.models import AgentCrawl
from crawlmgr.accounts import audit
from crawlmgr.accounts.models import Role
from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import Outcome, PageError, Reason
from crawlmgr.web.api import errors
from crawlmgr.web.api.access import BearerAuthentication, TokenAuthentication
from stages import actions
from stages.on_demand import maps, reads

CREDITS = 1_000_000_000  # nothing is counted, but clients stop at none
_STATUS = re.compile(r"HTTP (\d{3})\b")
_FORBIDDEN = (Reason.ROBOTS_FORBIDS, Reason.RESERVED, Reason.NOINDEX, Reason.ADDRESS_REFUSED, Reason.TAKEN_DOWN)


class Paging(serializers.Serializer[Any]):
    skip = serializers.IntegerField(default=0, min_value=0)
    limit = serializers.IntegerField(default=crawls.PAGE_DOCUMENTS, min_value=1)


class View(APIView):
    authentication_classes = [BearerAuthentication, TokenAuthentication]
    roles = {"post": Role.OPERATOR, "delete": Role.OPERATOR, "get": Role.VIEWER}
    schema = None  # they are not in our own API's reference

    def dispatch(self, request: Any, version: str, **arguments: Any) -> Any:
        self.is_first_version = version == "v1"
        return super().dispatch(request, **arguments)

    def given(self, shape: type[serializers.Serializer[Any]], data: Any = None) -> dict[str, Any]:
        checked = shape(data=self.request.data if data is None else data)
        checked.is_valid(raise_exception=True)
        return dict(checked.validated_data)

    def get_exception_handler(self) -> Callable[[Exception, Any], Response | None]:
        return _handle


def _handle(error: Exception, context: Any) -> Response | None:
    if isinstance(error, PageError):
        status = 403 if error.reason in _FORBIDDEN else 429 if error.reason is Reason.BUSY else 424
        said = {"success": False, "code": error.reason.value, "error": f"{error}.{sites.advice_on(error.reason)}"}
        return Response(said, status, headers={"Retry-After": "15"} if status == 429 else None)
    if response := errors.handle(error, context):
        response.data = {"success": False, "code": response.data["code"], "error": response.data["detail"]}
    return response


class Scrape(View):
    def post(self, request: Any) -> Response:
        given = self.given(options.Scrape)
        site, asked = sites.unsaved(request.user, [given["url"]], options.for_scraping(given)), request.data["url"]
        [reading] = reads.read([given["url"]], site, given["maxAge"] / 1000, keep_replies=True)
        if not reading.cached:
            audit.log(request.user, "read", reading.url)
        if reading.records:
            found = documents.document(documents.joined(reading.records), given["formats"], reading.reply, asked)
        elif (status := _STATUS.match(reading.detail)) and reading.reason is not Reason.ROBOTS_UNREACHABLE:
            found = _empty(asked, int(status[1]), reading.error)
        elif reading.reason.outcome is Outcome.DROPPED and reading.reason not in _FORBIDDEN:
            found = _empty(asked, 200, reading.error)
        else:
            raise PageError(reading.reason, reading.detail)
        return Response({"success": True, "data": found})


def _empty(url: str, status: int, why: str) -> dict[str, Any]:
    return {
        "markdown": "",
        "warning": why,
        "metadata": {"sourceURL": url, "url": url, "statusCode": status, "error": why},
    }


class Map(View):
    def post(self, request: Any) -> Response:
        def is_wanted(url: str) -> bool:
            return not (given["ignoreQueryParameters"] and "?" in url) and (not words or fit(url) > 0)

        def fit(url: str) -> int:
            return sum(word in unquote(url).lower() for word in words)

        given = self.given(options.Map)
        words, site = re.findall(r"\w+", given["search"].lower())[:20], sites.unsaved(request.user, [given["url"]], {})
        mapper = maps.Mapper(site, given["limit"], is_wanted, subdomains=given["includeSubdomains"])
        audit.log(request.user, "mapped", given["url"])
        mapper.explore(links=given["sitemap"] != "only", listings=given["sitemap"] != "skip")
        found = sorted(mapper.found.values(), key=fit, reverse=True)
        warning = {"warning": f"There may be more: {mapper.cut_short}."} if mapper.cut_short else {}
        return Response(
            {"success": True, "links": found if self.is_first_version else [{"url": url} for url in found]} | warning
        )


class Crawls(View):
    def post(self, request: Any) -> Response:
        given = self.given(options.Crawl)
        formats = given.get("scrapeOptions", {}).get("formats", [])
        crawl = crawls.start(
            request.user, [given["url"]], options.for_crawl(given), formats, given.get("webhook"), is_batch=False
        )
        return Response(_started(request, crawl))


class Batches(View):
    def post(self, request: Any) -> Response:
        given, valid, invalid = self.given(options.Batch), [], []
        for typed in given["urls"]:
            try:
                valid.append(urls.typed_url(typed))
            except ValueError as error:
                if not given["ignoreInvalidURLs"]:
                    raise exceptions.ValidationError({"urls": str(error)}) from None
                invalid.append(typed)
        if not valid:
            raise exceptions.ValidationError({"urls": "None of them is a URL."})
        crawl = crawls.start(
            request.user, valid, options.for_batch(given), given["formats"], given.get("webhook"), is_batch=True
        )
        return Response(_started(request, crawl) | {"invalidURLs": invalid})


def _started(request: Request, crawl: AgentCrawl) -> dict[str, Any]:
    return {
        "success": True,
        "id": crawl.pk,
        "url": request.build_absolute_uri(f"{request.path.rstrip('/')}/{crawl.pk}"),
    }


def _crawl(key: str) -> AgentCrawl:
    current: QuerySet[AgentCrawl] = AgentCrawl.objects.filter(expires_at__gt=database.now()).select_related("run__site")
    try:
        return current.get(pk=uuid.UUID(key))
    except (ValueError, AgentCrawl.DoesNotExist):
        raise exceptions.NotFound("There is no such job. A job is kept for a day.") from None


class Status(View):
    def get(self, request: Request, kind: str, job: str) -> Response:
        crawl, paging = _crawl(job), self.given(Paging, request.query_params)
        found, total = crawls.results(crawl, paging["skip"], min(paging["limit"], crawls.PAGE_DOCUMENTS))
        done, known = (total, total) if crawl.run.is_finished else crawls.progress(crawl.run)
        following = paging["skip"] + len(found)
        answer = {
            "success": True,
            "id": crawl.pk,
            "status": crawls.status_of(crawl.run),
            "total": known,
            "completed": done,
        }
        answer |= {"creditsUsed": 0, "expiresAt": crawl.expires_at, "data": found}
        answer |= (
            {"next": replace_query_param(request.build_absolute_uri(), "skip", following)} if following < total else {}
        )
        if crawl.run.reason:
            answer |= dict.fromkeys(
                ["error", "warning"], f"{crawl.run.cause}.{sites.advice_on(Reason(crawl.run.reason))}"
            )
        return Response(answer)

    def delete(self, request: Any, kind: str, job: str) -> Response:
        actions.cancel(request.user, _crawl(job).run)
        return Response({"success": True, "status": "cancelled"})


class Errors(View):
    def get(self, request: Request, kind: str, job: str) -> Response:
        return Response(crawls.errors(_crawl(job).run))


class Search(View):
    roles = {"post": Role.VIEWER}

    def post(self, request: Request) -> Response:
        from analytics.agents.firecrawl.searching import search

        results, notes = search(self.given(options.Search))
        data = results if self.is_first_version else {"web": results}
        return Response(
            {"success": True, "data": data, "creditsUsed": 0} | ({"warning": " ".join(notes)} if notes else {})
        )


class Credits(View):
    def get(self, request: Request) -> Response:
        remaining, plan = (
            ("remaining_credits", "plan_credits") if self.is_first_version else ("remainingCredits", "planCredits")
        )
        return Response({"success": True, "data": {remaining: CREDITS, plan: CREDITS}})


class WebhookSecret(View):
    roles = {"get": Role.OPERATOR}

    def get(self, request: Any) -> Response:
        return Response({"success": True, "data": {"secret": webhooks.secret_of(request.user.pk)}})


_JOB = "(?P<kind>crawl|batch/scrape)/(?P<job>[^/]+)"
_ROUTES = {
    "scrape": Scrape,
    "map": Map,
    "crawl": Crawls,
    "batch/scrape": Batches,
    _JOB: Status,
    f"{_JOB}/errors": Errors,
    "search": Search,
    "team/credit-usage": Credits,
    "team/webhook-secret": WebhookSecret,
}
urlpatterns = [
    re_path(f"^(?P<version>v[12])/{route}/?$", view.as_view(), name=f"firecrawl-{view.__name__.lower()}")
    for route, view in _ROUTES.items()
]
