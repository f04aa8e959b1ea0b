"""A soft sensor on spiky data. In a Pipeline, each fold's PCA learns from its training rows alone."""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from robpca import RobustPCA, StandardPCA, datasets

X = datasets.plant(faults=False).frame.drop(columns="SP200")
y = X.pop("TI101")
X += 10 * X.std().to_numpy() * (np.random.default_rng(0).random(X.shape) < 0.03)

for pca in (StandardPCA(3), RobustPCA(3)):
    scores = cross_val_score(make_pipeline(pca, LinearRegression()), X, y, cv=TimeSeriesSplit())
    print(f"{type(pca).__name__}: R2 {scores.mean():.2f} on later rows")
