import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import sites.secrets


def mark_unfinished(apps, schema_editor):
    unfinished = apps.get_model("analytics", "Dataset").objects.filter(finished_at=None)
    unfinished.update(status="failed", detail="its command ended before it was whole")


class Migration(migrations.Migration):
    dependencies = [
        ("analytics", "0003_agent_crawls"),
    ]

    operations = [
        migrations.CreateModel(
            name="EvaluationSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=120, unique=True)),
                ("digest", models.CharField(max_length=64)),
                ("texts", models.PositiveIntegerField()),
                ("words", models.PositiveIntegerField()),
                ("content", models.BinaryField()),
                ("created_by", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="SavedRecipe",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.SlugField(max_length=100, unique=True)),
                ("options", models.JSONField(default=dict)),
                ("place", sites.secrets.SecretField(blank=True)),
                ("next_build_at", models.DateTimeField(null=True)),
                ("changed_at", models.DateTimeField(auto_now=True)),
                ("created_by", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="dataset",
            name="detail",
            field=models.TextField(blank=True, help_text="Why it is not ready, or what a loader must know of it."),
        ),
        migrations.AddField(
            model_name="dataset",
            name="folder",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="dataset",
            name="is_listed",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="dataset",
            name="manifest",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="dataset",
            name="marker",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="dataset",
            name="pieces",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="dataset",
            name="place",
            field=sites.secrets.SecretField(blank=True),
        ),
        migrations.AddField(
            model_name="dataset",
            name="size",
            field=models.PositiveBigIntegerField(default=0, help_text="In bytes."),
        ),
        migrations.AddField(
            model_name="dataset",
            name="status",
            field=models.CharField(
                choices=[
                    ("building", "Building"),
                    ("ready", "Ready"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                    ("withdrawn", "Withdrawn"),
                ],
                default="ready",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="dataset",
            name="takedowns",
            field=models.JSONField(default=dict),
        ),
        migrations.CreateModel(
            name="CachedWork",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("owner", models.CharField(max_length=100)),
                ("folder", models.CharField(max_length=32)),
                ("key", models.CharField(max_length=32)),
                ("site_id", models.BigIntegerField(default=0)),
                ("takedowns", models.PositiveIntegerField(default=0)),
                ("first", models.BigIntegerField(default=0)),
                ("last", models.BigIntegerField(default=0)),
                ("name", models.CharField(max_length=255)),
                ("size", models.BigIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "indexes": [models.Index(fields=["key", "site_id", "first"], name="analytics_c_key_ffea78_idx")],
            },
        ),
        migrations.AddField(
            model_name="dataset",
            name="recipe",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="datasets",
                to="analytics.savedrecipe",
            ),
        ),
        migrations.RunPython(mark_unfinished, migrations.RunPython.noop),
    ]
