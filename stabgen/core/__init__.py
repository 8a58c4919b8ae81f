"""The parts of an experiment: a learner, a loss, a population, measures and bounds."""
