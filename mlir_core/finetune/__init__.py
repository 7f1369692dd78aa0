"""An extension: train the whole backbone, with the same method code that trains the head on cached features."""
