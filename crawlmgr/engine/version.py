"""The name and version by which crawlmgr is known to sites."""

__version__ = "0.1.0"
PRODUCT_TOKEN = "crawlmgr"  # in robots.txt and robots directives


def user_agent(contact: str = "") -> str:
    return f"crawlmgr/{__version__} (+{contact})" if contact else f"crawlmgr/{__version__}"
