"""Neural networks. Only `learner` can be imported without PyTorch."""
