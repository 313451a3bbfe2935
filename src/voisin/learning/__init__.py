"""Learning the metric: which columns matter, where along them, and where each category lies.

`sample` puts the rows in a canonical form, `trend` fits an additive model to them, `descent` tunes a `stretch` of
the axes on a leave-one-out loss, and `embedding` is the result.
"""

from voisin.learning.embedding import Embedding, learn_embedding

__all__ = ["Embedding", "learn_embedding"]
