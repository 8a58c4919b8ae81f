# A control that must fail: 1-nearest-neighbour memorises noisy labels, so the gamma claimed here is false.
seed: 0
trials: 100
studies:
  - name: nearest-neighbour-with-a-false-claim
    population: {name: synthetic, size: 2000, features: 5, noise: 1.0}
    learner:
      name: import
      class: sklearn.neighbors.KNeighborsClassifier
      params: {n_neighbors: 1}
      loss: zero_one
      claimed_gamma: 0.001
    n: 300
