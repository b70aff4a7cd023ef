"""The `extract` command."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from crawlmgr.config import environment
from crawlmgr.console.terminal import fail, one_line_errors, printable
from crawlmgr.engine import formats
from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.extractors import DEFAULT_EXTRACTOR, EXTRACTORS
from crawlmgr.engine.formats import markdown
from crawlmgr.engine.library.local_files import extract_files, files_in
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.records import Record
from crawlmgr.engine.runtime import tesseract
from crawlmgr.storage import atomic

STANDARD_OUTPUT = Path("-")


def main(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    ocr = environment.ocr(options.ocr_language) if options.ocr or options.ocr_language else None
    settings = ExtractionSettings(
        options.engine, options.keep_links, options.keep_images, refuse_false_pages=False, ocr=ocr
    )
    try:
        if options.output not in (None, STANDARD_OUTPUT):
            formats.check_output(options.output)
        if ocr:
            tesseract.check(ocr.languages)
        files, passed_over = files_in(options.files, without=options.markdown or options.output)
        records = map(_reported, extract_files(files, settings, environment.limits(), environment.cores()))
        count = _write(records, options)
    except BrokenPipeError:  # its reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    except (ValueError, OSError, tesseract.Unavailable) as error:
        fail(str(error))
    place = "standard output" if options.output == STANDARD_OUTPUT else options.markdown or options.output
    print(f"Wrote {count:,} record{'' if count == 1 else 's'} to {place}", file=sys.stderr)
    if passed_over:
        kinds = ", ".join(sorted({path.suffix.lower() or "no ending" for path in passed_over})[:8])
        print(printable(f"Passed over {len(passed_over):,} of other types: {kinds}"), file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "crawlmgr extract", description="Write one record for each page in the files. Nothing is dropped or stored."
    )
    add = parser.add_argument
    kinds = (
        "HTML, PDF, DOCX, PPTX, XLSX, ODT, EPUB, CSV, text, Markdown, JSON, XML or WARC, gzipped or not; "
        "a folder of such files; or the ZIP of a LinkedIn export"
    )
    add("files", nargs="+", type=Path, metavar="FILE", help=kinds)
    output = parser.add_mutually_exclusive_group(required=True).add_argument
    extensions = ", ".join(formats.FORMATS)
    output("--output", "-o", type=Path, metavar="FILE", help=f"{extensions}; or - for JSON Lines on standard output")
    output("--markdown", type=Path, metavar="FOLDER", help="write a Markdown file with front matter for each record")
    add("--engine", choices=list(EXTRACTORS), default=DEFAULT_EXTRACTOR, help="the main-content extractor")
    add("--keep-links", action="store_true", help="keep link targets in the text")
    add("--keep-images", action="store_true", help="keep images in the text")
    add("--ocr", action="store_true", help="read scanned pages of PDF files with Tesseract")
    add("--ocr-language", action="append", default=[], metavar="CODE", help="such as de; by default, English")
    one_line_errors(parser)
    return parser


def _write(records: Iterable[Record], options: argparse.Namespace) -> int:
    if options.markdown:
        with atomic.folder(options.markdown) as folder:
            return markdown.write_folder(records, folder)
    if options.output == STANDARD_OUTPUT:
        count = formats.write(records, ".jsonl", sys.stdout.buffer)
        sys.stdout.flush()
        return count
    with atomic.output(options.output) as file:
        return formats.write(records, formats.check_output(options.output), file)


def _reported(record: Record) -> Record:
    if remark := record.metadata["error"] or record.metadata["note"]:
        advice = f". {Reason.NEEDS_OCR.advice}" if remark == Reason.NEEDS_OCR.label else ""
        print(printable(f"{record.url}: {remark}{advice}"), file=sys.stderr)
    return record
