"""What a scikit-learn user would write in place of `voisin predict`."""

import argparse

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def encoded(model, train):
    """The model, behind steps that impute, standardise and one-hot encode."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((numbers, train.select_dtypes("number").columns), remainder=categories)
    return make_pipeline(columns, model)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "new", "--target", "--task", "-o"):
        parser.add_argument(name)
    parser.add_argument("--raw", action="store_true", help="the columns are numbers in one unit")
    arguments = parser.parse_args()

    train, new = pd.read_csv(arguments.train), pd.read_csv(arguments.new)
    y = train.pop(arguments.target)
    model = KNeighborsClassifier() if arguments.task == "classification" else KNeighborsRegressor()
    if not arguments.raw:
        model = encoded(model, train)
    new.assign(prediction=model.fit(train, y).predict(new)).to_csv(arguments.o, index=False)


if __name__ == "__main__":
    main()
