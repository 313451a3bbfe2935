"""What every structure shares: the order of neighbours, the collectors, and rows as kernels see them.

The vocabulary is the same throughout:

- *row id*: a row's number in order of arrival. A *slot* is its position in a structure's storage.
- *key*: what is ranked, such as a squared distance. *Distance*: what is reported.
- *limit*: the worst key that a query still wants. Only `key > limit` may be passed over.
- *seat*: a collector serves a few queries at once, each in a seat of its own.
"""
