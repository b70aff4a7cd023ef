from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("stages", "0006_advice_on_scans"),
    ]

    operations = [
        migrations.AddField(
            model_name="export",
            name="dataset_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="source_import",
            field=models.CharField(blank=True, db_default="", max_length=32),
        ),
        migrations.CreateModel(
            name="Capture",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source_import", models.CharField(max_length=32)),
                ("authority", models.CharField(max_length=261)),
                ("site_id", models.BigIntegerField(default=0)),
                ("key", models.UUIDField(db_index=True)),
                ("url", models.TextField()),
                ("fetched_at", models.DateTimeField()),
                ("reason", models.CharField(blank=True, max_length=30)),
                ("detail", models.TextField(blank=True)),
                ("digest", models.CharField(blank=True, max_length=32)),
                ("file", models.CharField(blank=True, max_length=100)),
                ("offset", models.PositiveBigIntegerField(default=0)),
                ("length", models.PositiveIntegerField(default=0)),
                ("body_bytes", models.PositiveIntegerField(default=0)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["source_import", "authority"], name="stages_capt_source__6952a9_idx"),
                    models.Index(fields=["site_id", "id"], name="stages_capt_site_id_84c270_idx"),
                ],
            },
        ),
    ]
