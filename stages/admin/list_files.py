"""Site lists in and out."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.web.views import admin_view, sentence, show, user_of, wants_content_only
from sites import downloads, editing, lists
from sites.models import Site
from stages import actions

ROWS_SHOWN = 100
PROBLEMS_SHOWN = 2000


class ImportForm(forms.Form):
    file = forms.FileField(required=False)
    text = forms.CharField(required=False, strip=False)
    dry_run = forms.BooleanField(required=False)
    skip_errors = forms.BooleanField(required=False)

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["file"]) == bool(self.cleaned_data["text"].strip()):
            raise forms.ValidationError("Choose a file or paste a list, but not both.")


@admin_view("site-list/import/", get=Role.OPERATOR, post=Role.OPERATOR)
def site_list_import(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES)
    result: dict[str, Any] = {}
    if request.method == "POST":
        try:
            result = _import(request, form.cleaned_data) if form.is_valid() else {"errors": form.errors.values()}
        except Refused as error:
            result = {"errors": [[sentence(error)]]}
    template = "import_result" if wants_content_only(request) else "import"
    return show(request, template, "Import sites", section="sites", **result)


@admin_view("site-list/export.<slug:list_format>", get=Role.VIEWER)
def site_list_export(request: HttpRequest, list_format: str) -> StreamingHttpResponse:
    return downloads.site_list(Site.lasting(), list_format)


def _import(request: HttpRequest, given: dict[str, Any]) -> dict[str, Any]:
    file = given["file"]
    data, name = (file.read(lists.MAX_BYTES + 1), file.name) if file else (given["text"].encode(), "the pasted list")
    plan, applied = actions.import_list(
        data, name, user_of(request), dry_run=given["dry_run"], skip_errors=given["skip_errors"]
    )
    changes = [*plan.changed, *plan.added]
    return {
        "plan": plan,
        "applied": applied,
        "problems": plan.problems[:PROBLEMS_SHOWN],
        "changes": [(change, editing.describe(change.before, change.site)) for change in changes[:ROWS_SHOWN]],
        "change_count": len(changes),
    }
