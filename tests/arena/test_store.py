"""The file that holds saved games."""

from contextlib import closing
from pathlib import Path

from crazy_eights.arena.saving.store import Store

ENTRIES = [("a", b"first\n"), ("b", b""), ("a", bytes(range(20)))]


def written():
    with closing(Store(Path("store"))) as store:
        for key, value in ENTRIES:
            store.add(key, value)
        assert (store.values("a"), store.values("c")) == ([ENTRIES[0][1], ENTRIES[2][1]], [])
    return Path("store").read_bytes()


def read_after_adding(content):
    Path("store").write_bytes(content)
    with closing(Store(Path("store"))) as store:
        store.add("c", b"later")
    with closing(Store(Path("store"))) as store:
        assert store.values("c") == [b"later"]
        return [(key, value) for key in set(store.keys) - {"c"} for value in store.values(key)]


def test_any_changed_byte_costs_its_own_entry_and_gives_no_wrong_one():
    whole = written()
    for at, byte in enumerate(whole):
        found = read_after_adding(whole[:at] + bytes([byte ^ 4]) + whole[at + 1 :])
        assert set(found) < set(ENTRIES)
        assert len(found) == 2 or byte == ord("\n")  # which joins two entries


def test_an_entry_is_in_the_file_as_soon_as_it_is_added():
    for count in (1, 2):  # in a new file, and in one that exists
        with closing(Store(Path("store"))) as store:
            store.add("a", b"x")
            assert Path("store").read_bytes().count(b" a eA==") == count


def test_a_file_that_was_cut_anywhere_keeps_its_whole_entries_and_takes_more():
    whole = written()
    for length in range(len(whole)):
        ended = whole[1 : length + 1].count(b"\n")
        assert set(read_after_adding(whole[:length])) == set(ENTRIES[:ended])
