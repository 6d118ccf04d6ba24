# The sex of the Palmer penguins. Every key is explained in docs/reference/settings.md.
seed: 0
task: classification
data:
  path: data/raw/penguins.csv
  target: sex
  positive: female
  ignore: [year]
preprocess:
  scale: minmax
  max_categories: 50
split:
  test_size: 0.2
validation:
  folds: 5
  metric: roc_auc
models:
  baseline:
    kind: baseline
  logistic:
    kind: logistic_regression
    params: {C: 10.0}
  knn:
    kind: knn
    params: {n_neighbors: 5}
  svm:
    kind: svm
    params: {C: 3.0}
  bayes:
    kind: naive_bayes
  tree:
    kind: decision_tree
    params: {max_depth: 10}
  forest:
    kind: random_forest
    params: {n_estimators: 300}
  boosting:
    kind: gradient_boosting
    params: {learning_rate: 0.05}
  network:
    kind: mlp
    params: {hidden: [128, 64], loss: cross_entropy, optimizer: adam}
evaluate:
  threshold: 0.5
  groups: [island]
  require: []
compute:
  jobs: 2
tracking:
  uri: null
  experiment: penguins
