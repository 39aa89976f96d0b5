"""A small simulated loan book, and the ways to write it out."""

import csv
import datetime as dt
import io
import json

import numpy as np
import openpyxl

PLANTED = 11


def loans(n=40):
    random = np.random.default_rng(1)
    income = random.normal(52_000, 9_000, n).round(2)
    rate = random.uniform(0.01, 0.09, n).round(4)
    loss = -1_500 + 0.03 * income + 4_000 * rate + random.normal(0, 50, n)
    loss[PLANTED] += 900
    return {
        "loan_id": [f"{1_000 + 7 * row:06d}" for row in range(n)],
        "date": [str(dt.date(2024, 1, 3) + dt.timedelta(days=5 * row)) for row in range(n)],
        "region": random.choice(["Nord", "Süd", "Côte"], n).tolist(),
        "secured": (random.random(n) < 0.5).tolist(),
        "income": income.tolist(),
        "rate": rate.tolist(),
        "balance": random.integers(900, 90_000, n).tolist(),
        "loss": loss.round(2).tolist(),
    }


def grid(columns):
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def records(columns):
    names, *rows = grid(columns)
    return [dict(zip(names, row, strict=True)) for row in rows]


def csv_text(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def csv_bytes(rows, separator=",", **options):
    return csv_text(rows, separator, **options).encode()


def json_bytes(document, **options):
    return json.dumps(document, **options).encode()


def xlsx_bytes(rows=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in (sheets or {"Data": rows}).items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def respelt(rows, thousands, decimal):
    """The rows with every number as text in a local style."""
    marks = str.maketrans({",": thousands, ".": decimal})
    return [
        [f"{cell:,}".translate(marks) if type(cell) in (int, float) else cell for cell in row]
        for row in rows
    ]


def saved_forms():
    """The loan book as people, Windows and spreadsheets save it, by the name of the form."""
    columns = loans()
    rows = grid(columns)
    text = csv_text(rows)
    totals = ["Total", None, None, None, *(sum(columns[name]) for name in list(columns)[4:])]
    titled = [["Loan book, 2024"], ["Exported:", "2024-09-01"], [], *rows]
    untidy = [[None, *row, None] for row in [[], *titled[:9], [], *titled[9:], [], totals]]
    dated = [rows[0], *([row[0], dt.date.fromisoformat(row[1]), *row[2:]] for row in rows[1:])]
    return {
        "csv": text.encode(),
        "tabs": csv_bytes(rows, "\t"),
        "bars": csv_bytes(rows, "|"),
        "spaces": csv_bytes(rows, " "),
        "windows line ends": csv_bytes(rows, lineterminator="\r\n"),
        "doubled line ends": csv_bytes(rows, lineterminator="\r\r\n"),
        "old mac line ends": csv_bytes(rows, lineterminator="\r"),
        "all quoted": csv_bytes(rows, quoting=csv.QUOTE_ALL),
        "padded and quoted": csv_bytes(rows, quoting=csv.QUOTE_ALL).replace(b'","', b'", "'),
        "utf-8 with a mark": text.encode("utf-8-sig"),
        "utf-16": csv_text(rows, "\t").encode("utf-16"),
        "utf-16 without a mark": text.encode("utf-16-le"),
        "windows-1252": text.encode("cp1252"),
        "sep line": b"sep=;\n" + csv_bytes(rows, ";"),
        "code fence": f"```csv\n{text}```\n".encode(),
        "thousands commas": csv_bytes(respelt(rows, ",", ".")),
        "german": csv_bytes(respelt(rows, ".", ","), ";"),
        "german with commas between": csv_bytes(respelt(rows, ".", ",")),
        "french": csv_bytes(respelt(rows, "\u202f", ","), ";"),
        "swiss": csv_bytes(respelt(rows, "'", "."), ";"),
        "decimal commas": csv_bytes(respelt(rows, "", ","), ";"),
        "titles": csv_bytes(titled),
        "units": csv_bytes([rows[0], [*[""] * 4, "EUR", "p.a.", "EUR", "EUR"], *rows[1:]]),
        "two-row header": csv_bytes([["Loan"] * 4 + ["Figures"] * 4, *rows]),
        "untidy": csv_bytes([row + [None] * (10 - len(row)) for row in untidy]),
        "totals without a label": csv_bytes([*rows, [None, *totals[1:]]]),
        "footnotes": csv_bytes([*rows, totals, [], ["Source: the ledger"], ["Made by", "a job"]]),
        "xlsx": xlsx_bytes(dated),
        "xlsx untidy": xlsx_bytes(untidy),
        "xlsx with german text": xlsx_bytes(respelt(rows, ".", ",")),
        "xlsx after a cover": xlsx_bytes(Cover=[["Loan book"], ["Year", 2024]], Data=rows),
        "json rows": json_bytes(records(columns)),
        "json columns": json_bytes(columns, indent=2),
        "json lines": b"\n".join(map(json_bytes, records(columns))),
        "json lists": json_bytes(rows),
        "json wrapped": json_bytes({"count": 40, "data": records(columns)}),
        "json inline form": json_bytes({"columns": columns}),
        "json split": json_bytes({"columns": rows[0], "index": [*range(40)], "data": rows[1:]}),
        "json by column": json_bytes({k: dict(enumerate(v)) for k, v in columns.items()}),
        "json by row": json_bytes(dict(enumerate(records(columns)))),
        "json utf-16": json.dumps(records(columns), ensure_ascii=False).encode("utf-16"),
    }
