"""An extension: a graph network on brain scans from many sites, and its explanations. For teaching, not diagnosis."""
