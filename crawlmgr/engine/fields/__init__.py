"""The language of field rules: parsing rules and selectors, and typing the values that they find."""
