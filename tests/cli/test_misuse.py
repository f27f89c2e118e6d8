"""Mistakes in a kernel that the C++ compiler has to catch, with words that say what to write."""

import subprocess

from conftest import PREFIX

MISTAKES = [
    ("if (flag) store(out[i], 1);", "use IRON_IF, select(...) or IRON_WHILE"),
    ("store(out[i], x ? 1.0f : 0.0f);", "use IRON_IF, select(...) or IRON_WHILE"),
    ("while (i) {}", "use IRON_IF, select(...) or IRON_WHILE"),
    ("IRON_IF (flag && flag) {}", "&& cannot short-circuit on traced values: use &"),
    ("IRON_IF (true || flag) {}", "|| cannot short-circuit on traced values: use |"),
    ("x + i;", "mixing dtypes needs cast<D>"),
    ("store(out[i], i);", "mixing dtypes needs cast<D>"),
    ("min(x, i);", "mixing dtypes needs cast<D>"),
    ("i * 0.5;", "a floating literal beside an integer"),
    ("load(out[x]);", "an index is an integer"),
    ("out[i] = x;", "write an element with store"),
    ("exp(i);", "exp needs a float"),
    ("x % x;", "use fmod"),
    ("Tile<i16> t({16, 16}); dot(t, t);", "dot needs floats, or integers of up to 8 bits"),
    ("Tile<i8> t({16, 16}); dot(t, t, cast<f32>(t));", "integers in i32"),
    ("atomic_max(shared<f16>(4), row_indices(4), 1);", "atomic_add also takes f16 and bf16"),
    ("Tile<f32> t(64, 64);", "a tile's sides go in braces"),
    ("rand(1, x);", "an offset or a counter is an integer"),
    ("x + (x += 1);", "void"),
    ("x + x++;", "void"),
]

TILE_MISTAKES = [
    ("dot(load(view, {16, 16}), tile);", "load takes (view(row, column), {rows, columns})"),
    ("load(view(0, 0), 16, 16);", "load takes (view(row, column), {rows, columns})"),
    ("load(halves[i], {16, 16});", "load takes (view(row, column), {rows, columns})"),
    ("load(halves[arange(4)]);", "this takes one index, and not a tile"),
    ("load(view(0, 0), {i, 16});", "a tile's sides are known while tracing"),
    ("store(view, tile);", "store takes (view(row, column), tile)"),
    ("store(view(0, 0), x);", "store takes (view(row, column), tile)"),
    ("store(halves[i], tile);", "store takes (view(row, column), tile)"),
    ("store(view(0, 0), dot(tile, tile));", "mixing dtypes"),
    ("gather(view, arange(4));", "gather takes (t, tile of indices"),
    ("gather(halves, i);", "gather takes (t, tile of indices"),
    ("gather(halves, tile);", "an index is an integer"),
    ("dot(tile, x);", "write dot(tile, tile)"),
    ("dot(view, view);", "dot takes a tile"),
    ("dot(tile, cast<f32>(tile));", "dot needs two tiles of one dtype"),
    ("tile = dot(tile, tile);", "mixing dtypes"),
    ("concat(tile, arange(4));", "mixing dtypes"),
    ("row_sum(x);", "row_sum takes a tile"),
    ("row_sum(tile, 1);", "or reduce_sum(tile, axis)"),
    ("reshape(tile, 4, 64);", "write reshape(tile, {sides...})"),
    ("slice(tile, 0, i, i + 4);", "known while tracing"),
    ("reduce(x, 0, add);", "reduce takes a tile"),
    ("scan(tile, add);", "write scan(tile or std::tuple{tiles...}, axis, combiner"),
    ("reduce(tile, 0, [](auto a) { return a; });", "a combiner takes a Value of each tile"),
    ("reduce(std::tuple{tile, tile}, 0, add);", "a combiner takes a Value of each tile"),
    ("reduce(tile, 0, [](auto, auto) {});", "a combiner returns its result"),
    ("scan(tile, 0, [](auto a, auto b) { return std::pair{a, b}; });", "a Value for each tile"),
    ("scan(tile, 0, [](auto a, auto b) { return a < b; });", "mixing dtypes"),
]


def test_each_mistake_is_a_compile_error_that_names_its_remedy(tmp_path):
    flags = ["c++", "-std=c++20", f"-I{PREFIX}/include"]
    (tmp_path / "all.h").write_text("#include <iron/iron.h>\n")
    subprocess.run(
        [*flags, "-x", "c++-header", "all.h", "-o", "all.h.gch"], cwd=tmp_path, check=True
    )

    def complaints(statement):
        source = f"""using namespace iron;
            namespace own {{ constexpr int split = 1, scan = 2, argmax = 3; }}
            namespace user {{ using namespace own; static_assert(split + scan == argmax); }}
            IRON_KERNEL_T(wrong, (f32), Tensor<T> out) {{
              auto i = program_id<0>(); auto x = load(out[i]); auto flag = i < 4;
              const auto halves = shared<f16>(256); const View view(halves, 16, 16);
              auto tile = load(view(0, 0), {{16, 16}});
              auto add = [](auto a, auto b) {{ return a + b; }};
              {statement}
            }}"""
        command = [*flags, "-include", "all.h", "-fsyntax-only", "-x", "c++", "-"]
        done = subprocess.run(
            command, cwd=tmp_path, input=source, capture_output=True, text=True, check=False
        )
        return [line for line in done.stderr.splitlines() if "error" in line]

    assert complaints("IRON_IF (flag & (x > 0)) store(out[i], x * 2);") == []
    assert complaints("[](auto draw) { draw(); }(rand); store(out[i], rand(1, i));") == []
    for statement, remedy in MISTAKES:
        assert remedy in "".join(complaints(statement)[:1]), statement
    for statement, remedy in TILE_MISTAKES:
        errors = complaints(statement)
        assert len(errors) == 1, (statement, errors)
        assert remedy in errors[0], statement
