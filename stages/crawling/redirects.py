"""Each hop of a redirect is an entry of its own, so it passes scope, robots.txt and politeness, and is fetched once."""

from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import Reason
from sites import roots
from stages.crawling.frontier import Frontier
from stages.crawling.sources import Found
from stages.models import Entry, Fate, Page

Kind, Status = Entry.Kind, Entry.Status

PERMANENT = (301, 308)


def follow(frontier: Frontier, entry: Entry, target: str, status: int) -> Entry | None:
    """Record a redirect, in the slice's transaction. Returns the entry to fetch next, as a browser would."""
    hops = entry.hops + 1
    if route := urls.route_of(entry.url):  # as in a browser, the fragment outlasts a redirect
        target += route
    if urls.key(target) == urls.key(entry.url):  # to HTTPS, to add a session id, or to itself with a cookie
        entry.url, entry.hops = target, hops
        entry.save(update_fields=["url", "hops"])
        return entry

    site, starting = frontier.site, entry.kind == Kind.START
    if starting:
        frontier.move_root(entry.found_on, roots.after_redirect(site, entry.found_on, target))
    found_on = entry.found_on if entry.kind != Kind.PAGE or frontier.is_start_listing(entry.found_on) else entry.url
    source = Reason.EMBEDDED if entry.source == Reason.EMBEDDED else Reason.REDIRECT_TARGET
    found = Found(target, source, entry.kind, found_on, entry.depth, entry.trail, hops)
    following = Entry.objects.get(key__in=frontier.admit([found]))
    frontier.settle([(entry, Reason.REDIRECTED, target)])
    if status in PERMANENT:
        Page.mark_gone(site.pk, [entry.url], frontier.run.pk)

    # A URL that has redirected before is asked again if a cookie may now let it through, or to find a loop's end.
    again = following.status == Status.SETTLED and (frontier.checkpoint.cookies or entry.hops)
    if again and Fate.objects.filter(entry=following, reason=Reason.REDIRECTED).exists():
        frontier.reopen(following)
    if following.status not in (Status.WAITING, Status.IN_FLIGHT):
        return None
    if following.status == Status.WAITING:
        following.hops = hops
        if starting and following.kind == Kind.PAGE:
            following.kind, following.found_on, following.depth = Kind.START, found_on, 0
        following.save(update_fields=["status", "hops", "kind", "found_on", "depth"])
    return following
