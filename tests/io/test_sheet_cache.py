import polars as pl

from evenhand.io.preview import preview_file
from evenhand.io.sheet_cache import use_sheet_cache


def test_sheet_is_reused_only_inside_its_cache_context(tmp_path):
    path = tmp_path / "people.xlsx"
    pl.DataFrame({"race": ["White"]}).write_excel(path)
    with use_sheet_cache({}):
        preview_file(path)
        pl.DataFrame({"sex": ["Female"]}).write_excel(path)
        assert preview_file(path).columns == ["race"]
    assert preview_file(path).columns == ["sex"]
