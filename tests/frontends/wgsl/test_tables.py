"""The cache of parser tables."""

import pytest

from retint.wgsl.syntax import tables

GRAMMAR = 'start: "a" | start "b" -> more'


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RETINT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_second_load_builds_nothing(cache, monkeypatch):
    built = tables.load_tables(GRAMMAR)
    monkeypatch.delattr(tables, "_build")
    assert tables.load_tables(GRAMMAR) == built


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"more", b"mare")]
)
def test_damaged_cache_is_built_again(cache, damage):
    built = tables.load_tables(GRAMMAR)
    [path] = cache.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert tables.load_tables(GRAMMAR).productions == built.productions


def test_cache_that_cannot_be_written_is_done_without(cache):
    cache.write_text("a file where the folder should be")
    assert sorted(tables.load_tables(GRAMMAR).literals) == ["a", "b"]
