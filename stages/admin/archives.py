"""Importing the archives of other crawlers."""

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from crawlmgr.accounts.models import Role
from crawlmgr.engine.policy.opt_outs import Purpose
from crawlmgr.errors import Refused
from crawlmgr.web.forms import faults_of
from crawlmgr.web.views import admin_view, sentence, show, user_of, wants_content_only
from stages.importing import job as imports


class ArchivesForm(forms.Form):
    sites = forms.CharField(
        label="Add to these sites", required=False, help_text="Slugs. Any other existing site is left alone."
    )
    hosts = forms.CharField(
        label="Only these hosts", required=False, help_text="With their subdomains. By default, all."
    )
    min_pages = forms.IntegerField(
        label="Fewest pages", initial=1, min_value=1, help_text="A host that has fewer is left out."
    )
    tags = forms.CharField(required=False, help_text="For the new sites.")
    purpose = forms.ChoiceField(
        choices=[(purpose.value, purpose.title()) for purpose in Purpose],
        initial=Purpose.TRAINING.value,
        help_text="Of the new sites. A page that is reserved against it gives no record.",
    )


@admin_view("site-list/archives/", get=Role.OPERATOR, post=Role.OPERATOR)
def archive_import(request: HttpRequest) -> HttpResponse:
    form = ArchivesForm(request.POST or None)
    if form.is_valid():
        lists = {name: form.cleaned_data[name].replace(",", " ").split() for name in ("sites", "hosts")}
        choices = imports.Choices(**form.cleaned_data | lists | {"tags": form.cleaned_data["tags"].split(",")})
        try:
            if not (uploads := [(file.name or "", file.file) for file in request.FILES.getlist("file") if file.file]):
                raise Refused("choose one or more WARC or WACZ files")
            return redirect("admin:job_detail", imports.start_from_uploads(uploads, choices, str(user_of(request))).pk)
        except (Refused, ValidationError) as error:
            form.add_error(None, sentence(error) if isinstance(error, Refused) else error.messages)
    template = "crawlmgr/parts/faults" if wants_content_only(request) else "archives"
    return show(request, template, "Import archives", section="sites", form=form, faults=faults_of(form))
