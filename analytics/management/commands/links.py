from typing import Any

from django.core.management.base import CommandParser

from analytics.graph import questions
from analytics.graph.questions import Question
from analytics.management.answering import AnswerCommand
from crawlmgr.errors import Refused
from sites import operations as site_operations


class Command(AnswerCommand):
    help = "Ask the link graph of a site's published snapshot. With no question, list its pages by PageRank."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("site", metavar="SITE", help="a slug or start URL")
        add = parser.add_mutually_exclusive_group().add_argument
        add("--to", metavar="URL", help="the pages that link to this one")
        add("--from", metavar="URL", help="the pages that this one links to")
        add("--path", nargs=2, metavar=("FROM", "TO"), help="a shortest way from one page to another")
        add("--broken", action="store_true", help="broken links, with the pages that they are on")
        parser.add_argument("--hops", type=int, metavar="N", help="with --to or --from, follow up to N links")
        parser.add_argument("--offset", type=int, default=0, metavar="N", help="skip so many rows")
        self.add_answer_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        about_url = next((each for each in (Question.TO, Question.FROM) if options[each] is not None), None)
        if options["hops"] is not None and about_url is None:
            raise Refused("--hops goes with --to or --from")
        start, target = options["path"] or ("", "")
        result = questions.ask(
            site_operations.get(options["site"]),
            about_url or next((each for each in (Question.BROKEN, Question.PATH) if options[each]), Question.RANK),
            options[about_url] if about_url else start,
            1 if options["hops"] is None else options["hops"],
            options["limit"],
            target=target,
            offset=options["offset"],
        )
        self.give(result, options)
