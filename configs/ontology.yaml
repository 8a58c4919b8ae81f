# For a real ontology: stabgen run ontology population.path=po.obo
# At this delta, 90 datasets a cell decide the tail claims, and are few enough for the Plant Ontology.
description: >-
  The paper's own setting: a score, or a vector, for each term of an ontology, learnt from the terms' words.
seed: 0
trials: 30
m: 3
delta: 0.1
population: {name: ontology}
n: [100, 1000, 20000]
studies:
  - name: scalar-score
    learner: {name: ontology_score, label: position, gamma: {scale: 0.5, power: -0.5}}
  - name: vector-score
    learner: {name: ontology_vector, gamma: {scale: 0.5, power: -0.5}}
