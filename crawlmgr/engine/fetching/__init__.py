"""The steps from a URL to its page, which crawls, previews and the library all take."""
