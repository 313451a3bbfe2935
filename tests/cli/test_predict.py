import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import voisin
from voisin.cli import output

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMAND = [sys.executable, "-m", "voisin"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


def test_the_command_agrees_with_the_library(predict):
    train, new = EXAMPLES / "train.csv", EXAMPLES / "new.csv"
    result = predict(train.read_bytes(), new.read_bytes(), target="rent")
    table = pd.read_csv(train)
    expected = voisin.Regressor().fit(table.drop(columns="rent"), table.rent).predict(pd.read_csv(new))
    assert pd.read_csv(io.StringIO(result.stdout)).prediction.tolist() == pytest.approx(expected)
    assert "Regression: 'rent'" in result.stderr
    assert "Leaving out 'flat': an identifier" in result.stderr


def test_cells_and_labels_come_back_as_typed(predict):
    new = 'Code,note, X\n007,"Lee, J",1.50\n12345678901234567890,"two\nlines, 5"" wide",NA\n'
    result = predict("x,y\n1,007\n2,007\n90,08\n", new, "--task", "classification", "-k", "3")
    assert result.stdout == (
        'Code,note, X,prediction\n007,"Lee, J",1.50,007\n12345678901234567890,"two\nlines, 5"" wide",NA,007\n'
    )


def test_a_row_with_nothing_to_predict_from_is_pointed_out(predict):
    train = "x,kind,y\n1,a,p\n2,b,p\n9,a,q\n"
    assert "1 row with no value to predict from, the first on line 2" in predict(train, "x,kind\n-,\n3,\n-,a\n").stderr
    assert "no value to predict from" not in predict(train, "x,kind\n3,\n-,a\n").stderr


def test_the_task_is_inferred_stated_and_can_be_overridden(predict):
    train, options = "x,y\n1,0\n2,1\n3,1\n4,1\n", ["-k", "4", "--weights", "uniform"]
    inferred = predict(train, "x\n1\n", *options)
    assert inferred.predictions == ["1"]
    assert "Classification: 'y' has 2 labels" in inferred.stderr
    assert predict(train, "x\n1\n", *options, "--task", "regression").predictions == ["0.75"]


def test_the_metric_and_the_scale_are_obeyed(predict):
    train, new = "a,b,y\n3,3,diagonal\n0,5,straight\n1000,4,far\n", "a,b\n0,0\n"
    assert predict(train, new, "-k1", "--scale=none", "--metric=euclidean").predictions == ["diagonal"]
    assert predict(train, new, "-k1", "--scale=none", "--metric=manhattan").predictions == ["straight"]
    assert predict(train, new, "-k1", "--scale=minmax", "--metric=manhattan").predictions == ["diagonal"]


def test_a_row_that_the_metric_cannot_measure_is_named_by_its_line(predict):
    result = predict("a,b,y\n1,2,\n1,2,p\n0,0,q\n", "a,b\n1,1\n", "--scale=none", "--metric=cosine")
    assert result.exit_code == 2
    assert "train.csv, line 4: once scaled, the row is all zeros" in result.stderr


def test_what_is_left_out_merged_or_unseen_is_said(predict):
    result = predict("x,c,y\n1,a,Yes\n2,a,\n3,b,yes \n4,b,Yes\n9,b,no\n", "x,c\n3,z\n", "-k1")
    assert result.predictions == ["Yes"]
    assert "1 row with no 'y', the first on line 3" in result.stderr
    assert "'Yes', 'yes' as one label" in result.stderr
    assert "Column 'c' holds 'z', never seen" in result.stderr


def test_an_empty_line_in_a_file_of_one_column_is_not_skipped_in_silence(predict):
    result = predict("x,y\n1,a\n9,b\n", "x\n1\n\n9\n")
    assert result.predictions == ["a", "b"]
    assert "new.csv: skipped 1 blank row" in result.stderr


def test_letter_case_can_tell_labels_apart(predict):
    assert predict("x,y\n1,a\n9,A\n", "x\n1\n9\n", "--match-case").predictions == ["a", "A"]


def test_a_file_with_no_new_rows_gives_just_the_header(predict):
    assert predict("x,c,y\n1,a,1.5\n2,b,2\n", "x,c\n").stdout == "x,c,prediction\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "prise"], "train.csv has no column 'prise'; did you mean 'price'?"),
        (["-k", "3"], "-k 3 is more than the 2 rows"),
        (["-k", "0"], "'0' is neither 'auto' nor a whole number"),
        (["--encoding", "klingon"], "no text encoding called 'klingon'"),
        (["-o", "./new.csv"], "one of the inputs"),
        (["-o", "nowhere/out.csv"], "its folder does not exist"),
        (["-o", "out.xlsx"], "the output is CSV"),
    ],
)
def test_bad_options_exit_with_2_and_touch_nothing(predict, tmp_path, options, message):
    result = predict("x,price\n1,a\n2,b\n", "x\n1\n", *options, target="price")
    assert result.exit_code == 2
    assert message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "train.csv"]
    assert (tmp_path / "new.csv").read_text() == "x\n1\n"


def test_an_output_file_is_replaced_whole_or_not_at_all(predict, tmp_path, monkeypatch):
    def fill_the_disk(fields, file, separator):
        file.write("x,")
        raise OSError(28, "No space left on device")

    assert predict("x,y\n1,a\n", "x\n1\n", "-o", "out.csv").stdout == ""
    monkeypatch.setattr(output, "_write_csv", fill_the_disk)
    assert "No space left" in predict("x,y\n1,b\n", "x\n1\n", "-o", "out.csv").stderr
    assert (tmp_path / "out.csv").read_text() == "x,prediction\n1,a\n"
    assert len(list(tmp_path.iterdir())) == 3


def start(tmp_path, train, new, python_options=(), **streams):
    (tmp_path / "train.csv").write_text(train, encoding="utf-8")
    (tmp_path / "new.csv").write_text(new, encoding="utf-8")
    command = [sys.executable, *python_options, "-m", "voisin", "predict", "train.csv", "new.csv", "-t", "y"]
    return subprocess.Popen(command, cwd=tmp_path, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams)


def test_the_version():
    assert voisin.__version__ in subprocess.check_output([*COMMAND, "--version"], text=True)


def test_neither_scikit_learn_nor_pandas_is_imported(tmp_path):
    train = "x,c,d,y\n1.5,a,2024-01-01,1\nNA,b,2024-02-01,2.5\n"
    stdout, stderr = start(tmp_path, train, train, ["-X", "importtime"]).communicate()
    imported = {line.rpartition("|")[2].strip() for line in stderr.decode().splitlines()}
    assert b"prediction" in stdout
    assert "numpy" in imported
    assert not imported & {"sklearn", "pandas"}


@posix
@pytest.mark.parametrize(
    ("stop", "status"),
    [(lambda process: process.stdout.close(), 141), (lambda process: process.send_signal(signal.SIGINT), 130)],
    ids=["closed pipe", "Ctrl-C"],
)
def test_an_interruption_ends_it_quietly(tmp_path, stop, status):
    with start(tmp_path, "x,y\n1,a\n2,b\n", "x\n" + "1\n" * 100_000) as process:
        process.stdout.readline()
        stop(process)
        if not process.stdout.closed:
            process.stdout.read()
        assert process.stderr.read().decode().splitlines()[-1].startswith("Using k=1")
    assert process.returncode == status


@posix
def test_a_terminal_gets_a_table_without_control_codes(tmp_path):
    screen, terminal = os.openpty()
    process = start(tmp_path, "x,y\n1,\x1b[31ma\n9,b\n", "x,note\n1,\x1b]0;title\x07\n9,語\n", stdout=terminal)
    process.communicate()
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert shown.splitlines() == [
        "x  note              prediction",
        r"1  \x1b]0;title\x07  \x1b[31ma",
        "9  語                b",
    ]
