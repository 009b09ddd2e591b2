"""The one sparse operator: its product, normalisation, neighbourhoods and random masks."""
