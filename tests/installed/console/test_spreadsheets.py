"""The CSV exports, opened in LibreOffice Calc."""

import csv
import subprocess
from xml.etree import ElementTree

import pytest

from tests.support.programs import require_program

pytestmark = pytest.mark.only_on("sqlite")

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"

ACCOUNTS = ["42", "123456789012345", "1234567890123456789", "007", "1.10", "12e3", "2026-01-02", "a" * 64]
TYPES = ["order.paid", "-2-A1", "-1", ".5", "9" * 200]


def open_in_calc(folder, **files):
    """Return each file's rows, as mappings from a column's heading to the cell's type and what it shows."""
    for name, content in files.items():
        (folder / f"{name}.csv").write_bytes(content)
    command = [require_program("soffice"), f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
    # Commas, double quotes, UTF-8, from the first line, in American English.
    command += ["--infilter=CSV:44,34,76,1,,1033", "--convert-to", "fods", *(f"{name}.csv" for name in files)]
    subprocess.run(command, cwd=folder, check=True, timeout=200)
    return [read_sheet(folder / f"{name}.fods") for name in files]


def read_sheet(path):
    headings, *rows = (list(read_cells(row)) for row in ElementTree.parse(path).iter(f"{TABLE}table-row"))
    return [{heading: cell for (_, heading), cell in zip(headings, row, strict=True)} for row in rows]


def read_cells(row):
    for cell in row:
        kind = "formula" if cell.get(f"{TABLE}formula") else cell.get(f"{OFFICE}value-type")
        yield from [(kind, cell.findtext(f"{TEXT}p", ""))] * int(cell.get(f"{TABLE}number-columns-repeated", 1))


def shown(rows, column):
    return sorted(row[column][1].removeprefix("'") for row in rows)


async def test_ids_are_shown_whole_counts_are_numbers_and_nothing_is_a_formula(start, receiver, tmp_path):
    zajil = await start()
    for account in ACCOUNTS:
        await zajil.account(account, name="متجر الرياض")
        await zajil.publish(account=account)
    await zajil.endpoint(receiver.url, account="007", description="=1+1")
    await zajil.publish_batch([{"type": type, "data": "مرحبا"} for type in TYPES], account="007")
    await zajil.settle()
    await zajil.run_jobs()
    files = {
        "deliveries": (await zajil.http.get("/accounts/007/deliveries/export")).content,
        "usage": (await zajil.http.get("/usage", params={"format": "csv"})).content,
    }
    # Neither file names its encoding, so Arabic in one would depend on the spreadsheet's guess.
    assert all(content.isascii() for content in files.values())

    deliveries, usage, [unguarded] = open_in_calc(tmp_path, **files, unguarded=b"sum,id\r\n=1+1,007\r\n")

    assert unguarded == {"sum": ("formula", "2"), "id": ("float", "7")}
    assert shown(usage, "account_id") == sorted(ACCOUNTS)
    assert {("float", "42"), ("float", "123456789012345")} <= {row["account_id"] for row in usage}
    assert shown(deliveries, "type") == sorted(TYPES)
    assert shown(deliveries, "id") == sorted(delivery["id"] for delivery in await zajil.deliveries("007"))
    assert {row["events"] for row in usage} == {("float", "1"), ("float", "6")}
    for rows, content in zip((deliveries, usage), files.values(), strict=True):
        assert "formula" not in {kind for row in rows for kind, _ in row.values()}
        written = list(csv.DictReader(content.decode().replace("false", "FALSE").splitlines()))
        assert [{column: text for column, (_, text) in row.items()} for row in rows] == written
