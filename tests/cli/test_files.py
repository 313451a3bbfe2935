"""A file as people save it gives the clean file's predictions, or one message that names the cause."""

import re

import pytest

TRAIN = """\
size,day,colour,y
1200.5,2024-01-15,dark red,10.5
1900.25,2024-03-02,blue,20
,2024-05-20,blue,35
2500,2024-07-04,dark red,41
3100.75,2024-11-30,green,58
950,2024-09-09,green,66
"""
NEW = """\
size,day,colour
1250.5,2024-02-25,dark red
,2024-06-01,green
2900,2024-10-03,blue
"""
OPTIONS = ["-k", "3", "--weights", "inverse"]


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def dates(form):
    return lambda text: re.sub(r"(\d{4})-(\d\d)-(\d\d)", form, text)


def thousands(text):
    return re.sub(r"(?m)^(\d)(\d{3}[.\d]*)", r'"\1,\2"', text)


SPELLINGS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "thousands commas": thousands,
    "thousands points": lambda text: re.sub(r"(?m)^(\d)(\d{3})", r"\1.\2", text.replace(",", ";").replace(".", ",")),
    "currency": lambda text: re.sub(r"(?m)^(\d)", r"$\1", text),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "Mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank rows": lambda text: text.replace("\n", "\n\n  \n", 2) + ",,,\n,,\n",
    "title": lambda text: "Sales, 2024\n\nexported on Monday,,\n" + text,
    "trailing separators": each_line(lambda line: line + ","),
    "trailing separators below the header": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "capitals": str.upper,
    "full stops": lambda text: text.replace("blue", "blue.", 1),
    "NA": lambda text: text.replace("\n,", "\nNA,"),
    "#N/A": lambda text: text.replace("\n,", "\n#N/A,"),
    "reversed columns": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "unnamed index": lambda text: "".join(f"{n or ''},{line}\n" for n, line in enumerate(text.splitlines())),
    "day first": dates(r"\3/\2/\1"),
    "month first": dates(r"\2/\3/\1"),
    "dotted dates with a time": dates(r"\3.\2.\1 00:00"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_another_spelling_of_either_file_changes_nothing(predict, spelling):
    respell = SPELLINGS[spelling]
    expected = predict(TRAIN, NEW, *OPTIONS).predictions
    assert len(set(expected)) == 3
    assert predict(respell(TRAIN), NEW, *OPTIONS).predictions == expected
    assert predict(TRAIN, respell(NEW), *OPTIONS).predictions == expected


@pytest.mark.parametrize(
    ("train", "new", "message"),
    [
        (TRAIN.replace("2500", "25oo"), NEW, "train.csv, line 5, column 'size': '25oo' is not a number"),
        (TRAIN.replace("2500", "inf"), NEW, "line 5, column 'size': 'inf' is not a number"),
        (TRAIN.replace("2500", "1e999"), NEW, "line 5, column 'size': '1e999' is not a number"),
        (TRAIN.replace("2500", '"25,5"'), NEW, "line 5, column 'size': '25,5' is not written like"),
        (TRAIN.replace(",41", ",about 41"), NEW, "line 5, column 'y': 'about 41' is not a number"),
        (TRAIN.replace("03-02", "02-30"), NEW, "line 3, column 'day': '2024-02-30' is not a date"),
        (TRAIN, "\n\n" + NEW.replace("2900", "big"), "new.csv, line 6, column 'size': 'big' is not a number"),
        (TRAIN, "size,day,colour\n1,01/02/2024,blue\n", "--dates day-first or --dates month-first"),
        ('x,y\n"1,200",a\n950,b\n', "x\n1\n", "'1,200' can be read in two ways; pass --decimal"),
        ("x;y\n1.200;a\n950;b\n", "x\n1\n", "'1.200' can be read in two ways; pass --decimal"),
        (TRAIN + "Total,,,230.5\n", NEW, "line 8, column 'size': 'Total' begins a row of totals"),
        (TRAIN.replace(",blue,20", ",20"), NEW, "train.csv, line 3: 3 cells where the table has 4"),
        (TRAIN, NEW.replace("green", "green,light"), "new.csv, line 3: 4 cells where the table has 3"),
        ("x,y\nr1,1,a\nr2,2,b\n", "x\n1\n", "line 2: 3 cells where the table has 2"),
        (TRAIN, NEW.replace("dark", '"dark'), "new.csv, line 2: a quotation mark is left open"),
        (TRAIN, NEW.replace("colour", "color"), "new.csv has no column 'colour'; did you mean 'color'?"),
        (TRAIN.replace("day", "size"), NEW, "2 columns called 'size'"),
        (TRAIN, NEW.replace("\n", ",prediction\n"), "already has a column 'prediction'"),
        ("x,X,y\n1,2,a\n3,4,b\n", "x\n1\n", "needs a column for each of 'x', 'X'"),
        ("# a comment\nx,why\n1,a\n", NEW, "no column 'y'; the columns are 'x', 'why'"),
        ("", NEW, "train.csv is empty"),
        ("x,y\n", NEW, "no row with a value in column 'y'"),
        ("y\n1\n", NEW, "no column to learn from"),
        (TRAIN.encode("utf-16"), NEW, "--encoding utf-16"),
        ("x,y\n" + "1" * 200_000 + ",a\n", NEW, "line 2: .* too long"),
        ("y" + ",x" * 60_000 + "\n", NEW, "60,001 columns; the limit is 50,000"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
)
def test_a_faulty_or_ambiguous_file_gets_one_message(predict, train, new, message):
    result = predict(train, new)
    assert (result.exit_code, result.stdout) == (2, "")
    assert re.fullmatch(f"Error: .*{message}.*\n", result.stderr)


@pytest.mark.parametrize(("mark", "label"), [("point", "large"), ("comma", "small")])
def test_the_decimal_mark_can_be_stated(predict, mark, label):
    result = predict("x,y\n1,small\n1000,large\n", 'x\n"1,200"\n', "--decimal", mark)
    assert result.predictions == [label]


@pytest.mark.parametrize(("order", "label"), [("day-first", "winter"), ("month-first", "summer")])
def test_the_order_in_dates_can_be_stated(predict, order, label):
    result = predict("x,y\n5 Jan 2024,winter\n5 July 2024,summer\n", "x\n07/01/2024\n", "--dates", order)
    assert result.predictions == [label]


def test_new_dates_follow_the_order_of_the_training_file(predict):
    assert predict("x,y\n15/01/2024,winter\n15/07/2024,summer\n", "x\n07/01/2024\n").predictions == ["winter"]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_can_be_named(predict, encoding):
    train, new = "x,y\n1,été\n9,hiver\n".encode(encoding), "x\n2\n".encode(encoding)
    assert predict(train, new, "--encoding", encoding).predictions == ["été"]


def test_a_column_that_is_partly_numbers_can_be_declared_or_ignored(predict):
    train, new = "doors,x,y\n2,0,a\n4,5,b\nmore,6,c\n", "doors,x\nMore,0\n"
    assert predict(train, new, "-k", "1", "--ignore", "doors").predictions == ["a"]
    assert predict(train, new, "-k", "1", "--ignore", "x", "--categories", "doors").predictions == ["c"]


def test_a_column_declared_as_categories_is_no_identifier(predict):
    train = "code,x,y\n" + "".join(f"c{row},{row % 2},l{row}\n" for row in range(30))
    assert predict(train, "code,x\nc7,1\n", "-k", "1", "--categories", "code").predictions == ["l7"]


def test_a_row_number_is_left_out_though_a_row_lacks_its_target(predict):
    train = "line,x,y\n" + "".join(f"{row},{row % 2},{'ab'[row % 2] * (row != 5)}\n" for row in range(30))
    assert predict(train, "x\n1\n").predictions == ["b"]
