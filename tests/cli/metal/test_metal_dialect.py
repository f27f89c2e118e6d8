"""The Metal language: what it computes where C++ would differ, and what is refused, and where."""

import re

import numpy as np
import pytest
from conftest import iron, records

pytestmark = pytest.mark.usefixtures("sim")

HEADER = "#include <metal_stdlib>\nusing namespace metal;\n"


def kernel(body, before="", parameters=""):
    return f"{before}\nkernel void k(device int* out{parameters}) {{\n{body}\n}}\n"


def write(folder, source):
    (folder / "k.metal").write_text(HEADER + source)


def launch(folder, count, *arguments, name="k"):
    grid = ["--threads", 1, "--group-size", 1]
    output = ["--buffer", f"out=zeros:i32:{count}", "--save", "out=out.npy"]
    return iron(folder, "run", "k.metal", name, *grid, *output, *arguments)


def results(folder, count, *arguments, **options):
    done = launch(folder, count, *arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return np.load(folder / "out.npy").tolist()


def errors(folder, *arguments):
    done = iron(folder, "check", "k.metal", *arguments)
    assert done.returncode == 2, done.stdout + done.stderr
    return done.stdout + done.stderr


PROGRAMS = {
    "overloads and specialisations by address space": (
        kernel(
            """threadgroup int shared; int local = 0;
            out[0] = where(&local); out[1] = where(out); out[2] = where(&shared);
            out[3] = where(table); out[4] = is_device<decltype(out)>;
            out[5] = is_device<thread int*>;""",
            """constant int table[] = {1};
            int where(thread int*) { return 1; } int where(device int*) { return 2; }
            int where(threadgroup int*) { return 3; } int where(constant int*) { return 4; }
            template <typename T> constexpr constant bool is_device = false;
            template <typename T> constexpr constant bool is_device<device T*> = true;""",
        ),
        [1, 2, 3, 4, 1, 0],
    ),
    "members are matched to their object's space": (
        kernel(
            """S local; threadgroup S shared; device S* far = (device S*)out;
            out[0] = local.where(); out[1] = far->where(); out[2] = shared.where();
            out[3] = fixed.where(); out[4] = far[0].indirect(); out[5] = shared.scaled<10>();
            out[6] = *far + 5; out[7] = int(shared); out[8] = fixed.x; out[9] = local.x;
            threadgroup array<S, 2> several; out[10] = several[1].where();""",
            """struct S {
              int x = 0;
              constexpr S() : x(7) {}
              S() threadgroup = default;
              constexpr S() constant : x(8) {}
              int where() { return 1; }
              int where() device;
              int where() threadgroup { return 3; }
              auto where() const constant -> int { return 4; }
              int indirect() thread { return where(); }
              int indirect() device { return where(); }
              template <int N> int scaled() thread { return N; }
              template <int N> int scaled() threadgroup { return 3 * N; }
              int operator+(int y) const thread { return y; }
              int operator+(int y) const device { return 2 * y; }
              template <typename T> explicit operator T() const thread { return 1; }
              template <typename T> explicit operator T() const threadgroup { return 3; }
            };
            int S::where() device { return 2; }
            constant S fixed;""",
        ),
        [1, 2, 3, 4, 2, 30, 10, 3, 8, 7, 3],
    ),
    "members keep their object's space": (
        kernel(
            """device Row* row = (device Row*)out;
            row->at(0) = 4; device int& second = row->at(1); second = 5;
            threadgroup array<int, 2> pair; threadgroup int* p = pair.data() + 1;
            *p = 6; out[2] = pair[1];
            threadgroup float2x2 m; threadgroup float2& column = m[1];
            column = float2(7, 8); out[3] = m[1].y;
            put(min<int>(1, 2), row[2].at(0), &pair[0]); out[5] = pair[0];
            *reinterpret_cast<device uint*>(&row[3].at(0)) = 3; row[4] = row[0];""",
            """void put(int x, device int& far, threadgroup int* near) { far = x; *near = 2 * x; }
            struct Row {
              int cells[2];
              thread Row& operator=(const thread Row&) thread = default;
              thread Row& operator=(const constant Row&) thread = default;
              device Row& operator=(const device Row&) device = default;
              thread int& at(int i) thread { return cells[i]; }
              device int& at(int i) device { return cells[i]; }
            };""",
        ),
        [4, 5, 6, 8, 1, 2, 3, 0, 4, 5],
    ),
    "array parameters": (
        kernel(
            "out[0] = last(row); out[1] = corner(grid); fill(out + 2, row);",
            """constant int row[2] = {3, 4}; constant int grid[2][2] = {{1, 2}, {3, 9}};
            int last(constant int s[2]) { return s[1]; }
            int corner(const constant int32_t g[][2]) { return g[1][1]; }
            void fill(device int to[1], constant int32_t[2]) { to[0] = 1; }""",
        ),
        [4, 9, 1],
    ),
    "literals": (
        kernel(
            """out[0] = is_same_v<decltype(1.0), float> && is_same_v<decltype(0x1p-1), float>;
            out[1] = is_same_v<decltype(1.5h), half> && is_same_v<decltype(1e1H), half>;
            out[2] = is_same_v<decltype(1.5bf), bfloat> && is_same_v<decltype(1ULL), ulong>;
            out[3] = 2049.0h; out[4] = 257.0bf; out[5] = 0xbf + 0x1e; out[6] = 16777217.0;"""
        ),
        [1, 1, 1, 2048, 256, 0xBF + 0x1E, 16777216],
    ),
    "constants that C++ leaves undefined": (
        kernel(
            """out[0] = 1u << 33; out[1] = -8 >> 34; out[2] = int(1e20f); out[3] = uint(-1.0f);
            const uint named = (1u << 32) - 1; out[4] = named;"""
        ),
        [2, -2, 2**31 - 1, 0, 0],
    ),
    "strings": (
        kernel(
            """constant char* word = "ab" "c"; static_assert(sizeof("ab") == 3, "with its null");
            out[0] = second("xy"); out[1] = word[2]; out[2] = sizeof(name);
            out[3] = greeting[0];""",
            """constant char name[] = "iron"; constant char* constant greeting = "hi";
            int second(constant char* text) { return text[1]; }""",
        ),
        [ord("y"), ord("c"), 5, ord("h")],
    ),
    "half and bfloat convert in every spelling": (
        kernel(
            """half h = 3; bfloat b = 5;
            out[0] = half(b); out[1] = (bfloat)h; out[2] = static_cast<half>(b);
            out[3] = twice<bfloat>(h); out[4] = twice<int>(16777217); out[5] = half(bfloat(h));""",
            """#define CAST(T, x) T(x)
            template <typename T, typename U>
            T twice(U x) { T y = CAST(T, x); return y + (T)x; }""",
        ),
        [5, 3, 5, 6, 2 * 16777217, 3],
    ),
    "a choice between objects in different spaces": (
        kernel(
            """out[4] = 1; out[5] = 2; const device int2* far = (const device int2*)(out + 4);
            int2 local(3, 4); bool yes = out[4] == 1;
            out[0] = (yes ? far[0] : int2(0)).y; out[1] = (!yes ? far[9] : local).y;
            out[2] = (yes ? fixed : far[9]).x; out[3] = pick(far, !yes).x + pick(out + 5, yes);""",
            """constant int2 fixed = int2(5, 6);
            template <typename T> T pick(const device T* p, bool c) { return c ? *p : T(9); }""",
        ),
        [2, 4, 5, 11, 1, 2],
    ),
    "local variables in threadgroup memory": (
        kernel(
            """threadgroup int set[3] = {4, 5}; threadgroup int one = out[0] + 1;
            volatile threadgroup int a, b; threadgroup int (*rows)[3] = &set;
            const int fixed[] = {6, 7}; constexpr int n = 1;
            a = 2; b = 3; out[0] = one; out[1] = (*rows)[1] + set[2]; out[2] = a * b;
            out[3] = fixed[n];"""
        ),
        [1, 5, 6, 7],
    ),
    "recursion that is a loop or a constant": (
        kernel(
            """out[0] = 12; out[1] = gcd(out[0], 18); Counter c{0}; c.count(out[0]);
            out[2] = c.total; const int n = factorial(4); out[3] = n;""",
            """int gcd(int a, int b) { return b == 0 ? a : gcd(b, a % b); }
            constexpr int factorial(int n) { return n == 0 ? 1 : n * factorial(n - 1); }
            struct Counter {
              int total;
              void count(int n) { total += n; if (n > 10) { count(n - 1); } }
            };""",
        ),
        [12, 6, 33, 24],
    ),
    "C++ that hides calls": (
        kernel(
            """{ Guard guard{out}; } Pair pair; auto [a, b] = pair; out[1] = a + b;
            auto add = [&](int x) { return x + defaulted(); }; out[2] = add(1);
            out[3] = max(Limits<int>::low, 0); for (int x : steps) out[4] += x;""",
            """int seven() { return 7; } int defaulted(int x = seven()) { return x; }
            struct Guard { device int* p; ~Guard() { *p = seven(); } };
            struct Pair { int a = seven(), b = 2; }; constant int steps[] = {1, seven()};
            template <typename T> struct Limits { static const constant T low = 3; };""",
        ),
        [7, 9, 8, 3, 8],
    ),
    "what only graphics and ray tracing use": (
        kernel(
            "out[0] = TARGET_OS_OSX; out[1] = __METAL_VERSION__;",
            """#include <TargetConditionals.h>
            #include <metal_raytracing>
            using namespace raytracing;
            struct Scene { depth2d<float> shadows; };
            float shade(constant Scene& scene, ray r) { return fwidth(r.origin.x); }""",
        ),
        [1, 400],
    ),
    "pragmas, qualifiers and attributes that change nothing": (
        """#pragma METAL fp math_mode(safe)
        #pragma METAL internals : enable
        struct Corner { float4 place [[position]]; };
        vertex Corner corner(uint id [[vertex_id]]) { return {float4(dfdx(1.0))}; }
        [[fragment]] half4 paint(Corner in [[stage_in]]) { return half4(in.place); }
        [[kernel, max_total_threads_per_threadgroup(32)]]
        void k(volatile coherent(device) device int* out [[ buffer(0), vendor_hint(any) ]],
               [[maybe_unused]] uint [[thread_position_in_grid]]) {
          _Pragma("clang loop unroll(full)") for (int i = 0; i < 2; ++i) out[i] = i + 1;
        }""",
        [1, 2],
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(tmp_path, name):
    source, expected = PROGRAMS[name]
    write(tmp_path, source)
    assert results(tmp_path, len(expected)) == expected


def test_nothing_constructs_a_threadgroup_variable(tmp_path):
    cell = "struct Cell { int x; Cell() : x(1) {} };"
    write(tmp_path, kernel("threadgroup Cell cells[2]; out[0] = cells[1].x;", cell))
    done = launch(tmp_path, 1, "--json")
    assert [finding["kind"] for finding in records(done, "finding")] == ["uninitialized-read"]


@pytest.mark.parametrize(
    "access",
    [
        "*(threadgroup int2*)(held + AT)",
        "reinterpret_cast<threadgroup int2&>(held[AT])",
        "reinterpret_cast<device int2&>(out[AT])",
    ],
)
def test_a_cast_demands_the_alignment_of_its_type(tmp_path, access):
    write(tmp_path, kernel(f"threadgroup int held[4]; {access} = int2(1, 2); *out = ({access}).y;"))
    assert results(tmp_path, 4, "-DAT=2")[0] == 2
    done = launch(tmp_path, 4, "-DAT=1", "--json")
    assert {finding["kind"] for finding in records(done, "finding")} == {"misaligned"}


TEMPLATES = """
template <int N> kernel void fill(device int* out) { static_assert(N < 9, "too big"); *out = N; }
typedef decltype(fill<0>) fill_t;
#define FILL(n) template [[host_name("fill_" #n)]] [[kernel]] decltype(fill<n>) fill<n>;
FILL(1)
template [[host_name("fill_2")]] kernel fill_t fill<2>;
template [[host_name("fill_3")]] kernel void fill<3>(device int*);
template <> [[host_name("fill_4")]] kernel void fill<4>(device int* out) { *out = 40; }
namespace inner { [[host_name("renamed")]] kernel void plain(device int* out) { *out = 50; } }
"""


def test_kernels_go_by_their_host_names(tmp_path):
    write(tmp_path, TEMPLATES)
    expected = {"fill_1": 1, "fill_2": 2, "fill_3": 3, "fill_4": 40, "renamed": 50}
    [listed] = records(iron(tmp_path, "check", "k.metal", "--json"), "file")
    assert sorted(listed["kernels"]) == list(expected)
    assert {name: results(tmp_path, 1, name=name)[0] for name in expected} == expected
    unknown = launch(tmp_path, 1, name="renamd")
    assert unknown.returncode == 2
    assert "did you mean 'renamed'" in unknown.stderr


def test_only_check_instantiates_the_other_kernels(tmp_path):
    write(tmp_path, TEMPLATES + "FILL(9)")
    assert results(tmp_path, 1, name="fill_1") == [1]
    assert "too big" in errors(tmp_path)


def test_function_constants(tmp_path):
    constants = """
    static constant constexpr const int n [[function_constant(0)]];
    constant bool has_extra [[function_constant(1 + 1)]];
    constant int other [[function_constant(3)]];
    constant int twice = 2 * n;
    constant int chosen = is_function_constant_defined(other) ? other : twice + 1;
    int use(int x) { return x; }
    constant int of_another_kernel = use(other);
    """
    body = "out[0] = chosen; if (has_extra) out[0] += *extra;"
    write(
        tmp_path, kernel(body, constants, ", constant int* extra [[function_constant(has_extra)]]")
    )
    assert results(tmp_path, 1, "--constant", "n=4", "--constant", "2=false") == [9]
    given = ["--constant", "n=4", "--constant", "other=5", "--constant", "has_extra=true"]
    assert results(tmp_path, 1, *given, "--buffer", "extra=i32:10") == [15]


def test_a_buffer_without_an_index_takes_the_first_that_is_free(tmp_path):
    parameters = ", constant int& a, constant int& b [[buffer(1)]], constant Args& args"
    structs = "struct In { char c; int3 v; }; struct Args { short s; In inner[2]; int last; };"
    body = "out[0] = a; out[1] = b; out[2] = args.inner[1].c; out[3] = args.last;"
    write(tmp_path, kernel(body, structs, parameters))
    bindings = ["--buffer", "1=i32:10", "--buffer", "2=i32:20"]
    fields = ["--constant", "args.inner[1].c=3", "--constant", "args.last=4"]
    assert results(tmp_path, 4, *bindings, *fields) == [20, 10, 3, 4]


# Each source has a $ before the token that the first error must point at.
REFUSALS = [
    (kernel("int x = 1$ 2;"), "expected ';'"),
    (kernel("$double x = 0;"), "'double' is not supported in Metal"),
    (kernel("$long long x = 0;"), "'long long' is not supported in Metal"),
    (kernel("$goto end; end:;"), "'goto' is not supported in Metal"),
    (kernel("int $kernel = 0;"), "'kernel' is a keyword"),
    (kernel("float row$[*out];"), "variable length arrays"),
    (kernel("static int $calls;"), "must be in the constant or threadgroup"),
    (kernel("threadgroup int a[2], *$p;"), "must be in the constant or threadgroup"),
    (kernel("$constant int x[] = {1};"), "cannot be in the constant address space"),
    (kernel("int$* p = nullptr;"), "a pointer needs an address space"),
    (kernel("", "void f(const int$& x) {}"), "a reference needs an address space"),
    (kernel("f($*out);", "void f(thread const int&) {}"), "memory cannot become one to thread"),
    (kernel("f();", "void f() { threadgroup int $x; }"), "only a kernel can declare"),
    (kernel("float f = 1; bfloat b = $f;"), "a float becomes a bfloat only by a cast"),
    (kernel("*out = $max(1l, 2);"), "max(long, int) is ambiguous"),
    (kernel("*out = $sqrt(2);"), "sqrt(int) is ambiguous"),
    (kernel("float f = *out; int2 v{$f, 1};"), "braces cannot narrow a float"),
    (kernel("float f = *out; int a[] = {$f};"), "cannot be narrowed"),
    (
        kernel(
            "", "constant int a [[function_constant(1)]]; constant int $b [[function_constant(1)]];"
        ),
        "already taken by 'a'",
    ),
    (
        kernel("", "", ", uint2 a [[threads_per_grid]], uint $b [[thread_position_in_grid]]"),
        "as many components",
    ),
    (kernel("((device S*)out)->$f();", "struct S { void f() {} };"), "device"),
    (kernel("", "int $counter;"), "must be in the constant address space"),
    (kernel("thread int* p = $out;"), "device memory cannot become one to thread"),
    (kernel("f($*out);", "void f(thread int&) {}"), "device memory cannot become one to thread"),
    (kernel("auto p = (threadgroup int*)$out;"), "device memory cannot become one to threadgroup"),
    (kernel("int x; out = $&x;"), "thread memory cannot become one to device"),
    (kernel("S s; s.$f();", "struct S { void f() device {} };"), "an object in thread memory"),
    (
        kernel(
            "threadgroup array<int, 2> a; f($a.data());",
            "void f(thread int*) {} void f(threadgroup int*) {}",
        ),
        "cast it to a threadgroup pointer",
    ),
    (
        kernel("int x; f($&x);", "void f(device int*) {}"),
        "thread memory cannot become one to device",
    ),
    (kernel("$f(out);", "void f(constant int*) {}"), "no matching function"),
    (kernel("float4 v = $float4(1, 2, 3);"), "too few components for a float4"),
    (kernel("half $h = p;", "", ", const device half4* p"), "type 'const device half4 *'"),
    (kernel("bfloat $b = p;", "", ", constant uint* p"), "type 'constant uint *'"),
    (kernel("*out = $as_type<int>(1.0h);"), "same size"),
    (kernel("*out = $__builtin_erff(*out);"), "not implemented '__builtin_erff'"),
    (kernel("$f();", "void f();"), "'f' has no definition"),
    (kernel("f(*out);", "int f(int n) { return n ? 1 + $f(n - 1) : 0; }"), "recursion"),
    (kernel("f();", "void f(); void g() { $f(); } void f() { g(); }"), "recursion"),
    (kernel("int x; f(x);", "void f(thread int& a) { int b = a; if (b) $f(b); }"), "recursion"),
    (kernel("$raytracing::ray r;"), "ray tracing"),
    (
        kernel("*out = $f();", "int f() { return dfdx(1.0); }"),
        "graphics stages ('dfdx'), which 'f' needs",
    ),
    (kernel("", "", ", $imageblock<int> block"), "imageblocks"),
    (kernel("", "", ", $visible_function_table<void()> table"), "function tables"),
    (kernel("", "", ", $depth2d<float> depths"), "depth, multisampled or sparse"),
    (kernel("", "struct In { int x; };", ", In in [[$stage_in]]"), "stage_in"),
    (kernel("", "struct A { thread int* p; };", ", constant A& $a"), "a buffer cannot hold 'p'"),
    (kernel("", "", ", int $n"), "'n' has type 'int'"),
    (kernel("", "", ", float $i [[thread_position_in_grid]]"), "needs uint or ushort"),
    (kernel("", "", ", uint i [[$thread_positon_in_grid]]"), "mean 'thread_position_in_grid'"),
    (kernel("", "", ", device int* p [[$buffer(31)]]"), "from 0 to 30"),
    (kernel("", "", ", device int* $p [[texture(0)]]"), "does not fit"),
    (kernel("", "", " [[buffer(1)]], device int* $p [[buffer(1)]]"), "taken by 'out'"),
    ("kernel int $k() { return 0; }", "must return void"),
    (kernel("") + '[[$host_name("k")]] kernel void other() {}', "already a kernel named 'k'"),
]


@pytest.mark.parametrize(("source", "message"), REFUSALS, ids=[case[1] for case in REFUSALS])
def test_refusal(tmp_path, source, message):
    lines = (HEADER + source).partition("$")[0].split("\n")
    write(tmp_path, source.replace("$", ""))
    first = re.search(r"\S+ error: .*", errors(tmp_path)).group()
    assert first.startswith(f"k.metal:{len(lines)}:{len(lines[-1]) + 1}: error: ")
    assert message in first


def test_an_older_standard_lacks_what_came_later(tmp_path):
    write(tmp_path, kernel("*out = bfloat(2);"))
    assert results(tmp_path, 1, "-std=metal3.1") == [2]
    assert "'bfloat' needs Metal 3.1" in errors(tmp_path, "-std=metal3.0")
    assert "no Metal standard 'c++17'" in errors(tmp_path, "-std=c++17")
    write(
        tmp_path,
        "namespace own { struct os_log { int n = 3; }; }\n" + kernel("*out = own::os_log().n;"),
    )
    assert results(tmp_path, 1, "-std=metal3.1") == [3]


def test_errors_are_few_and_follow_line_directives(tmp_path):
    write(tmp_path, '#line 70 "made.cpp"\n' + kernel("".join(f"x{i} = 0;\n" for i in range(99))))
    places = re.findall(r"(\S+) error: ", errors(tmp_path))
    assert places == [f"made.cpp:{line}:1:" for line in range(72, 82)]


def test_a_macro_from_the_command_line_is_metal_and_stays_out_of_the_library(tmp_path):
    write(tmp_path, kernel("SPACE T* p = out; *p = N * sizeof(SCALE);"))
    defines = ["-DT=int", "-DN=3", "-DSPACE=device", "-DSCALE=1.0"]
    assert results(tmp_path, 1, *defines) == [12]


def test_a_source_from_another_editor(tmp_path):
    source = b"// caf\xe9\n#define ONE \\\n 1\n" + kernel("*out = ONE;").encode()
    (tmp_path / "k.metal").write_bytes(b"\xef\xbb\xbf" + source.replace(b"\n", b"\r\n"))
    assert results(tmp_path, 1) == [1]


def test_a_header_that_changes_or_appears_is_seen(tmp_path):
    write(tmp_path, kernel("*out = VALUE;", '#include "nested/value.h"'))
    for value, folder in enumerate(["far", "far", "near", "."]):
        (tmp_path / folder / "nested").mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "nested" / "value.h").write_text(f"#define VALUE {value}\n")
        assert results(tmp_path, 1, "-Inear", "-Ifar") == [value]
