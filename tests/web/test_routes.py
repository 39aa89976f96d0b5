"""What the service gives the page."""

import pytest

from tests.service import samples


@pytest.mark.parametrize("path", ["/", "/docs", "/web/main.js", "/web/swagger-ui.css"])
def test_the_page_needs_no_key_and_allows_only_its_own_files(server, api, path):
    stranger = server.anonymous()
    response = stranger.get(path).raise_for_status()
    directives = response.headers["Content-Security-Policy"].split("; ")
    assert "default-src 'none'" in directives
    sources = {source for directive in directives for source in directive.split()[1:]}
    assert sources == {"'none'", "'self'", "data:", "blob:"}
    again = stranger.get(path, headers={"If-None-Match": response.headers["ETag"]})
    assert again.status_code == 304


@pytest.mark.parametrize("name", ["__init__.py", "..%2Fapp.py", "redoc.standalone.js"])
def test_no_other_file_is_served(server, name):
    assert server.anonymous().get(f"/web/{name}").status_code == 404


def test_entries_show_each_rows_own_data_after_rows_are_set_aside_and_sorted(api):
    table = {name: [round(v, 2) for v in values] for name, values in samples.columns().items()}
    table["x0"][4] = None
    table["day"] = list(range(60, 0, -1))
    search_id = api.run(samples.spec(table, time="day"))
    path = f"/searches/{search_id}/entries"
    page = api.get(path, params={"limit": 100}).json()
    names = [column["name"] for column in page["columns"]]
    rows = [dict(zip(names, row, strict=True)) for row in page["rows"]]
    assert page["total"] == len(rows) == 59
    assert {row["Row"] for row in rows[:3] if row["Outlier"] == "yes"} == {"0", "1", "2"}
    for name in ("y", "x0", "x1"):
        assert [float(row[name]) for row in rows] == [table[name][int(row["Row"])] for row in rows]
    for query, total in (({"from": 60}, 0), ({"from": 9, "to": 8}, 0), ({"offset": 59}, 59)):
        page = api.get(path, params=query).json()
        assert (page["rows"], page["total"]) == ([], total)
