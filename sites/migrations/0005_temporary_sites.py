from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crawl_sites", "0004_ocr"),
    ]

    operations = [
        migrations.AddField(
            model_name="site",
            name="expires_at",
            field=models.DateTimeField(
                editable=False,
                help_text="When a temporary site, which is no part of the corpus, is deleted.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="site",
            name="read_sitemaps",
            field=models.BooleanField(default=True, help_text="Look for sitemaps and feeds, besides following links."),
        ),
    ]
