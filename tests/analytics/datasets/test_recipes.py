"""Recipes and datasets in the commands, the API and the admin."""

import io
import json
import re
import zipfile
from html import unescape

import pyarrow.parquet as pq
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from selectolax.lexbor import LexborHTMLParser

from analytics.datasets import operations
from analytics.datasets.build import job
from analytics.models import Dataset, EvaluationSet, SavedRecipe
from sites import secrets
from stages.corpus import export_jobs
from stages.models import Export
from tests.analytics.datasets.conftest import short, story
from tests.support.jobs import do, one_slice

pytestmark = pytest.mark.one_database

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(autouse=True)
def corpus(stored, publish, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = {f"/{n}": {"text": story(n)} for n in range(6)}
    publish("harbour", pages | {"/short": {"text": HOSTILE}, "/de": {"text": story(9), "language": "de"}}, tags=["sea"])
    publish("mirror", {"/copy/0": {"text": story(0)}, "/own": {"text": story(7)}}, tags=["sea"])
    publish("inland", {"/": {"text": story(8)}})


FILTERS = {"tag": ["sea"], "language": ["en"], "quality": ["docs"], "dedupe": True}


def built(**given):
    return operations.finish(operations.build(operations.save("sea", FILTERS | given, "test"), "test"))


def rows_in(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert archive.testzip() is None
    return pq.read_table(io.BytesIO(archive.read("sea/data/train-00000.parquet"))).num_rows


def test_a_recipe_is_made_edited_sampled_built_downloaded_and_deleted_by_command(command, tmp_path):
    command("recipes", "add", "sea", "--tag", "sea", "--quality", "docs", "--mask", "--schedule", "weekly")
    command("recipes", "edit", "sea", "--dedupe", "--language", "en", "--unset", "mask,schedule")
    assert json.loads(command("recipes", "show", "sea", "--json").out)["options"] == FILTERS
    assert "About 70% would be kept" in command("recipes", "sample", "sea").out
    assert "Wrote 7 of 10 records" in command("recipes", "build", "sea").err
    command("recipes", "download", "sea")
    assert rows_in((tmp_path / "sea.zip").read_bytes()) == 7
    number = Dataset.objects.get().pk
    assert f"ready (dataset {number})" in command("recipes").out and "sea in crawlmgr" in command("datasets").out
    assert re.search(r"-1 min_characters\s+8 after quality", command("datasets", number).out)
    listed = command("datasets", number, "--records", "exact_duplicate").out
    assert listed == "https://mirror.test/copy/0  an exact duplicate of https://harbour.test/0\n"
    assert "dataset   sea: dropped: min_characters: 28 is below 50" in command("why", "https://harbour.test/short").out
    assert "dataset   sea: kept: in the split train" in command("why", "https://harbour.test/1").out
    command("recipes", "build", "sea", "--no-wait"), command("recipes", "cancel", "sea")
    assert list(Dataset.objects.values_list("status", flat=True)) == ["cancelled", "ready"]
    command("recipes", "delete", "sea")
    assert not (Dataset.objects.exists() or SavedRecipe.objects.exists())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("add taken", "there is a recipe taken already"),
        ("add a/b", "letters, digits and dashes"),
        ("add new nowhere", "neither a site"),
        ("add new --schedule often", "cron expression"),
        ("add new --schedule daily --time-zone Mars", "time zone"),
        ("add new --split validation", "needs a share"),
        ("add new --split a=0.6,b=0.5", "nothing for train"),
        ("add new --split train=0.5,b=0.1", "add up to 1"),
        ("add new --decontaminate missing.jsonl", "no file or evaluation set"),
        ("add new --ngram 8", "needs evaluation sets"),
        ("edit taken --not-in taken", "its own dataset"),
        ("edit taken --unset colour", "no option 'colour'"),
        ("build taken --mask", "takes no options"),
        ("build", "name the recipe"),
        ("download taken", "no dataset yet"),
        ("show other", "no recipe 'other'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(command, arguments, cause):
    operations.save("taken", {}, "test")
    with pytest.raises(CommandError, match=cause):
        command("recipes", *arguments.split())
    assert list(SavedRecipe.objects.values_list("name", "options")) == [("taken", {})]


def test_the_api_does_the_same(api_as):
    api = api_as("operator")
    upload = {"file": SimpleUploadedFile("quiz.txt", story(3).encode())}
    assert api.post("evaluation-sets/", upload, format="multipart").json()["name"] == "quiz.txt"
    assert api.post("recipes/", {"name": "sea", "mask": True} | FILTERS).status_code == 201
    changed = api.patch("recipes/sea/", {"mask": None, "decontaminate": "quiz.txt"}).json()
    assert changed["options"] == FILTERS | {"decontaminate": ["quiz.txt"]}
    assert api.delete(f"evaluation-sets/{EvaluationSet.objects.get().pk}/").status_code == 409
    assert api.patch("recipes/sea/", {"dedup": True}).json()["fields"] == {"dedup": ["There is no such field."]}

    sample = api.post("recipes/sample/", {"name": "sea"}).json()
    assert sample["steps"] == pytest.approx(
        {"Opt-outs": 0} | dict.fromkeys(["Language", "Quality", "Evaluation sets", "Duplicates"], 0.1)
    )
    assert [(one["name"], one["dropped"]) for one in sample["by_language"]][1] == ("de", {"Language": 1})
    assert [one["dropped"] for one in sample["by_site"] if one["name"] == "mirror"] == [{"Duplicates": 1}]

    started = api.post("recipes/sea/build/").json()
    path = f"datasets/{started['id']}/"
    assert (started["status"], api.get(f"{path}download/").status_code) == ("building", 409)
    operations.finish(Dataset.objects.get())
    assert [step["left"] for step in api.get(path).json()["funnel"]] == [10, 9, 8, 7, 6]
    assert [short(one["url"]) for one in api.all(f"{path}records/?rule=contaminated")] == ["harbour/3"]
    assert len({one["id"] for one in api.all(f"{path}records/?rule=read&page_size=3")}) == 10
    assert rows_in(api.get(f"{path}download/").getvalue()) == 6
    assert json.loads(api.get(f"{path}download/?path=manifest.json").getvalue())["kept"] == 6
    assert api.get(f"{path}download/?path=../../x").status_code == 409
    assert api.get("why/?url=https://harbour.test/de").json()["results"][0]["datasets"][0]["rule"] == "language"
    assert [api.delete(one).status_code for one in (path, "recipes/sea/")] == [204, 204]


def test_only_an_admin_points_at_a_place_and_its_keys_are_never_shown(api, api_as, tmp_path):
    url = "s3://key:hush-hush@bucket/sets?endpoint_url=http://127.0.0.1:9"
    assert "hush" not in api.post("recipes/", {"name": "far", "to": url}).content.decode()
    api.patch("recipes/far/", {"mask": True})
    assert secrets.reveal(SavedRecipe.objects.get().place) == url and "hush" not in api.get("events/").content.decode()
    operator = api_as("operator")
    for asked in ({"to": str(tmp_path)}, {"not_in": str(tmp_path)}, {"tokenizer": "/etc/passwd"}):
        assert operator.post("datasets/", asked).status_code == 403
    assert (
        operator.patch("recipes/far/", {"mask": False}).status_code
        == operator.delete("recipes/far/").status_code
        == 403
    )
    (tmp_path / "out").mkdir(), (tmp_path / "out/mine.txt").touch()
    started = api.post("datasets/", {"to": str(tmp_path / "out")}).json()
    one_slice(job.job_of(Dataset.objects.get()))
    assert "holds other files" in api.get(f"datasets/{started['id']}/").json()["detail"]


@pytest.mark.parametrize("export_format", ["jsonl", "csv", "parquet"])
def test_an_export_takes_a_recipe_s_options(api_as, export_format, monkeypatch, settings):
    api, asked = api_as("viewer"), {"tag": "sea", "format": export_format, "dedupe": True, "keep_all": True}
    small = api.post("exports/", asked).json()
    monkeypatch.setattr(export_jobs, "SMALL_RECORDS", 0)
    settings.SLICE_SECONDS = 0
    large = api.post("exports/", asked).json()
    do("exports")
    while one_slice(export_jobs.job_of(Export.objects.get(pk=large["id"]))):
        pass
    contents = [api.get(f"exports/{one['id']}/download/").getvalue() for one in (small, large)]
    contents = [
        str(pq.read_table(io.BytesIO(one)).to_pylist()).encode() if one[:4] == b"PAR1" else one for one in contents
    ]
    assert (small["count"], large["progress"][:7], contents[0].count(b"exact_duplicate")) == (10, "Judging", 1)
    assert contents[0] == contents[1] and b"dropped_by" in contents[0] and not Dataset.objects.exists()
    assert api.post("exports/", asked | {"quality": ["best"]}).status_code == 400


def test_every_number_of_the_funnel_opens_so_many_records(admin):
    dataset = built(split=["test=0.4"], chunk_size=300)
    links = LexborHTMLParser(admin.get(f"/admin/datasets/{dataset.pk}/").text).css("a[href*='/records/?']")
    assert len(links) > 15
    for link in links:
        page = admin.get(link.attributes["href"]).text
        assert page.count("/admin/records/harbour/") + page.count("/admin/records/mirror/") == int(
            link.text().split()[-1].lstrip("traines")
        )


def submitted(page, **changes):
    """The form as a browser would send it."""
    form, values = LexborHTMLParser(page.text).css_first("form[data-live]"), {}
    for field in form.css("input[name]:not([type=file])"):
        if field.attributes["type"] != "checkbox" or "checked" in field.attributes:
            values.setdefault(field.attributes["name"], []).append(
                field.attributes.get("value") or "on" * ("checked" in field.attributes)
            )
    values |= {
        field.attributes["name"]: field.css_first("option[selected]").attributes["value"] or ""
        for field in form.css("select")
    }
    return values | changes


def test_the_form_samples_keeps_what_was_typed_and_saves_only_what_was_changed(admin):
    new = "/admin/datasets/recipes/new/"
    upload = SimpleUploadedFile("quiz.txt", story(3).encode())
    wrong = admin.post(
        new, submitted(admin.get(f"{new}?tag=sea"), quality="docs", split="test", uploads=upload, save="")
    )
    assert "needs a share" in wrong.text
    sample = admin.post(new, submitted(wrong, split=""), headers={"X-Refresh": "1"}).text
    assert "About 80% would be kept" in sample and HOSTILE in unescape(sample) and HOSTILE not in sample
    admin.post(new, submitted(wrong, split="", save=""))
    saved = SavedRecipe.objects.get(
        name="sea", options={"tag": ["sea"], "quality": ["docs"], "decontaminate": ["quiz.txt"]}
    )

    edit = f"/admin/datasets/recipes/{saved.pk}/"
    opened_earlier = admin.get(edit)
    operations.save("sea", saved.options | {"mask": True}, "another", saved)
    answer = admin.post(edit, submitted(opened_earlier, dedupe="on", build=""), follow=True)
    assert (
        SavedRecipe.objects.get().options == saved.options | {"dedupe": True} and "Judging the records" in answer.text
    )
    assert "already" in admin.post(new, submitted(admin.get(new), name="sea", save="")).text


@pytest.mark.parametrize(
    ("query", "name", "urls"),
    [
        ("tag=sea&language=de", "sea", ["https://harbour.test/de"]),
        ("q=COPY+mirror&exact=1&cursor=0.0", "3-sites", ["https://mirror.test/copy/0"]),
        ("site=inland", "inland", ["https://inland.test/"]),
    ],
)
def test_download_all_gives_what_the_list_shows(admin, query, name, urls):
    page = LexborHTMLParser(admin.get(f"/admin/records/?{query}").text)
    answer = admin.post(page.css_first("form.cm-joined").attributes["action"], {"format": "jsonl"}, follow=True)
    assert f'"{name}.jsonl"' in answer["Content-Disposition"]
    assert [json.loads(line)["url"] for line in answer.getvalue().splitlines()] == urls
