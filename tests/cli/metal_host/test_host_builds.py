"""A Mac's build works unchanged: xcrun, clang's flags for frameworks, and CMake."""

import re
import shutil

import pytest
from conftest import PREFIX, REPOSITORY, iron, succeeds
from hosts import FOLDER, SDK, XCRUN, needs_host, xcrun

pytestmark = needs_host

HOST = """
#import "host.h"
extern const char start[] __asm("section$start$__TEXT$__shaders");
extern const char end[] __asm("section$end$__TEXT$__shaders");
int main(void) {
  device = MTLCreateSystemDefaultDevice();
  queue = [device newCommandQueue];
  dispatch_data_t data = dispatch_data_create(start, end - start, nil, ^{});
  library = [device newLibraryWithData:data error:nil];
  id<MTLBuffer> out = buffer(0);
  run(^(id<MTLComputeCommandEncoder> encoder) {
    [encoder setComputePipelineState:pipeline(@"k")];
    [encoder setBuffer:out offset:0 atIndex:0];
    dispatch(encoder, 1);
  });
  printf("%d\\n", *ints(out));
}
"""

FILES = {
    "include/base.h": "#define BASE 40\n",
    "k.metal": "#include <metal_stdlib>\n#include <base.h>\nint helper();\n"
    "kernel void k(device int* out) {\n"
    "  *out = BASE + STEP + helper() + int(metal::tanh(*out + 50.0f));\n}\n",
    "helper.metal": "#ifndef STEP\nint helper() { return OWN; }\n#endif\n",
    "host.m": HOST,
}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    shutil.copy(FOLDER / "host.h", folder)
    return folder


@pytest.mark.parametrize("maths", ["-O2", "-fno-fast-math", "-fmetal-math-mode=safe"])
def test_a_library_is_linked_embedded_and_needs_no_sources(project, maths):
    (project / "k.metal").write_text(FILES["k.metal"], "utf-8-sig", newline="\r")
    options = [maths, "-I", "include", "-DSTEP=2", "-std=metal3.1", "-Wall", "-MMD"]
    succeeds(xcrun(project, "metal", *options, "-c", "k.metal"))
    succeeds(xcrun(project, "metal", "-DOWN=100", "-c", "helper.metal"))
    assert "my\\ project/include/base.h" in (project / "k.d").read_text()
    assert "'helper' has no definition" in xcrun(project, "metallib", "k.air").stderr
    succeeds(xcrun(project, "metallib", "k.air", "helper.air", "-o", "all.metallib"))
    embed = "-Wl,-sectcreate,__TEXT,__shaders,all.metallib"
    frameworks = ["-framework", "Metal", "-Wl,-framework,Foundation"]
    succeeds(xcrun(project, "clang", "-fobjc-arc", "host.m", embed, *frameworks, "-o", "host"))
    shutil.rmtree(project / "include")
    (project / "k.metal").write_text("edited since")

    done = iron(project, program=[project / "host"])
    assert done.stdout == "143\n"
    assert done.returncode == (maths == "-O2")
    if maths == "-O2":
        assert "[fast-math]" in done.stderr
        assert "*out = BASE + STEP" in done.stderr
        assert "host(dispatch): note: the dispatch of k was encoded here" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["metal", "-c", "k.metal"], "k.metal:2:10: error: 'base.h' file not found"),
        (["metal", "-fcikernel", "helper.metal"], "does not have the flag '-fcikernel'"),
        (["metal", "-c", "absent.metal"], "absent.metal"),
        (["metal", "-c", "helper.metal", "-o"], "-o needs a value"),
        (["metal", FOLDER / "kernels.metal", FOLDER / "kernels.metal"], "and again in"),
        (["metallib", "apple.air"], "a library of Apple's compiler"),
        (["swiftc"], "and not 'swiftc'"),
        (["clang", "host.m", "-framework", "AppKit"], "does not have the framework AppKit"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(project, arguments, words):
    (project / "apple.air").write_bytes(b"MTLB\1\0")
    before = sorted(project.iterdir())
    done = xcrun(project, *arguments)
    assert done.returncode == 1
    assert words in done.stderr
    assert sorted(project.iterdir()) == before


def test_preprocessing_keeps_metals_own_headers_out(project):
    done = succeeds(
        xcrun(project, "metal", "-x", "metal", "-Iinclude", "-E", "-P", "-H", "k.metal")
    )
    assert done.stderr == ". include/base.h\n"
    assert "#include <metal_stdlib>" in done.stdout
    assert "40 + STEP" in done.stdout
    assert len(done.stdout) < 1000
    version = 'echo __METAL_VERSION__ | "$0" metal -mmacosx-version-min=14.0 -E -x metal -P -'
    assert succeeds(iron(project, "-c", version, XCRUN, program=["sh"])).stdout.strip() == "310"


def test_the_guides_first_run(tmp_path):
    guide = (REPOSITORY / "docs/guides/metal-hosts.md").read_text()
    commands, shown = re.findall(r"^```\w*\n(.*?)^```", guide, re.M | re.S)[:2]
    commands = commands.replace("~/.local", str(PREFIX))
    folder = shutil.copytree(REPOSITORY / "examples/metal_host", tmp_path / "example")
    done = iron(folder, "-ec", commands, program=["sh"])
    assert (done.returncode, done.stdout) == (1, "49\n")
    assert [line for line in shown.splitlines() if line not in done.stderr] == []
    succeeds(iron(folder, "-ec", commands.replace("-g ", "-DFIXED "), program=["sh"]))


CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(host C ASM)
find_library(METAL Metal REQUIRED)
find_library(FOUNDATION Foundation REQUIRED)
add_custom_command(OUTPUT default.metallib
  COMMAND xcrun -sdk macosx metal -c ${CMAKE_SOURCE_DIR}/kernels.metal -o - |
          xcrun -sdk macosx metallib - -o default.metallib)
add_executable(host features.m note.c note.s default.metallib)
target_compile_options(host PRIVATE $<$<COMPILE_LANGUAGE:C>:-fobjc-arc>)
target_link_libraries(host ${METAL} ${FOUNDATION})
"""


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_finds_metal_and_xcrun(project, generator):
    for name in ("features.m", "kernels.metal"):
        shutil.copy(FOLDER / name, project)
    (project / "CMakeLists.txt").write_text(CMAKE)
    (project / "note.s").write_text(
        '.section __DATA,__note\n.globl _note\n_note: .asciz "Mach-O"\n'
    )
    (project / "note.c").write_text(
        "#include <stdio.h>\nextern const char note[];\n"
        "__attribute__((constructor)) static void show(void) { puts(note); }\n"
    )
    configure = ["-B", "build", "-G", generator, "--toolchain", SDK / "toolchain.cmake"]
    for arguments in (configure, ["--build", "build"]):
        succeeds(iron(project, *arguments, program=["cmake"]))
    done = succeeds(iron(project, "heaps", program=[project / "build" / "host"]))
    assert done.stdout == "Mach-O\nIron sim\n"
