"""The `extract` command."""

import argparse
import sys
from pathlib import Path

from crawlmgr.config import environment
from crawlmgr.console.terminal import fail, one_line_errors, printable
from crawlmgr.engine import formats
from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.extractors import DEFAULT_EXTRACTOR, EXTRACTORS
from crawlmgr.engine.library.local_files import extract_files
from crawlmgr.engine.records import Record
from crawlmgr.storage import atomic


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "crawlmgr extract", description="Write one record for each page in the files. Nothing is dropped or stored."
    )
    kinds = "HTML, PDF, DOCX, text, Markdown, JSON, XML or WARC, gzipped or not; or the ZIP of a LinkedIn export"
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help=kinds)
    parser.add_argument("--output", "-o", required=True, type=Path, metavar="FILE", help=", ".join(formats.FORMATS))
    parser.add_argument(
        "--engine", choices=list(EXTRACTORS), default=DEFAULT_EXTRACTOR, help="the main-content extractor"
    )
    parser.add_argument("--keep-links", action="store_true", help="keep link targets in the text")
    parser.add_argument("--keep-images", action="store_true", help="keep images in the text")
    one_line_errors(parser)
    options = parser.parse_args(arguments)

    settings = ExtractionSettings(options.engine, options.keep_links, options.keep_images, refuse_false_pages=False)
    try:
        extension = formats.check_output(options.output)
        if missing := [path for path in options.files if not path.is_file()]:
            raise ValueError(f"cannot read {missing[0]}: {'it is a folder' if missing[0].is_dir() else 'no such file'}")
        records = extract_files(options.files, settings, environment.limits(), environment.cores())
        with atomic.output(options.output) as file:
            count = formats.write(map(_reported, records), extension, file)
        print(f"Wrote {count:,} record{'' if count == 1 else 's'} to {options.output}", file=sys.stderr)
    except (ValueError, OSError) as error:
        fail(str(error))


def _reported(record: Record) -> Record:
    if record.metadata["error"]:
        print(printable(f"{record.url}: {record.metadata['error']}"), file=sys.stderr)
    return record
