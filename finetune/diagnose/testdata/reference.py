"""Prints scikit-learn's diagnostics of the points in a JSON file, and the quality of their plane."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import SGDClassifier
from sklearn.manifold import TSNE, trustworthiness
from sklearn.metrics import silhouette_score
from sklearn.model_selection import cross_val_score

given = json.loads(Path(sys.argv[1]).read_text())
points, plane = np.array(given["Points"]), np.array(given["Plane"])

began, began_on_cpu = time.monotonic(), time.process_time()
theirs = TSNE(random_state=33).fit_transform(points.astype(np.float32))
seconds, cpu_seconds = time.monotonic() - began, time.process_time() - began_on_cpu

centred = points - points.mean(axis=0)
domains = np.arange(len(points)) >= len(points) // 2
classifier = SGDClassifier(
    "log_loss", penalty=None, learning_rate="constant", eta0=0.005, max_iter=10, tol=None
)
classifier.set_params(random_state=0)
accuracy = cross_val_score(classifier, centred / centred.std(), domains, cv=5).mean()

result = {
    "Silhouette": silhouette_score(points, given["Labels"]),
    "ADistance": 2 * (2 * accuracy - 1),
    "Ours": trustworthiness(points, plane),
    "Theirs": trustworthiness(points, theirs),
    "Seconds": seconds,
    "CPUSeconds": cpu_seconds,
}
print(json.dumps(result))
