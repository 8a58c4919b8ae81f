"""An ontology as a population: its readers, the checks of its graph, and its vectors and labels."""
