"""Recipes and their datasets: each one's funnel, its records and its files."""

import json
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect

from analytics.datasets import downloads, evaluation, funnel, operations, options
from analytics.datasets.build import job
from analytics.models import Dataset, SavedRecipe
from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.web import paging
from crawlmgr.web.downloads import attachment
from crawlmgr.web.views import admin_view, back_with, show, user_of
from stages.reporting import jobs

SITES_SHOWN = 50


@admin_view("datasets/", get=Role.VIEWER)
def dataset_list(request: HttpRequest) -> HttpResponse:
    datasets = Dataset.listed().defer("snapshots", "takedowns").select_related("recipe")
    window = paging.newest_first(datasets, request.GET.get("cursor", ""))
    latest = {one.recipe_id: one for one in datasets.filter(recipe__isnull=False).order_by("id")}
    recipes = [(one, _in_words(one.options), latest.get(one.pk)) for one in SavedRecipe.objects.all()]
    is_building = any(one.status == Dataset.Status.BUILDING for one in (*window.items, *latest.values()))
    context = {"window": window, "recipes": recipes, "is_building": is_building, "sets": evaluation.known()}
    return show(request, "analytics/datasets", "Datasets", **context)


@admin_view("datasets/<id:pk>/", get=Role.VIEWER)
def dataset_detail(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = _get(pk)
    context: dict[str, Any] = {"dataset": dataset, "is_withdrawn": operations.is_withdrawn(dataset)}
    if dataset.status == Dataset.Status.BUILDING and (building := job.job_of(dataset)):
        [context["progress"]] = jobs.of([building])
    if dataset.pieces:
        sites = paging.of_list(funnel.by_site(dataset), request.GET.get("cursor", ""), SITES_SHOWN)
        context |= {"manifest": json.loads(dataset.manifest), "stages": funnel.of(dataset), "window": sites}
    return show(
        request, "analytics/dataset", _title(dataset), section="datasets", withdrawn=operations.WITHDRAWN, **context
    )


@admin_view("datasets/<id:pk>/records/", get=Role.VIEWER)
def dataset_records(request: HttpRequest, pk: int) -> HttpResponse:
    dataset, asked = _get(pk), {name: request.GET.get(name, "") for name in ("rule", "step", "after", "split", "site")}
    wanted = funnel.Wanted(**asked, chunks="chunks" in request.GET)
    window = funnel.records(dataset, wanted, request.GET.get("cursor", ""))
    context = {"dataset": dataset, "wanted": wanted, "window": window, "above_dataset": (dataset.pk, _title(dataset))}
    return show(request, "analytics/dataset_records", "Records", section="datasets", **context)


@admin_view("datasets/<id:pk>/download/", get=Role.VIEWER)
def dataset_download(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    return attachment(*downloads.named(_get(pk), request.GET.get("path", "")))


@admin_view("datasets/<id:pk>/cancel/", post=Role.OPERATOR)
def dataset_cancel(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        operations.cancel(_get(pk), str(request.user))
    except Refused as error:
        return back_with(request, error, "admin:dataset_detail", pk)
    return redirect("admin:dataset_detail", pk)


@admin_view("datasets/<id:pk>/delete/", post=Role.OPERATOR)
def dataset_delete(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = _get(pk)
    operations.permit_deleting(user_of(request), dataset)
    try:
        operations.delete(dataset, str(request.user))
    except Refused as error:
        return back_with(request, error, "admin:dataset_detail", pk)
    messages.success(
        request, f"Deleted dataset {pk}." + ("" if dataset.is_stored_here else f" The files in {dataset} stay.")
    )
    return redirect("admin:dataset_list")


@admin_view("datasets/evaluation-sets/<id:pk>/delete/", post=Role.OPERATOR)
def evaluation_set_delete(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        evaluation.delete(get_object_or_404(evaluation.known(), pk=pk))
    except Refused as error:
        return back_with(request, error, "admin:dataset_list")
    return redirect("admin:dataset_list")


def _get(pk: int) -> Dataset:
    if not (dataset := Dataset.objects.filter(pk=pk, is_listed=True).select_related("recipe").first()):
        raise Http404("There is no such dataset. A later build may have replaced it.")
    return dataset


def _title(dataset: Dataset) -> str:
    return f"Dataset {dataset.pk}" + (f" of {dataset.recipe}" if dataset.recipe else "")


def _in_words(given: options.Options) -> str:
    words = options.in_words(given).items()
    told = (
        options.OPTIONS[name].label.lower() + ("" if given[name] is True else f": {value}") for name, value in words
    )
    return " · ".join(told) or "all sites, with no filters"
