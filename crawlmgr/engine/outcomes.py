"""What can become of a URL in a stage. Every input ends with exactly one reason, and a reason implies its outcome."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Self


class Outcome(StrEnum):
    DONE = "done"
    UNCHANGED = "unchanged"
    CARRIED_OVER = "carried_over"
    DROPPED = "dropped"
    FAILED = "failed"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


DONE, UNCHANGED, CARRIED_OVER, DROPPED, FAILED = Outcome


class Reason(StrEnum):
    """The values are stored, so they never change. `advice` tells the user what would lead to another result."""

    outcome: Outcome
    label: str
    advice: str

    def __new__(cls, value: str, outcome: Outcome = FAILED, label: str = "", advice: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_, member.outcome, member.label, member.advice = value, outcome, label, advice
        return member

    def told(self, detail: str = "") -> str:
        """The label with a detail, which may go on with its sentence, as "of URL" does."""
        return f"{self.label}{' ' if detail.startswith('of ') else ': '}{detail}" if detail else self.label

    # discover
    START_URL = "start_url", DONE, "a start URL"
    LISTED = "listed", DONE, "listed in a sitemap or feed"
    KNOWN = "known", DONE, "known from an earlier run"
    LINKED = "linked", DONE, "linked from a page"
    ARCHIVED = "archived", DONE, "in an imported archive"
    EMBEDDED = "embedded", DONE, "an image or video on a page"
    REDIRECT_TARGET = "redirect_target", DONE, "the target of a redirect"
    LISTING_READ = "listing_read", DROPPED, "a sitemap or feed, read for its URLs"
    NO_LISTING = "no_listing", DROPPED, "no sitemap or feed here"
    LISTING_LIMIT = "listing_limit", DROPPED, "past the limit on sitemaps and feeds"
    OTHER_HOST = "other_host", DROPPED, "on another host", "Add the host with --further-host."
    OUTSIDE_FOLDER = (
        "outside_folder",
        DROPPED,
        "outside the start URL's folder",
        "Start higher up, or use --scope host.",
    )
    NOT_INCLUDED = "not_included", DROPPED, "matches no include pattern", "Widen --include."
    EXCLUDED = "excluded", DROPPED, "matches an exclude pattern", "Narrow --exclude."
    DEPTH_LIMIT = "depth_limit", DROPPED, "past the depth limit", "Raise --max-depth."
    UNWANTED_TYPE = (
        "unwanted_type",
        DROPPED,
        "not a type that yields text",
        "Start from a page that links to documents.",
    )
    HASH_ROUTE = "hash_route", DROPPED, "a hash route, which only a browser can show", "Use --render auto."
    NOT_ASKED_FOR = "not_asked_for", DROPPED, "fetched only on request", "Ask for it with --platform-extra."
    TAKEN_DOWN = "taken_down", DROPPED, "taken down", "A takedown covers it."
    UNLISTED_LINK = (
        "unlisted_link",
        DROPPED,
        "a link in scope, counted but not listed, as the frontier was full",
        "Raise --max-pages, or narrow the scope.",
    )
    UNLISTED_REFUSAL = "unlisted_refusal", DROPPED, "a link that is not followed, counted but not listed"
    UNLISTED_IN_LISTING = (
        "unlisted_in_listing",
        DROPPED,
        "in a sitemap or feed, counted but not listed, as the frontier was full",
    )
    BAD_LISTING = "bad_listing", FAILED, "an unreadable sitemap or feed"

    # fetch
    FETCHED = "fetched", DONE, "fetched"
    NOT_MODIFIED = "not_modified", UNCHANGED, "not modified"
    SAME_BODY = "same_body", UNCHANGED, "downloaded, and the same as before"
    NOT_DUE = "not_due", CARRIED_OVER, "not due for a visit"
    REDIRECTED = "redirected", DROPPED, "redirected"
    ROBOTS_FORBIDS = "robots_forbids", DROPPED, "forbidden by robots.txt", "Ask the site's owner to allow crawlmgr."
    RESERVED = (
        "reserved",
        DROPPED,
        "reserved by its publisher",
        "If the records serve another use, say so with --purpose.",
    )
    PAGE_LIMIT = "page_limit", DROPPED, "past the page limit", "Raise --max-pages."
    TRAP = "trap", DROPPED, "in a trap that leads to no new content", "If it is none, use --no-detect-traps."
    CANCELLED = "cancelled", DROPPED, "the run ended first"
    NOT_FOUND = "not_found", FAILED, "not found", "Check the URL."
    ACCESS_DENIED = "access_denied", FAILED, "access denied", "The site wants a login or refuses crawlers."
    PAYMENT_REQUIRED = "payment_required", FAILED, "payment required", "crawlmgr never pays. Ask the site's owner."
    RATE_LIMITED = "rate_limited", FAILED, "rate limited", "Raise --delay."
    CLIENT_ERROR = "client_error", FAILED, "the server refused the request"
    SERVER_ERROR = "server_error", FAILED, "server error", "Try again later."
    BAD_REDIRECT = "bad_redirect", FAILED, "a redirect to no usable URL"
    TOO_MANY_REDIRECTS = "too_many_redirects", FAILED, "too many redirects"
    ADDRESS_REFUSED = "address_refused", FAILED, "a private address", "Use --allow-private if the site is yours."
    UNKNOWN_HOST = "unknown_host", FAILED, "the host name does not resolve", "Check the URL."
    CONNECTION_FAILED = "connection_failed", FAILED, "no connection", "Check the URL and that the site is up."
    BAD_CERTIFICATE = (
        "bad_certificate",
        FAILED,
        "an untrusted certificate",
        "For a private CA, or an intermediate certificate that the server leaves out, use --ca-certificate.",
    )
    NO_ANSWER = "no_answer", FAILED, "no answer", "Check that the site is up."
    TIMED_OUT = "timed_out", FAILED, "the reply took too long"
    BAD_REPLY = "bad_reply", FAILED, "a broken or incomplete reply"
    TRUNCATED = "truncated", FAILED, "only a part of the body"
    TOO_LARGE = "too_large", FAILED, "past the size limit"
    PROXY_REFUSED = "proxy_refused", FAILED, "the proxy refused", "Check --proxy and its password."
    SECRET_UNREADABLE = (
        "secret_unreadable",
        FAILED,
        "a secret cannot be decrypted",
        "Undo that change, or set it again.",
    )
    NO_BROWSER = "no_browser", FAILED, "no browser to render with", "Set one up, or use --render off."
    RENDER_FAILED = "render_failed", FAILED, "could not be rendered"
    ROBOTS_UNREACHABLE = "robots_unreachable", FAILED, "robots.txt is unreachable", "Try again when it answers."
    LICENCE_UNREACHABLE = "licence_unreachable", FAILED, "its RSL licence is unreachable", "Try again when it answers."
    HOST_DOWN = "host_down", FAILED, "the host stayed down", "When it is back, use rerun --stage fetch --failed-only."

    # extract
    EXTRACTED = "extracted", DONE, "extracted"
    SOME_INVALID = "some_invalid", DONE, "extracted, but with invalid records"
    RECORDS_REUSED = "records_reused", UNCHANGED, "extracted before, with the same settings"
    FOLLOW_ONLY = "follow_only", DROPPED, "followed for its links only", "Check --follow-only, --include and --exclude."
    NOINDEX = "noindex", DROPPED, "marked noindex", "The site asks crawlers not to keep its pages."
    NO_TEXT = "no_text", DROPPED, "no main text", "Start from a page that holds text or links to it."
    NEEDS_OCR = "needs_ocr", DROPPED, "needs OCR", "It is a scan: use --ocr, which needs Tesseract."
    INDEX_PAGE = "index_page", DROPPED, "only a list of other pages"
    NO_ITEMS = "no_items", DROPPED, "no items", "Check --item-selector."
    INVALID_RECORD = "invalid_record", DROPPED, "breaks the field rules", "Check each --field against the page."
    SOFT_404 = "soft_404", DROPPED, "an error page sent as a success", "Check the URL, or use --no-detect-false-pages."
    BOT_CHALLENGE = "bot_challenge", FAILED, "blocked by a bot challenge", "Ask the site's owner to allow crawlmgr."
    LOGIN_WALL = "login_wall", DROPPED, "a login wall", "The content needs an account."
    CONSENT_WALL = "consent_wall", DROPPED, "a consent wall", "The site shows nothing until cookies are accepted."
    EMPTY_SHELL = (
        "empty_shell",
        DROPPED,
        "an empty JavaScript shell",
        "Its pages are built in the browser: use --render auto.",
    )
    STAND_IN = "stand_in", DROPPED, "shows one text with other pages that used to differ", "See whether the site is up."
    TOO_NESTED = "too_nested", FAILED, "past the nesting limit"
    UNPARSEABLE = "unparseable", FAILED, "could not be parsed"
    ENCRYPTED = "encrypted", FAILED, "encrypted, so it cannot be read"
    CRASHED = "crashed", FAILED, "crashed its parser"
    HUNG = "hung", FAILED, "hung its parser"
    BODY_MISSING = "body_missing", FAILED, "the stored page is gone", "Crawl the site again."

    # dedupe
    KEPT = "kept", DONE, "kept"
    KEPT_FROM_BEFORE = "kept_from_before", CARRIED_OVER, "kept from an earlier run, as this one could not read it"
    FAILING_TOO_LONG = "failing_too_long", DROPPED, "its page has failed in three runs over 30 days"
    EXACT_DUPLICATE = "exact_duplicate", DROPPED, "an exact duplicate"
    NEAR_DUPLICATE = "near_duplicate", DROPPED, "a near duplicate"
    SOURCE_TWIN = "source_twin", DROPPED, "the source"
    GATHERS = "gathers", DROPPED, "only gathers other pages, and so a duplicate"

    # analytics
    LOADED = "loaded", DONE, "ready for queries"

    # reading single URLs
    BAD_URL = "bad_url", FAILED, "not a URL that can be read", "Check the URL."
    BUSY = "busy", FAILED, "its host could not be asked in time", "Try again later."

    # a whole run
    INTERNAL_ERROR = "internal_error", FAILED, "crawlmgr kept failing", "See the worker's log."


class PageError(Exception):
    """One page cannot go on, for a reason that concerns no other page."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.reason.told(self.detail)


# Of `discover`. These have a count, but no entries and no fates.
UNLISTED = frozenset({Reason.UNLISTED_LINK, Reason.UNLISTED_REFUSAL, Reason.UNLISTED_IN_LISTING})

USE_NO_PAGE = frozenset(
    {Reason.REDIRECTED, Reason.ROBOTS_FORBIDS, Reason.PAGE_LIMIT, Reason.TRAP, Reason.LISTING_READ}
    | {Reason.UNWANTED_TYPE, Reason.HOST_DOWN, Reason.CANCELLED, Reason.RESERVED, Reason.TAKEN_DOWN}
    | {Reason.EXCLUDED, Reason.DEPTH_LIMIT}
)


def pages_used(fetched: Mapping[Reason, int]) -> int:
    """How much of a site's page limit these outcomes of `fetch` take."""
    return sum(count for reason, count in fetched.items() if reason not in USE_NO_PAGE)
