from datetime import timedelta

from django.utils import timezone

from sites.models import Site
from stages import operations
from stages.execution.tick import tick
from stages.models import Run


def due(name, ago=timedelta(minutes=1), **options):
    site = Site.objects.create(start_urls=[f"http://{name}.example/"], slug=name, **{"frequency": "hourly"} | options)
    Site.objects.filter(pk=site.pk).update(next_run_at=timezone.now() - ago)
    return site


def slugs(runs):
    return [run.site.slug for run in runs]


def test_a_site_that_missed_six_slots_runs_once(db):
    due("a", timedelta(hours=6))
    (run,) = tick()
    operations.cancel(run)
    assert tick() == []
    assert Site.objects.get().next_run_at > timezone.now()


def test_a_site_never_overlaps_itself(db):
    site = due("a")
    (manual,) = operations.run_now([site], "test")
    Site.objects.update(next_run_at=timezone.now())
    assert tick() == [manual]
    operations.cancel(manual)
    assert [run.slot is not None for run in tick()] == [True]


def test_a_slot_is_used_once_even_if_it_comes_due_again(db):
    due("a")
    (run,) = tick()
    operations.cancel(run)
    Site.objects.update(next_run_at=run.slot)
    assert tick() == []


def test_priority_and_run_now_go_ahead_of_the_backlog(db, settings):
    settings.MAX_ACTIVE_RUNS = 2
    due("old", timedelta(hours=2)), due("new"), due("urgent", priority=5)
    assert slugs(tick()) == ["urgent", "old"]
    operations.run_now([due("asked", frequency="manual")], "test")
    assert slugs(tick()) == ["asked"]


def test_a_parked_run_holds_no_place(db, settings):
    settings.MAX_ACTIVE_RUNS = 1
    due("a", timedelta(hours=2)), due("b")
    tick()
    Run.objects.update(status=Run.Status.PARKED, wake_at=timezone.now() + timedelta(hours=1))
    assert slugs(tick()) == ["b"]
    Run.objects.filter(status=Run.Status.PARKED).update(wake_at=timezone.now())
    assert slugs(tick()) == ["a"]


def test_a_paused_site_waits_until_it_is_resumed(db):
    site = due("a")
    operations.pause([site])
    assert tick() == []
    operations.resume([site])
    assert slugs(tick()) == ["a"]


def test_a_stalled_run_is_sent_again_ever_less_often_on_a_new_chain(db):
    due("a")
    waits, chains = [], set()
    for _ in range(3):
        (run,) = tick()
        assert tick() == []
        chains.add(run.chain)
        waits.append(Run.objects.get().wake_at - timezone.now())
        Run.objects.update(wake_at=timezone.now())
    assert waits == sorted(waits) and waits[2] > 3 * waits[0]
    assert len(chains) == 3


def test_a_first_run_by_hand_takes_the_place_of_the_first_by_schedule(db):
    site = Site.objects.create(start_urls=["http://a.example/"], frequency="weekly")
    operations.cancel(*operations.run_now([site], "test"))
    assert Site.objects.get().next_run_at > timezone.now() + timedelta(days=3)
    Site.objects.update(next_run_at=(soon := timezone.now() + timedelta(hours=1)))
    operations.run_now([site], "test")
    assert Site.objects.get().next_run_at == soon
