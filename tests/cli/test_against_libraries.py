"""Under `--against`, each checkout runs with its own shared libraries."""

import subprocess
import sys

import pytest
from conftest import CXX, IS_SANITIZED, by_name, iron, make_project, records, refusal, write

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or IS_SANITIZED, reason="it takes RTLD_DEEPBIND"
)

SOURCE = """
#include <iron/iron.h>
#include <iostream>
using namespace iron;
int direct(), transitive(), inlined(), same();
IRON_KERNEL_T(fill, (f32), Tensor<T> out, Scalar<f32> value) { store(out[program_id<0>()], value); }
static BenchSetup filling(int value) {
  std::cout << "filling with " << value << std::endl;
  return BenchSetup(fill::kernel_ir_for(f32))
      .buffer(BenchBuffer::zeros("out", 64, f32).output())
      .constant("value", value)
      .grid_1d(64, 64);
}
IRON_BENCH("direct", f32) { return filling(direct()); }
IRON_BENCH("transitive", f32) { return filling(transitive()); }
IRON_BENCH("inlined", f32) { return filling(inlined()); }
IRON_BENCH("same", f32) { return filling(same()); }
"""
LIBRARIES = {
    "inner.cpp": "int inner() { return VERSION; }",
    "middle.cpp": "int inner(); int transitive() { return inner(); }",
    "plan.cpp": """inline int version = VERSION;
        int direct() { return VERSION; } int inlined() { return version; }
        int same() { return 7; }""",
}
MANIFEST = """[runner]
libraries = ["lib/libplan.so", "lib/libmiddle.so"]
[bench]
preset = "quick"
"""


def test_direct_and_transitive_libraries_and_their_inline_variables_stay_apart(tmp_path):
    for version, name in enumerate(["old one", "new"], 1):
        folder = write(make_project(tmp_path / name, MANIFEST, a=SOURCE) / "lib", LIBRARIES)
        needs = {"inner": [], "middle": ["-L.", "-linner", "-Wl,-rpath,$ORIGIN"], "plan": []}
        for library, flags in needs.items():
            file = f"lib{library}.so"
            command = [CXX, "-shared", "-fPIC", f"-DVERSION={version}", f"-Wl,-soname,{file}"]
            subprocess.run([*command, f"{library}.cpp", "-o", file, *flags], cwd=folder, check=True)

    def gate(**variables):
        flags = ["--against", "../old one", "--device", "cpu", "--json"]
        return iron(tmp_path / "new", "bench", *flags, **variables)

    for variables in [{}, {"LD_LIBRARY_PATH": tmp_path / "new" / "lib"}]:
        done = gate(**variables)
        benches = by_name(done, "bench")
        assert (done.returncode, benches.pop("same")["correct"]) == (1, True), done.stderr
        assert set(benches) == {"direct", "transitive", "inlined"}
        assert all("got 2, want 1" in each["message"] for each in benches.values())

    (tmp_path / "old one" / "lib" / "libinner.so").unlink()
    assert "libinner.so" in refusal(gate())


BORROWING = (
    SOURCE.split("IRON_BENCH")[0]
    + """
#include <dlfcn.h>
#include <version.h>
extern "C" int archived(), named();
IRON_BENCH("a/archived", f32) { return filling(archived()); }
IRON_BENCH("a/named like Iron", f32) { return filling(named()); }
IRON_BENCH("b/opened", f32) {
  void* library = dlopen("./libopened.so", RTLD_NOW);
  return filling(reinterpret_cast<int (*)()>(dlsym(library, "opened"))());
}
"""
)
BORROWING_MANIFEST = """[runner]
link_flags = ["-rdynamic"]
libraries = ["archived.o", "libiron_plan.so"]
[bench]
preset = "quick"
"""


def test_no_file_of_one_checkout_serves_the_other(tmp_path):
    for version, name in enumerate(["old", "new"], 1):
        folder = make_project(tmp_path / name, BORROWING_MANIFEST, a=BORROWING)
        write(folder, {"include/version.h": ""})
        for function, flags in [
            ("archived", ["-c", "-o", "archived.o"]),
            ("named", ["-shared", "-Wl,-soname,libiron_plan.so", "-o", "libiron_plan.so"]),
            ("opened", ["-shared", "-o", "libopened.so"]),
        ]:
            source = f"int {function}(void) {{ return {version}; }}"
            command = ["cc", "-fPIC", "-xc", "-", *flags]
            subprocess.run(command, input=source, text=True, cwd=folder, check=True)

    def gate():
        flags = ["--against", "../old", "--device", "cpu", "--json"]
        return iron(tmp_path / "new", "bench", *flags, CPATH=tmp_path / "new" / "include")

    done = gate()
    assert ["got 2, want 1" in each["message"] for each in records(done, "bench")] == [True] * 2
    assert "may serve in place of" in by_name(done, "error")["b/opened"]["message"]

    write(tmp_path / "old", {"include/version.h": "// Another."})
    assert "in place of its own" in refusal(gate())
