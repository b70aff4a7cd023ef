"""The list of sites and the form for one. They are here and not in `sites`, since they show and start runs."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from crawlmgr.accounts.models import Role
from crawlmgr.web.formatting import badge, moment, number
from crawlmgr.web.model_admin import RoleAdmin
from crawlmgr.web.views import user_of
from sites import downloads, rights
from sites.admin import forms
from sites.models import Site
from sites.schedules import Frequency
from stages import actions
from stages.admin import bulk
from stages.reporting import filters, site_status

TAGS_OFFERED = 100


class StatusFilter(admin.SimpleListFilter):
    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return site_status.Status.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Site]) -> QuerySet[Site]:
        return site_status.with_status(queryset, status) if (status := self.value()) else queryset


class TagFilter(admin.SimpleListFilter):
    title = parameter_name = "tag"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(tag, f"{tag} ({count:,})") for tag, count in site_status.tags()[:TAGS_OFFERED]]

    def has_output(self) -> bool:
        """Or Django would pass over a filter for a tag that no site has."""
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Site]) -> QuerySet[Site]:
        return filters.tagged(queryset, tag) if (tag := self.value()) else queryset


@admin.register(Site)
class SiteAdmin(RoleAdmin):
    reading_role, writing_role = Role.VIEWER, Role.OPERATOR

    list_display = ["site", "status", "record_count", "last_run", "schedule", "next_run", "tag_list"]
    list_display_links = None
    list_filter = [StatusFilter, "frequency", TagFilter]
    search_fields = ["name"]
    search_help_text = "Search names, URLs and tags"
    show_facets = admin.ShowFacets.NEVER
    actions = bulk.ACTIONS
    change_list_template = "crawlmgr/site_list.html"

    form = forms.SiteForm
    change_form_template = "crawlmgr/site_form.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Site]:
        return site_status.with_state(Site.lasting())

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        """Concerns are found for the rows shown alone: as part of the query, sorting would find them for all."""
        changelist = super().get_changelist_instance(request)
        site_status.add_concerns(list(changelist.result_list))
        return changelist

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Site], search_term: str) -> Any:
        return filters.search(queryset, search_term), False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        context = {"title": "Sites", "statuses": site_status.Status.choices, "list_formats": downloads.FORMATS}
        return super().changelist_view(request, context)

    @admin.display(ordering="slug")
    def site(self, site: Site) -> str:
        link = reverse("admin:site_detail", args=[site.slug])
        return format_html(
            '<a class="cm-entity" href="{}"><b>{}</b><span>{}</span></a>', link, site, site.start_urls[0]
        )

    @admin.display(ordering="state__latest_run__status")
    def status(self, site: Site) -> str:
        status = site_status.concern_of(site) or site_status.status_of(site)
        return badge(status, "never run" if status == site_status.Status.NEVER else "")

    @admin.display(description="records", ordering="state__published__records")
    def record_count(self, site: Site) -> str:
        return number(site_status.records(site) or None)

    @admin.display(ordering="state__latest_run")
    def last_run(self, site: Site) -> str:
        if (run := site_status.latest_run(site)) is None:
            return "–"
        link = reverse("admin:run_detail", args=[run.pk])
        return format_html('<a class="cm-link" href="{}">{}</a>', link, moment(run.created_at))

    @admin.display(description="frequency", ordering="frequency")
    def schedule(self, site: Site) -> str:
        return site.cron if site.frequency == Frequency.CRON else site.get_frequency_display()

    @admin.display(ordering="next_run_at")
    def next_run(self, site: Site) -> str:
        return moment(None if site.paused else site.next_run_at)

    @admin.display(description="tags")
    def tag_list(self, site: Site) -> str:
        return format_html_join(" ", '<span class="cm-tag">{}</span>', ([tag] for tag in site.tags[:5]))

    def get_fieldsets(self, request: HttpRequest, obj: Site | None = None) -> Any:
        """A viewer gets each option's stored value and no form, which for a secret would be its ciphertext."""
        return forms.fieldsets(with_secrets=self.has_change_permission(request, obj))

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return forms.form_field(db_field)

    def get_form(self, request: HttpRequest, obj: Site | None = None, **kwargs: Any) -> Any:
        """What the user may not change is shown, with the reason, and ignored if it is sent."""
        form = super().get_form(request, obj, **kwargs)
        fixed = {} if user_of(request).is_admin else rights.reserved(obj or Site())
        for name, field in form.base_fields.items():
            field.disabled = name in fixed or (name == "slug" and obj is not None)
            if name in fixed:
                field.help_text += f" Locked: {fixed[name]}."
        form.may_move_secrets = user_of(request).is_admin
        return form

    def save_model(self, request: HttpRequest, obj: Site, form: Any, change: bool) -> None:
        values = {name: getattr(obj, name) for name in form.fields}
        saved = actions.save_site(user_of(request), obj.pk, values)
        obj.pk, obj.slug, obj.name = saved.pk, saved.slug, saved.name

    def log_addition(self, *args: Any) -> None:
        """`save_site` writes the audit log."""

    log_change = log_addition

    def response_change(self, request: HttpRequest, obj: Site, *args: Any) -> HttpResponse:
        if "_run" in request.POST:
            return redirect("admin:run_detail", actions.run_now(user_of(request), [obj])[0].pk)
        messages.success(request, f"Saved {obj}.")
        return redirect("admin:site_detail", obj.slug)

    response_add = response_change
