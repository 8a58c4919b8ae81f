description: >-
  The design of Hardt, Recht and Singer (2016) at a small scale. Two runs of SGD share a seed, and their
  datasets differ in one row. Their weights drift further apart with more epochs and with longer steps.
seed: 0
population: {name: digits}
n: 300
m: 1
measure: stability
studies:
  - name: convex
    description: Logistic regression by SGD, whose distance is proved to be at most 2 x epochs x step size.
    learner: {name: sgd, epochs: [1, 2, 4, 8, 16, 32], step_size: [0.01, 0.04]}
    trials: 1000

  - name: network
    description: A network with 32 hidden units and batches of 10, for which nothing is proved.
    learner: {name: network, hidden: [32], batch_size: 10, epochs: [2, 8, 32], step_size: [0.01, 0.04], loss: brier}
    trials: 1000
