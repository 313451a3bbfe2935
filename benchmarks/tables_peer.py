"""What a scikit-learn user would write in place of `voisin predict`."""

import argparse

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

GRID = {"n_neighbors": [1, 3, 5, 10, 20, 40], "weights": ["uniform", "distance"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "new", "--target", "--task", "-o"):
        parser.add_argument(name)
    parser.add_argument("--tune", action="store_true", help="search a grid of k and weights")
    parser.add_argument("--raw", action="store_true", help="the columns are numbers in one unit")
    arguments = parser.parse_args()

    train, new = pd.read_csv(arguments.train), pd.read_csv(arguments.new)
    y = train.pop(arguments.target)
    classify = arguments.task == "classification"
    model = KNeighborsClassifier() if classify else KNeighborsRegressor()
    if arguments.tune:
        model = GridSearchCV(model, GRID, scoring="accuracy" if classify else "neg_mean_squared_error")
    if not arguments.raw:
        numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        columns = make_column_transformer((numbers, train.select_dtypes("number").columns), remainder=categories)
        model = make_pipeline(columns, model)
    new.assign(prediction=model.fit(train, y).predict(new)).to_csv(arguments.o, index=False)


if __name__ == "__main__":
    main()
