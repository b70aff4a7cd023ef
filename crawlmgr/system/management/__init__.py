"""Commands that check, back up, restore and take down."""
