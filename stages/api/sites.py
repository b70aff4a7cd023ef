"""Sites: one, many at once, and previews."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role
from crawlmgr.web.api.errors import blaming
from crawlmgr.web.api.views import Resource
from sites import editing, operations
from sites.api.options import SiteOptionsSerializer
from sites.models import Site
from stages import actions, templates
from stages.api import site_serializers as shapes
from stages.api.run_serializers import RunSerializer, described
from stages.reporting import site_status
from stages.reporting.filters import SiteFilter
from stages.upkeep import deletion


class ReuseSerializer(serializers.Serializer[Any]):
    reuse = serializers.BooleanField(
        default=False, help_text="If a site has the first start URL, set the other options on it and answer 200."
    )


class Sites(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    """Sites, the newest first. A new one needs only `start_urls`."""

    roles = {
        **dict.fromkeys(["list", "retrieve", "holdings", "template"], Role.VIEWER),
        **dict.fromkeys(["create", "update", "partial_update", "destroy"], Role.OPERATOR),
        **dict.fromkeys(["run", "pause", "resume", "preview", "keep"], Role.OPERATOR),
    }
    serializer_class = shapes.SiteSerializer
    filterset_class = SiteFilter
    lookup_field, lookup_value_regex = "slug", "[-a-zA-Z0-9_]+"
    counted = True

    def get_queryset(self) -> Any:
        return site_status.with_concern(site_status.with_state(Site.objects.all() if self.detail else Site.lasting()))

    def get_object(self) -> Site:
        """By slug, or else by id."""
        slug, sites = self.kwargs["slug"], self.get_queryset()
        site: Site | None = sites.filter(slug=slug).first()
        if site is None and slug.isdecimal() and len(slug) <= 18:
            site = sites.filter(pk=slug).first()
        if site is None:
            raise Http404(f"There is no site {slug!r}.")
        return site

    @extend_schema(parameters=[ReuseSerializer], responses=dict.fromkeys([200, 201], shapes.SiteSerializer))
    def create(self, request: Request) -> Response:
        """Add a site."""
        given = self.body(shapes.SiteSerializer)
        with blaming("start_urls"):
            known = (
                self.query(ReuseSerializer)["reuse"]
                and given.get("start_urls")
                and operations.find(given["start_urls"][0])
            )
        if known:
            return self._answer(
                actions.save_site(
                    self.user, known.pk, {name: one for name, one in given.items() if name != "start_urls"}
                )
            )
        return self._answer(actions.save_site(self.user, None, given), 201)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def keep(self, request: Request, slug: str) -> Response:
        """Make a temporary site a part of the corpus."""
        return self._answer(actions.keep(self.user, self.get_object()))

    def update(self, request: Request, slug: str) -> Response:
        """Options that are left out stay as they are."""
        return self._answer(actions.save_site(self.user, self.get_object().pk, self.body(shapes.SiteSerializer)))

    def partial_update(self, request: Request, slug: str) -> Response:
        site, given = self.get_object(), shapes.SiteSerializer(data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        return self._answer(actions.save_site(self.user, site.pk, given.validated_data))

    def destroy(self, request: Request, slug: str) -> Response:
        """Delete the site with its runs, records and files. `holdings` says how much that is."""
        actions.delete(self.user, [self.get_object()])
        return Response(status=204)

    @extend_schema(responses=shapes.HoldingsSerializer)
    @action(detail=True)
    def holdings(self, request: Request, slug: str) -> Response:
        """What deleting the site would remove."""
        return Response(shapes.HoldingsSerializer(deletion.holdings(Site.objects.filter(pk=self.get_object().pk))).data)

    @extend_schema(responses=shapes.TemplateSerializer)
    @action(detail=True)
    def template(self, request: Request, slug: str) -> Response:
        """What the published records leave out as the site's template."""
        if (learnt := templates.published(self.get_object())) is None:
            raise Http404("The site's published records were made without a template.")
        return Response(shapes.TemplateSerializer(learnt).data)

    @extend_schema(request=shapes.RunNowSerializer, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def run(self, request: Request, slug: str) -> Response:
        """Queue a run. If the site has an unfinished one, that is returned, and let go on if it was paused."""
        (run,) = actions.run_now(self.user, [self.get_object()], **self.body(shapes.RunNowSerializer))
        return Response(described(run), 202)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def pause(self, request: Request, slug: str) -> Response:
        """Hold the site's schedule, and its unfinished run where it stands."""
        actions.pause(self.user, [site := self.get_object()])
        return self._answer(site)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, slug: str) -> Response:
        """Let the site's schedule and run go on."""
        actions.resume(self.user, [site := self.get_object()])
        return self._answer(site)

    @extend_schema(request=None, responses=shapes.PreviewSerializer)
    @action(detail=True, methods=["post"])
    def preview(self, request: Request, slug: str) -> Response:
        """Read robots.txt, the sitemaps and feeds, and a few pages, and keep nothing."""
        return Response(shapes.PreviewSerializer(actions.preview(self.user, self.get_object())).data)

    def _answer(self, site: Site, status: int = 200) -> Response:
        return Response(shapes.SiteSerializer(self.get_queryset().get(pk=site.pk)).data, status)


class Previews(Resource):
    roles = {"create": Role.OPERATOR}

    @extend_schema(request=SiteOptionsSerializer, responses=shapes.PreviewSerializer)
    def create(self, request: Request) -> Response:
        """Preview a site that has not been added."""
        site = editing.edited(None, self.body(SiteOptionsSerializer), self.user)
        return Response(shapes.PreviewSerializer(actions.preview(self.user, site)).data)


@extend_schema(request=shapes.ChoiceSerializer, responses=shapes.AffectedSerializer)
class Bulk(Resource):
    roles = dict.fromkeys(["run", "pause", "resume", "tag", "change", "remove"], Role.OPERATOR)

    @extend_schema(request=shapes.BulkRunSerializer)
    @action(detail=False, methods=["post"])
    def run(self, request: Request) -> Response:
        """Queue a run for each of the chosen sites."""
        given = self.body(shapes.BulkRunSerializer)
        return Response({"sites": len(actions.run_now(self.user, list(given["sites"]), full=given["full"]))})

    @action(detail=False, methods=["post"])
    def pause(self, request: Request) -> Response:
        """Pause the chosen sites."""
        actions.pause(self.user, sites := self._chosen())
        return Response({"sites": len(sites)})

    @action(detail=False, methods=["post"])
    def resume(self, request: Request) -> Response:
        """Resume the chosen sites."""
        actions.resume(self.user, sites := self._chosen())
        return Response({"sites": len(sites)})

    @extend_schema(request=shapes.BulkTagSerializer)
    @action(detail=False, methods=["post"])
    def tag(self, request: Request) -> Response:
        """Add and remove tags."""
        given = self.body(shapes.BulkTagSerializer)
        return Response({"sites": editing.tag(given.pop("sites").values_list("id", flat=True), self.user, **given)})

    @extend_schema(request=shapes.BulkChangeSerializer)
    @action(detail=False, methods=["post"])
    def change(self, request: Request) -> Response:
        """Reschedule the chosen sites, or set other options on them. If one cannot take them, none changes."""
        given = self.body(shapes.BulkChangeSerializer)
        ids = given["sites"].values_list("id", flat=True)
        return Response({"sites": editing.change_all(ids, lambda site: given["options"], self.user)})

    @action(detail=False, methods=["post"], url_path="delete", url_name="delete")
    def remove(self, request: Request) -> Response:
        """Delete the chosen sites with their runs, records and files."""
        actions.delete(self.user, sites := self._chosen())
        return Response({"sites": len(sites)})

    def _chosen(self) -> list[Site]:
        return list(self.body(shapes.ChoiceSerializer)["sites"])
