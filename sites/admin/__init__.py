"""The admin's forms for a site's options."""
