"""What each versioned part makes of fixed pages. `python -m tests.engine.golden.outputs` stores it anew."""

import hashlib
import json
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from crawlmgr.engine import content, extraction, extractors
from crawlmgr.engine.documents import ExtractionSettings, RuleTexts
from crawlmgr.engine.dom.markup import parse
from crawlmgr.engine.extractors.native.choosing.model import MODEL_FILE
from crawlmgr.engine.replies import Reply
from tests.support.documents import docx, odt
from tests.support.web import pdf

FOLDER = Path(__file__).parent
PAGES = {path.name: path.read_text() for path in sorted(FOLDER.glob("pages/*.html"))}
PARTS = [*extractors.EXTRACTORS, "records"]
WORDS = "The pilot boards at the outer buoy and stays until the ship is made fast."


def made_by(part):
    if part == "records":
        return {"version": extraction.VERSION, "output": _records()}
    output = {
        f"{name} {'with' if keep else 'without'} links": asdict(
            extractors.extract(parse(html, f"https://example.test/a/{name}"), ExtractionSettings(part, keep, keep))
        )
        for name, html in PAGES.items()
        for keep in (False, True)
    }
    for document in output.values():
        del document["note"]  # which only other content types set
    if part == "native":  # a retrained model may differ only on other pages
        output["model"] = hashlib.sha256(MODEL_FILE.read_bytes()).hexdigest()
    return json.loads(json.dumps({"version": extractors.version(part), "output": output}))


def stored(part):
    return json.loads((FOLDER / f"{part}.json").read_text())


def _records():
    """All that `extraction.VERSION` stands for: the other content types, field rules, and the record itself."""
    plain = ExtractionSettings()
    by_rules = ExtractionSettings(rules=RuleTexts(("name = h2", "price number = span"), ".product"))
    cases = [
        ("text/html", PAGES["shop.html"].encode(), by_rules),
        ("application/pdf", pdf(WORDS), plain),
        ("text/csv", f"Rule,Fee\n{WORDS},9\n".encode(), plain),
        (content.ODT, odt(f"<t:h>Pilotage</t:h><t:p>{WORDS}</t:p>"), plain),
        (content.DOCX, docx("Pilotage", WORDS), plain),
        ("text/markdown", f"# Pilotage\n\n{WORDS}\n".encode(), plain),
        ("application/json", json.dumps({"title": "Pilotage", "rules": [WORDS, {"fee": 9}]}).encode(), plain),
        ("application/xml", f'<?xml version="1.0"?><rules><rule n="1">{WORDS}</rule></rules>'.encode(), plain),
    ]
    records = {}
    for media, body, settings in cases:
        reply = Reply("https://example.test/a", 200, [("Content-Type", media)], body, datetime(2024, 3, 9, tzinfo=UTC))
        records[media] = [asdict(record) for record in extraction.extract_page(reply, "golden", settings)]
    return records


def store(part):
    now, path = made_by(part), FOLDER / f"{part}.json"
    if path.exists() and now != stored(part) and now["version"] == stored(part)["version"]:
        sys.exit(f"The output of {part} has changed, so change its version first.")
    path.write_text(json.dumps(now, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    for name in PARTS:
        store(name)
