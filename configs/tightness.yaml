description: >-
  How close the bounds come to learners that are built to have a large gap. Each looseness factor here limits
  how much any theorem in n, gamma and delta could still gain.
seed: 0
trials: 20000
m: 10
n: [100, 1000, 1e4, 1e5, 1e6]
population: {name: bernoulli, p: 0.5}
studies:
  - name: memoriser-at-a-fixed-n-gamma
    description: With gamma = 1/n, the sampling error dominates and tilt is the tightest bound.
    learner: {name: memoriser, gamma: {scale: 1, power: -1}}
    delta: [0.05, 0.001]

  - name: memoriser-at-the-default-gamma
    description: With gamma = 0.5 / sqrt(n), stability and sampling error are of one size, and cantelli wins.
    learner: {name: memoriser, gamma: {scale: 0.5, power: -0.5}}

  - name: memoriser-across-gamma
    description: As gamma grows, the mean gap of 2 gamma takes over, and the bounds close in on it.
    learner: {name: memoriser, gamma: [1e-5, 1e-4, 0.001, 0.01, 0.1]}
    n: 1e4

  - name: mean-field
    description: A loss whose true risk is always 1/2, so that its whole gap comes from fitting the sample.
    learner: {name: mean_field, gamma: {scale: 0.5, power: -0.5}}

  - name: signed-memoriser
    description: Its gap takes the sign of the sampling error, which brings its second moment close to the sharp bound.
    learner: {name: signed_memoriser, gamma: {scale: 0.5, power: -0.5}}
