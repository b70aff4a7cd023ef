from django.db import migrations


def settle(apps, schema_editor):
    """Each keeps the sites that it means today."""
    asking = apps.get_model("stages", "SiteState").objects.filter(published__isnull=False, site__analytics=True)
    among = "analytics" if asking.exists() else "all"
    for saved in apps.get_model("analytics", "SavedQuery").objects.all():
        if not any(saved.query.get(name) for name in ("sites", "tags", "runs", "among")):
            saved.query["among"] = among
            saved.save(update_fields=["query"])


class Migration(migrations.Migration):
    dependencies = [("analytics", "0004_recipes"), ("stages", "0007_imports")]

    operations = [migrations.RunPython(settle, migrations.RunPython.noop)]
