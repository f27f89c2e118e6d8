"""The manual's examples compile, its tutorial works, and its links and flags are real."""

import re
import shlex
import subprocess

import pytest
from conftest import CXX, HERE, PREFIX, REPOSITORY, iron, records, refusal, succeeds, write
from surface import commands, flags_of

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
TUTORIAL = REPOSITORY / "docs/guides/tutorial.md"


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(), re.M | re.S)


def test_every_cpp_example_compiles(tmp_path):
    examples = {
        f"{path.relative_to(REPOSITORY)} {number}": re.sub(r"^#include.*", "", code, flags=re.M)
        for path in PAGES
        for number, code in enumerate(blocks(path, "cpp"), 1)
    }
    frame = (HERE / "sources/manual.cpp.in").read_text()
    source = re.sub(r"@(.+?)@", lambda place: f"\n{examples.pop(place[1])}", frame)
    assert not examples, "these need a place in manual.cpp.in"
    write(tmp_path, {"manual.cpp": source})
    command = [CXX, "-std=c++20", "-fsyntax-only", "-I", PREFIX / "include", "manual.cpp"]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_every_manifest_example_is_read(tmp_path):
    examples = [text for page in PAGES for text in blocks(page, "toml")]
    assert examples
    for text in examples:
        assert "has no src folder" in refusal(iron(write(tmp_path, {"iron.toml": text}), "test"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    assert page == PAGES[0] or f"({page.relative_to(REPOSITORY)})" in PAGES[0].read_text()


def test_the_manual_has_every_flag_and_its_commands_no_other():
    manual = "".join(page.read_text() for page in PAGES)
    for command in commands():
        assert f"`iron {command}" in manual
        assert [flag for flag in flags_of(command) - {"-h"} if flag not in manual] == []
    uses = re.findall(r"\biron (\w+) ([^`\n#&|]*)", manual)
    for command, rest in [use for use in uses if use[0] in commands()]:
        assert set(re.findall(r"(?<!\S)--?[a-z][\w-]*", rest)) <= flags_of(command), rest


def follow(folder, number):
    """Run one of the tutorial's blocks of commands, and return how its last went."""
    *earlier, last = blocks(TUTORIAL, "sh")[number].splitlines()
    for line in earlier:
        succeeds(iron(folder, *shlex.split(line)[1:]))
    return iron(folder, *shlex.split(last)[1:])


def test_the_tutorials_kernel_is_tested_tuned_reported_and_gated(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Other tests share the cores.
    source, slower = blocks(TUTORIAL, "cpp")
    write(tmp_path, {"iron.toml": "", "src/swiglu.cpp": source})
    succeeds(follow(tmp_path, 1))
    assert "swiglu" in (tmp_path / "iron-tuning.json").read_text()
    assert "swiglu" in (tmp_path / "report.html").read_text()

    write(tmp_path, {"src/swiglu.cpp": source.replace("exp(-g))", slower.strip() + ")")})
    assert records(succeeds(iron(tmp_path, "test", "--dtypes", "bf16", "--json")), "test")

    # Where memory sets the pace, one `pow` may cost nothing. These are slower on any device.
    slowest = """[&] {
      Value<f32> e = exp(-g);
      for (auto round : range(0, 50)) e = max(e, sin(e) - 2);
      return e;
    }()"""
    write(tmp_path, {"src/swiglu.cpp": source.replace("exp(-g))", slowest + ")")})
    gate = follow(tmp_path, 3)
    assert gate.returncode == 1, gate.stdout + gate.stderr
    assert re.search(r"swiglu .*slower", gate.stdout)
    assert "1 slower" in gate.stdout


def test_the_tutorials_race_is_found_and_fixed(tmp_path, sim):
    source, barrier = blocks(TUTORIAL, "metal")
    found = follow(write(tmp_path, {"metal/reverse.metal": source}), 2)
    assert found.returncode == 1
    assert blocks(TUTORIAL, "text")[0] in found.stderr
    fixed = source.replace("  x[i] = tile", barrier + "  x[i] = tile")
    succeeds(follow(write(tmp_path, {"metal/reverse.metal": fixed}), 2))
