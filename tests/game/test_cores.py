import pytest

from crazy_eights.jobs import cores

from classroom import write


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"own": "0::/user.slice/job.scope\n", "user.slice/job.scope/cpu.max": "200000 100000"}, 2),
        ({"own": "0::/a/b\n", "a/b/cpu.max": "600000 100000", "a/cpu.max": "400000 100000"}, 4),
        ({"own": "0::/a\n", "other/cpu.max": "100000 100000"}, 8),
        (
            {
                "own": "3:cpu,cpuacct:/a",
                "cpu/a/cpu.cfs_quota_us": "3",
                "cpu/a/cpu.cfs_period_us": "1",
            },
            3,
        ),
    ],
)
def test_a_containers_quota_limits_the_cores(files, expected, tmp_path, monkeypatch):
    write(tmp_path, files)
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert cores.all_cores() == expected
