"""What programs call without Django: reading URLs, extracting local files, trying field rules."""
