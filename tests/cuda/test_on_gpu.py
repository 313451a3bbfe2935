"""What the contract suite leaves out: enough rows for every step to prune, streaming, and arrays on the card."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pytest
import terrains
from halves import rounded_down
from hardware import HAS_GPU, needs_gpu
from oracle import assert_same
from terrains import rows_and_queries

import voisin
from voisin._core.points import Points
from voisin.methods import Scan

if HAS_GPU:
    import torch

    from voisin._structures.cuda import shortlist, storage
    from voisin._structures.cuda.bound import Coder

pytestmark = needs_gpu
METRICS = ["euclidean", "cosine", "inner_product"]


def check(index, rows, queries, ks, metric="euclidean"):
    everything = oracle.distances(rows, queries, metric)
    distances, ids = oracle.nearest(everything, max(ks))
    for k in ks:
        assert_same(index.query(queries, k), (distances[:, :k], ids[:, :k]))
    expected = oracle.within(everything, distances[:, -1])
    assert_same(index.query_radius(queries, distances[:, -1]), expected)
    assert_same([index.count_radius(queries, distances[:, -1])], [np.diff(expected[0])])


def peak_bytes(call):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return torch.cuda.max_memory_allocated() - before


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("terrain", terrains.ALL)
def test_many_tiles_equal_the_oracle(terrain, metric):
    rows, queries = rows_and_queries(terrain, 40_000, 9, 70)
    check(voisin.Index(rows, metric, device="cuda"), rows, queries, [1, 10, 100, 1000], metric)


@pytest.mark.parametrize("width", [4, 64, 1024, 16_384])
@pytest.mark.parametrize("terrain", [terrains.gaussian, terrains.signs, rounded_down])
def test_this_cards_tensor_cores_stay_within_the_bound(terrain, width):
    """With one row in a tile, the tile's bounds are that row's."""
    points = terrain(np.random.default_rng(0), 8, width)
    coder = Coder(torch.zeros(width, dtype=torch.float64, device="cuda"), 1.0, of_gaps=False)
    batch = storage.load_batch(points, coder, threads=1)
    for row in range(len(points)):
        slab = storage.load_slab(Points(points), np.zeros(8, np.int32), slice(row, row + 1), coder, threads=1)
        lows, highs = (part[0].cpu().numpy() for part in shortlist._bound_tiles(batch, slab))
        assert (lows <= -points @ points[row]).all()
        assert (highs >= -points @ points[row]).all()


@pytest.mark.parametrize("terrain", [terrains.gaussian, terrains.far_clusters, terrains.outliers, terrains.duplicates])
def test_the_cpu_gets_little_more_than_k_rows(monkeypatch, terrain):
    from voisin._structures.cuda import structure

    def spy(*arguments):
        for found in shortlist.shortlists(*arguments):
            delivered.append(len(found.rows))
            yield found

    delivered = []
    monkeypatch.setattr(structure, "shortlists", spy)
    rows, queries = rows_and_queries(terrain, 50_000, 100, 40)
    voisin.Index(rows, device="cuda").query(queries[abs(queries).max(axis=1) < 1e12], 10)
    assert 900 <= sum(delivered) <= 1100


@pytest.mark.parametrize("memory", [1, 500_000])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("terrain", [terrains.grid, terrains.duplicates, terrains.sorted_rows])
def test_streamed_rows_equal_the_oracle(terrain, metric, memory):
    rows, queries = rows_and_queries(terrain, 3000, 9, 21)
    index = voisin.Index(rows, metric, Scan(device_memory=memory), device="cuda")
    check(index, rows, queries, [1, 20, 700], metric)
    assert_same(index.query_self(2), voisin.Index(rows, metric).query_self(2))


def test_the_card_holds_no_more_rows_than_it_is_allowed():
    rows = np.random.default_rng(0).random((400_000, 64), np.float32)
    allowed, before = rows.nbytes // 8, torch.cuda.memory_allocated()
    index = voisin.Index(rows, method=Scan(device_memory=allowed), device="cuda")
    assert allowed // 4 < torch.cuda.memory_allocated() - before <= allowed
    assert peak_bytes(lambda: check(index, rows, rows[:3], [5])) < rows.nbytes // 4


def test_mass_ties_take_bounded_memory():
    rows = np.repeat([[0.25], [0.75]], 600_000, axis=0)
    index, expected = voisin.Index(rows, device="cuda"), np.tile([600_000, 600_001, 600_002], (300, 1))
    assert peak_bytes(lambda: assert_same(index.query(np.full((300, 1), 0.625), 3)[1:], [expected])) < 2**29
    counts = np.full(100, 600_000)
    assert peak_bytes(lambda: assert_same([index.count_radius(np.full((100, 1), 0.625), 0.125)], [counts])) < 2**29


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint32, np.uint64])
def test_integers_at_the_ends_of_their_range(dtype):
    limits = np.iinfo(dtype)
    rows = np.random.default_rng(0).integers(limits.min, limits.max, (3000, 5), dtype, endpoint=True)
    check(voisin.Index(rows, device="cuda"), rows, rows[:5], [4])


@pytest.mark.parametrize("device", ["cpu", "cuda", "cuda:0"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int64", "bool"])
def test_pytorch_arrays(dtype, device):
    values = torch.tensor(terrains.tenths(np.random.default_rng(0), 12, 2000) - 0.1, device="cuda")
    rows = (10 * values).to(getattr(torch, dtype)).T.requires_grad_("float" in dtype)
    exact = rows.detach().double().cpu().numpy()
    index, everything = voisin.Index(rows, device=device), oracle.distances(exact, exact[:7])
    assert_same(index.query(rows[:7], 5), oracle.nearest(everything, 5))
    assert_same(index.query_radius(rows[:7], torch.ones(7, device="cuda")), oracle.within(everything, 1))


def test_cupy_arrays():
    cupy = pytest.importorskip("cupy")
    rows, queries = rows_and_queries(terrains.grid, 2000, 7, 12)
    index = voisin.Index(cupy.asfortranarray(cupy.asarray(rows)), device="cuda")
    assert_same(index.query(cupy.asarray(queries), 5), oracle.nearest(oracle.distances(rows, queries), 5))


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_large_arrays_are_read_after_the_work_that_is_queued_on_them(library):
    rows = np.random.default_rng(0).integers(0, 9, (100_001, 50)).astype(np.float32)
    arrays = pytest.importorskip(library)
    with arrays.cuda.Stream():
        on_card = arrays.asarray(rows, device="cuda") if library == "torch" else arrays.asarray(rows)
        for _ in range(300):
            on_card += 1
        index = voisin.Index(on_card, device="cuda")
    check(index, rows + 300, rows[[0, 50_000, -1]] + 300, [3])


@pytest.mark.parametrize(("model", "answer"), [("Classifier", "predict_proba"), ("Regressor", "predict")])
def test_models_predict_as_on_the_cpu(model, answer):
    rows, queries = rows_and_queries(terrains.grid, 3000, 50, 6)
    on_gpu = getattr(voisin, model)(device="cuda").fit(rows, rows[:, 0] % 2)
    on_cpu = getattr(voisin, model)(metric="euclidean").fit(rows, rows[:, 0] % 2)
    assert (on_gpu.metric_, on_gpu.k_) == ("euclidean", on_cpu.k_)
    assert_same([getattr(on_gpu, answer)(queries)], [getattr(on_cpu, answer)(queries)])


def test_a_bad_value_on_the_card_is_located():
    rows = torch.zeros((5, 3), device="cuda")
    rows[3, 1] = torch.nan
    with pytest.raises(ValueError, match="Row 3 of rows has NaN in column 1"):
        voisin.Index(rows, device="cuda")


def test_concurrent_callers_on_streams_of_their_own():
    rows, queries = rows_and_queries(terrains.tenths, 20_000, 64, 30)
    index = voisin.Index(rows, method=Scan(device_memory=2**21), device="cuda")

    def ask(part):
        with torch.cuda.stream(torch.cuda.Stream()):
            return index.query(part, 6)

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(ask, np.split(queries, 16)))
    assert_same(map(np.concatenate, zip(*answers, strict=True)), oracle.nearest(oracle.distances(rows, queries), 6))


def test_a_pickle_holds_the_rows_once_and_keeps_its_settings():
    rows, queries = rows_and_queries(terrains.grid, 5000, 7, 30)
    packed = pickle.dumps(voisin.Index(rows, "cosine", Scan(device_memory=1), device="cuda"))
    before = torch.cuda.memory_allocated()
    index = pickle.loads(packed)
    assert len(packed) < 1.1 * rows.nbytes
    assert torch.cuda.memory_allocated() - before < rows.nbytes / 10
    check(index, rows, queries, [3], "cosine")


def test_the_programs_random_numbers_and_defaults_are_left_alone():
    rows, queries = rows_and_queries(terrains.grid, 2000, 7, 12)
    state = torch.cuda.get_rng_state()
    with torch.autocast("cuda"), torch.device("cuda"):
        check(voisin.Index(rows, device="cuda"), rows, queries, [3])
    assert torch.equal(torch.cuda.get_rng_state(), state)
