"""Work that belongs to no run."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.web import paging
from crawlmgr.web.views import admin_view, back_with, show, user_of
from stages import actions
from stages.models import Job
from stages.reporting import jobs


@admin_view("jobs/", get=Role.OPERATOR)
def job_list(request: HttpRequest) -> HttpResponse:
    window = paging.newest_first(Job.objects.defer("arguments"), request.GET.get("cursor", ""))
    return show(request, "jobs", "Jobs", window=window, rows=jobs.of(window.items), routines=jobs.routines())


@admin_view("jobs/<id:pk>/", get=Role.OPERATOR)
def job_detail(request: HttpRequest, pk: int) -> HttpResponse:
    [progress] = jobs.of([get_object_or_404(Job, pk=pk)])
    return show(request, "job", progress.job.title, progress=progress, job=progress.job)


@admin_view("jobs/<id:pk>/cancel/", post=Role.ADMIN)
def job_cancel(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        actions.cancel_job(user_of(request), get_object_or_404(Job, pk=pk))
    except Refused as error:
        return back_with(request, error, "admin:job_detail", pk)
    return redirect("admin:job_detail", pk)


@admin_view("jobs/routines/<slug:name>/run/", post=Role.ADMIN)
def routine_run(request: HttpRequest, name: str) -> HttpResponse:
    try:
        actions.request_routine(user_of(request), name)
    except Refused as error:
        return back_with(request, error, "admin:job_list")
    messages.success(request, "It is due now. A job that finds nothing to do is not listed.")
    return redirect("admin:job_list")
