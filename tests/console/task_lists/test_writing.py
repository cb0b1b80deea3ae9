"""A file is made twice from the same pieces, once with gaps. Filling them must give the other's bytes."""

import json
import random

import pytest

SEEDS = range(60)
CSV_CELLS = [
    "007",
    "1.10",
    " =1+1",
    '"a ""b"""',
    '"two\r\nlines"',
    '"plain"',
    "    indented ",
    "",
    'a 5" nail',
    "é",
]
JSON_VALUES = [
    "1.10",
    "12345678901234567.89",
    "1E+2",
    "-0",
    '"\\/é"',
    '{ "done_when":[ ] }',
    '"},{\\""',
    "null",
]
MARKDOWN_CELLS = [" 007 ", "x", " a \\| b   ", "  ", " `code` ", " é<br>f "]
ENCODINGS = [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff")]
GAP = "\0"  # Stands around what differs: GAP before GAP after GAP.


def csv_text(chance, gaps):
    separator, end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n", "\r"])
    lines = [*chance.choice([[], ["Our tasks", ""]]), separator.join(["Id", '"Note"', "Done when", "x", "x"])]
    for number in range(6):
        gap = chance.choice(
            [f"{GAP}{GAP}It loads{GAP}", f'"{GAP}{GAP}It loads{GAP}"', f"{GAP} {GAP}It loads{GAP}"]
        )
        cells = [str(number), chance.choice(CSV_CELLS), gap if number in gaps else ""]
        lines += [separator.join(cells + chance.choices(CSV_CELLS, k=chance.randrange(3)))]
        lines += chance.choice([[], [], [""], [separator * 4]])
    return end.join(lines) + chance.choice(["", end])


def json_text(chance, gaps):
    def space():
        return chance.choice(["", " ", "\t", "\r\n   "])

    records = []
    for number in range(6):
        empty = chance.choice(["null", '""', '" "', "[]"])
        gap = f'{GAP}{empty}{GAP}"It loads"{GAP}' if number in gaps else empty
        members = {
            "id": number,
            "doneWhen": gap,
            "z": chance.choice(JSON_VALUES),
            "a": chance.choice(JSON_VALUES),
        }
        shuffled = chance.sample(list(members.items()), len(members))
        written = (f'{space()}"{name}"{space()}:{space()}{value}{space()}' for name, value in shuffled)
        records.append("{" + ",".join(written) + "}")
    return chance.choice(["\n\n".join(records), f'{{"v": 2.50, "tasks": [{space()}{",".join(records)}]}}\n'])


def markdown_text(chance, gaps):
    edge, end = chance.choice(["|", ""]), chance.choice(["\n", "\r\n"])
    rows = [["id ", " note ", " Done when  ", " x"], [":--", "---", " --- ", "--:"]]
    for number in range(6):
        gap = f"{GAP}{' ' * 12}{GAP} It loads   {GAP}" if number in gaps else " "
        rows.append([f"{number} ", chance.choice(MARKDOWN_CELLS), gap, " y"])
    return end.join(["# Tasks", "", *(edge + "|".join(row) + edge for row in rows), "", "Last words  "])


@pytest.mark.parametrize(
    ("name", "make"), [("l.csv", csv_text), ("l.json", json_text), ("l.md", markdown_text)]
)
def test_only_the_bytes_of_the_filled_cells_change(saved, name, make):
    for seed in SEEDS:
        chance = random.Random(seed)
        gaps, (encoding, mark) = chance.sample(range(6), chance.randint(1, 4)), chance.choice(ENCODINGS)
        pieces = (mark + make(chance, gaps)).split(GAP)
        before, after = ("".join(each for n, each in enumerate(pieces) if n % 3 != skip) for skip in (2, 1))
        file = saved(before.encode(encoding), name)
        filled = file.text_with({str(number): {"done_when": "It loads"} for number in gaps})
        assert file.encoded(filled) == after.encode(encoding), f"seed {seed}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("id,name\r\n1, =1+1\r\n2\r\n", 'id,name,done_when\r\n1, =1+1,\r\n2,,"a|b\nc"\r\n'),
        (
            "| id | name |\n|----|------|\n| 1  | x    |\n| 2  | y    |\n",
            "| id | name | done_when |\n|----|------| --- |\n| 1  | x    |  |\n| 2  | y    | a\\|b<br>c |\n",
        ),
        (
            "id | name\n---|---\n1 | x\n2 | y\n",
            "id | name | done_when\n---|--- | ---\n1 | x |  |\n2 | y | a\\|b<br>c\n",
        ),
        (
            '[{\n  "id": 2,\n  "n": 1.10\n}]',
            '[{\n  "id": 2,\n  "n": 1.10,\n  "done_when": "a|b\\nc"\n}]',
        ),
        ('{"1": {}, "2": {}}', '{"1": {}, "2": {"done_when": "a|b\\nc"}}'),
    ],
)
def test_a_new_column_is_added_at_the_end_and_reads_back(saved, before, after):
    assert saved(before).text_with({"2": {"done_when": "a|b\nc"}}) == after
    assert saved(after).entries["2"].listing.done_when == "a|b\nc"


def test_several_members_are_added_to_an_empty_object(saved):
    filled = saved('{"1": {}}').text_with({"1": {"subject": "a", "priority": 2}})
    assert json.loads(filled) == {"1": {"subject": "a", "priority": 2}}


def test_text_cannot_become_a_formula_where_a_spreadsheet_splits_at_another_separator(saved):
    filled = saved("id,done_when\n1,\n2,\n").text_with(
        {"1": {"done_when": "a;=1+1"}, "2": {"done_when": "-1"}}
    )
    assert filled == 'id,done_when\n1,"a;=1+1"\n2,\'-1\n'
