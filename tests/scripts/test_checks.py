"""The checks that guard CI must themselves be seen to fail."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def run(script, *arguments, **variables):
    return subprocess.run([sys.executable, "-B", ROOT / "scripts/lib" / script, *arguments],
                          env={**os.environ, **variables}, capture_output=True, text=True)


def check_layers(folder, file, content):
    write(folder / "src", {
        "layers.txt": "# comment\npure: base\npure: model\nos codec\nnet\n",
        **{f"{layer}/a.h": "" for layer in ("base", "model", "os", "codec", "net")},
        file: content,
    })
    return run("check_layers.py", folder / "src")


@pytest.mark.parametrize("file, content", [
    ("net/b.cpp", '#include "os/a.h"\n#include "net/a.h"\n#include <thread>\n'),
    ("os/b.cpp", "#include <net/if.h>\n"),
    ("model/b.cpp", '#include "base/a.h"\n#include <chrono>\n'),
    ("model/b.cpp", '// rand()\nauto a = "unordered_map"; auto b = job.time(0) + operand(1);\n'),
])
def test_code_that_keeps_to_its_layer_passes(tmp_path, file, content):
    ran = check_layers(tmp_path, file, content)
    assert (ran.returncode, ran.stdout) == (0, "6 files keep to their layers\n")


@pytest.mark.parametrize("file, content, complaint", [
    ("os/b.cpp", '#include "net/a.h"', "os may not include net"),
    ("os/b.cpp", "#include <net/a.h>", "os may not include net"),
    ("os/deep/b.h", '#  include "../../net/a.h"', "os may not include net"),
    ("os/b.cpp", '#include "codec/a.h"', "os may not include codec"),
    ("web/b.cpp", "", "web has no row"),
    ("model/b.cpp", "#include <sqlite3.h>", "model is pure, and may not include sqlite3.h"),
    ("model/b.cpp", "#include <unordered_map>", "model is pure, and may not include unordered_map"),
    ("base/b.h", "auto t = steady_clock::now();", "base is pure, and may not use steady_clock"),
    ("base/b.h", "int r = std::rand();", "base is pure, and may not use rand"),
    ("base/b.h", "auto f = fopen(\"a\", \"r\");", "base is pure, and may not use fopen"),
])
def test_code_that_leaves_its_layer_fails_with_file_and_line(tmp_path, file, content, complaint):
    ran = check_layers(tmp_path, file, content)
    assert ran.returncode == 1
    assert ran.stdout.startswith(f"src/{file}:1: {complaint}")


def tidy(clone, files):
    """Runs tidy.py with a stand-in for clang-tidy that dislikes the word "bad"."""
    tools = clone.parent / "tools"
    write(tools, {"clang-tidy-22": '#!/bin/sh\necho stand-in\n! grep -qs bad -- "${4:-}"\n'})
    (tools / "clang-tidy-22").chmod(0o755)
    write(clone, files)
    flags = (clone / "flags").read_text()
    entry = {"file": f"{clone}/src/a.cpp", "command": f"c++ -I{clone}/src {flags}"}
    write(clone, {"build/compile_commands.json": json.dumps([entry])})
    ran = run("tidy.py", "--root", clone, "--build", clone / "build",
              PATH=f"{tools}:{os.environ['PATH']}", XDG_CACHE_HOME=str(clone.parent / "cache"))
    return ran.returncode, ran.stdout.splitlines()[0]


PROJECT = {"src/a.cpp": '#include "b.h"\n', "src/b.h": '#include "c.h"\n', "src/c.h": "",
           ".clang-tidy": "", "flags": "-O2"}


def test_a_file_that_passed_in_one_clone_is_skipped_in_another(tmp_path):
    assert tidy(tmp_path / "one", PROJECT) == (0, "1 to check, 0 unchanged")
    assert tidy(tmp_path / "two", PROJECT) == (0, "0 to check, 1 unchanged")


@pytest.mark.parametrize("changed", ["src/a.cpp", "src/c.h", ".clang-tidy", "flags"])
def test_a_file_is_checked_again_when_anything_that_decides_it_changes(tmp_path, changed):
    tidy(tmp_path / "one", PROJECT)
    assert tidy(tmp_path / "one", {changed: "other"}) == (0, "1 to check, 0 unchanged")


def test_a_file_that_failed_fails_again(tmp_path):
    for _ in range(2):
        assert tidy(tmp_path / "one", {**PROJECT, "src/a.cpp": "bad"})[0] == 1


def test_a_file_that_nothing_builds_fails(tmp_path):
    assert tidy(tmp_path / "one", {**PROJECT, "tests/stray.cpp": ""}) == (
        1, "tests/stray.cpp: no target builds this file")


PASSES = '<testcase classname="A" name="b" status="run"/>'
FAILS = '<testcase classname="A" name="c" status="run"><failure/></testcase>'
SKIPS = '<testcase classname="A" name="d"><skipped message="a.cpp:1&#10;needs root"/></testcase>'


def run_tests(folder, mode, python="", cases=PASSES, status=0, program="a_test"):
    """Runs a project of one passing Python test and `python`, and a stand-in for a C++ program."""
    clone = folder / "clone"
    report = f"<testsuites>{cases}</testsuites>"
    reporting = f"echo '{report}' > \"${{GTEST_OUTPUT#xml:}}{program}.xml\"" if cases else ""
    write(clone, {
        "tests/test_a.py": f"import pytest\ndef test_passes(): pass\n{python}\n",
        "build/program": f"{reporting}\nexit {status}\n",
        "build/CTestTestfile.cmake": f'add_test({program} /bin/sh "{clone}/build/program")\n',
    })
    shutil.copy(ROOT / "setup.cfg", clone)
    ran = run("run_tests.py", "--root", clone, "--build", clone / "build", "--mode", mode)
    last = ran.stdout.splitlines()[-1]
    assert (ran.returncode == 0) == (", 0 failed" in last), ran.stderr
    return last


@pytest.mark.parametrize("mode, count", [("plain", 2), ("all", 4), ("long", 5)])
def test_what_a_mode_leaves_out_is_not_counted_as_skipped(tmp_path, mode, count):
    marked = "".join(f"@pytest.mark.{marker}\ndef test_{marker}(): pass\n"
                     for marker in ("root", "long", "gpu"))
    assert run_tests(tmp_path, mode, marked) == f"{count} passed, 0 failed"


@pytest.mark.parametrize("cases, status, line", [
    (PASSES + PASSES + FAILS, 1, "3 passed, 1 failed"),
    (PASSES, 1, "2 passed, 1 failed"),  # a leak, found at exit
    ("", 139, "1 passed, 1 failed"),  # a crash
])
def test_cpp_tests_count_one_by_one_and_no_failure_is_lost(tmp_path, cases, status, line):
    assert run_tests(tmp_path, "plain", cases=cases, status=status) == line


def test_a_python_file_that_cannot_be_read_is_a_failure(tmp_path):
    assert run_tests(tmp_path, "plain", "import nothing_of_this_name") == "1 passed, 1 failed"


def test_with_all_a_skip_is_a_failure(tmp_path):
    skips = "def test_skips(): pytest.skip('not today')"
    assert run_tests(tmp_path, "plain", skips, SKIPS) == "1 passed, 0 failed, 2 skipped"
    assert run_tests(tmp_path, "all", skips, SKIPS) == "1 passed, 2 failed"


def test_with_all_tests_that_need_a_gpu_may_skip(tmp_path):
    skips = "@pytest.mark.gpu\ndef test_skips(): pytest.skip('no card')"
    line = run_tests(tmp_path, "all", skips, SKIPS, program="gpu_test")
    assert line == "1 passed, 0 failed, 2 skipped"


def test_with_all_a_test_may_skip_for_samples_only_where_they_are_absent(tmp_path):
    skips = "def test_skips(): pytest.skip('needs ../shared/samples')"
    assert run_tests(tmp_path, "all", skips) == "2 passed, 0 failed, 1 skipped"
    (tmp_path / "shared").mkdir()
    assert run_tests(tmp_path, "all", skips) == "2 passed, 1 failed"
