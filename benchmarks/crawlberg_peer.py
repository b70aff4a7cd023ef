"""crawlberg, a crawler in Rust. It writes each page's Markdown, stores no pages and removes no duplicates.

python crawlberg_peer.py OUTPUT PATTERN URL...
"""

import asyncio
import json
import sys
from pathlib import Path

import crawlberg


async def main(output: str, pattern: str, *start_urls: str) -> None:
    config = crawlberg.CrawlConfig(
        max_depth=100,
        max_pages=100_000,
        max_concurrent=8,
        rate_limit_ms=0,
        respect_robots_txt=True,
        stay_on_domain=True,
        include_paths=[pattern],
        download_documents=False,
        browser=crawlberg.BrowserConfig(mode="never"),
        ssrf=crawlberg.SsrfPolicy(deny_private=False),
    )
    engine = crawlberg.create_engine(config)
    with Path(output).open("w") as file:

        async def crawl(url: str) -> None:
            for page in (await crawlberg.crawl(engine, url)).pages:
                if page.status_code == 200 and page.markdown:
                    print(json.dumps({"url": page.url, "text": page.markdown.content}), file=file)

        await asyncio.gather(*map(crawl, start_urls))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
