"""What a site's pages have shown of one another."""

from django.db import models
from django.utils import timezone

from crawlmgr.engine import urls
from crawlmgr.engine.documents import Template
from sites.models import Site


class SiteTemplate(models.Model):
    """It never changes. A run's checkpoint names the one that it uses, and so hands it on by being published."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="templates")
    extractor = models.CharField(max_length=60)  # its version, since another one cuts pages into other blocks
    rules = models.JSONField()
    usual = models.JSONField()  # places that most pages had
    left_out = models.JSONField()  # examples, each with its number of pages. A takedown empties this
    sampled = models.PositiveIntegerField()  # pages
    pages = models.PositiveIntegerField()  # that the site had
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"template {self.pk}"

    @property
    def template(self) -> Template:
        return Template(**{name: tuple(one) if isinstance(one, list) else one for name, one in self.rules.items()})  # type: ignore[arg-type]

    @property
    def examples(self) -> list[dict[str, object]]:
        return [{"text": text, "pages": pages} for text, pages in self.left_out]


def digest_of(template: Template) -> str | None:
    return urls.digest(template)[:16] if template else None
