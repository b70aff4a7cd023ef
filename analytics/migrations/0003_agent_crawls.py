import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("analytics", "0002_search_and_feed"),
        ("stages", "0006_advice_on_scans"),
    ]

    operations = [
        migrations.CreateModel(
            name="AgentCrawl",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("is_batch", models.BooleanField(default=False)),
                ("formats", models.JSONField()),
                ("expires_at", models.DateTimeField()),
                ("webhook", models.TextField(blank=True)),
                ("user_id", models.BigIntegerField()),
                ("told", models.PositiveIntegerField(default=0)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("tell_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="stages.run"
                    ),
                ),
            ],
        ),
    ]
