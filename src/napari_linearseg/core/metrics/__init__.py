"""How well a result agrees with labels."""
