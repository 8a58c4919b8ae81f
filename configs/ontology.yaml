# The paper's own setting, on the shipped example. For a real ontology:
#   stabgen run ontology population.path=po.obo
# 150 datasets a cell are enough to decide the tail claims, and few enough for the Plant Ontology.
seed: 0
trials: 30
m: 5
population: {name: ontology}
studies:
  - name: scalar-score
    learner: {name: ontology_score, label: position, gamma: {scale: 0.5, power: -0.5}}
    n: [100, 1000, 20000]
  - name: vector-score
    learner: {name: ontology_vector, gamma: {scale: 0.5, power: -0.5}}
    n: [100, 1000, 20000]
