"""Every task, and the class that carries it out."""

TASKS = {
    "classification": "etabli.tasks.supervised.classification.Classification",
    "regression": "etabli.tasks.supervised.regression.Regression",
    "forecasting": "etabli.tasks.forecasting.task.Forecasting",
    "clustering": "etabli.tasks.unsupervised.clustering.Clustering",
    "anomaly": "etabli.tasks.unsupervised.anomaly.AnomalyDetection",
    "reduction": "etabli.tasks.unsupervised.reduction.Reduction",
    "rules": "etabli.tasks.unsupervised.rules.RuleMining",
    "generation": "etabli.tasks.generation.task.Generation",
    "reinforcement": "etabli.tasks.reinforcement.task.Reinforcement",
}
FOR_SEVERAL_TARGETS = {
    "classification": "etabli.tasks.supervised.several.labels.SeveralLabels",
    "regression": "etabli.tasks.supervised.several.numbers.SeveralNumbers",
}
