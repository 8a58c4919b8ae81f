description: >-
  Every built-in learner with a proved constant, on real data. All but the mean aim at the same stability,
  gamma = 0.5 / sqrt(n), so their gaps can be compared.
seed: 0
trials: 50
m: 4
n: [100, 1000]
studies:
  - name: classifiers
    population: {name: breast_cancer}
    learner:
      name: [logistic, svm, kernel_svm, gradient_descent, sgd, subbagging]
      gamma: {scale: 0.5, power: -0.5}

  - name: regressors
    population: {name: diabetes}
    learner:
      name: [ridge, kernel_ridge, huber, gradient_descent, sgd, subbagging]
      gamma: {scale: 0.5, power: -0.5}

  - name: mean
    population: {name: beta, a: 2, b: 5}
    learner: {name: mean, loss: [absolute, squared]}
    trials: 1000
