"""The cache folder: Tenure removes only its own files, and reads only what no other user could have written."""

import json
import os

import pytest

OTHER_ID = 54321


@pytest.fixture
def cache(host):
    host.environment.update(TENURE_CACHE_DIR=str(host.folder / "cache"), TENURE_INTERPRET="0")
    return host.folder / "cache"


def compiles(host, **options):
    result = host.succeed("eval", "sum(arange(5) * 2)", "--stats", "--json", **options)
    assert json.loads(result.stdout) == 20
    return json.loads(result.stderr)["compiles"]


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def test_pruning_keeps_the_files_of_others(host, cache):
    compiles(host)
    entry = files_in(cache)[0].read_bytes()
    kept, stale = [], []
    for shard in "0123456789abcdef":
        folder = cache / "kernels-v1" / shard
        folder.mkdir(mode=0o700, exist_ok=True)
        kept += [folder / "notes.txt", folder / (shard * 32), folder / f"{shard * 32}.backup"]
        stale.append(folder / f"{shard * 32}.0123abcd.tenure-unfinished")
    for path in files_in(cache):
        path.unlink()
    for path in kept + stale:
        path.write_bytes(entry)
    host.environment["TENURE_CACHE_SIZE"] = "16"
    assert compiles(host) == 1
    assert set(kept) <= set(files_in(cache)) < set(kept + stale)


def test_pruning_follows_no_link_out_of_the_cache(host, cache):
    documents = host.folder / "documents"
    documents.mkdir()
    (documents / "thesis.txt").write_text("years of work")
    (cache / "kernels-v1").mkdir(mode=0o700, parents=True)
    for shard in "0123456789abcdef":
        (cache / "kernels-v1" / shard).symlink_to(documents)
    host.environment["TENURE_CACHE_SIZE"] = "16"
    assert compiles(host) == 1
    assert files_in(documents) == [documents / "thesis.txt"]


def expose(path, way):
    if way == "all may write":
        path.chmod(path.stat().st_mode | 0o002)
        return
    try:
        os.chown(path, *((OTHER_ID, -1) if way == "another owns" else (-1, OTHER_ID)))
    except OSError:
        pytest.skip("only root can give a file away")
    if way == "another group may write":
        path.chmod(path.stat().st_mode | 0o020)


@pytest.mark.parametrize("way", ["all may write", "another group may write", "another owns"])
@pytest.mark.parametrize("part", ["cache", "cache/*", "cache/*/*", "cache/*/*/*"])
def test_code_that_others_could_have_written_is_not_loaded(host, cache, part, way):
    assert [compiles(host), compiles(host)] == [1, 0]
    for path in host.folder.glob(part):
        expose(path, way)
    assert compiles(host) == 1


@pytest.mark.parametrize("umask", [0o002, 0o000])
def test_its_own_cache_is_private_and_trusted_under_any_umask(host, cache, umask):
    assert [compiles(host, umask=umask), compiles(host, umask=umask)] == [1, 0]
    assert {path.stat().st_mode & 0o777 for path in [cache, *cache.rglob("*")]} == {0o700, 0o600}


def test_the_cache_may_be_a_link_to_a_folder_made_under_umask_002(host, cache):
    folder = host.folder / "elsewhere"
    folder.mkdir()
    folder.chmod(0o775)
    cache.symlink_to(folder)
    assert [compiles(host), compiles(host)] == [1, 0]
