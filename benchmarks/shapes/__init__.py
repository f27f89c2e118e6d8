"""The library on the shapes of real models, which a seed draws."""
