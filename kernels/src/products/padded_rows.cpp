#include "products/padded_rows.h"

#include "plan/runs.h"

namespace iron::kernels {

// Each thread writes 16 bytes. What follows a row's end is never read, so it may be anything.
IRON_KERNEL(copy_to_padded_rows, Tensor<T> x, Tensor<T> out, Scalar<u32> rows, Scalar<u32> columns,
            Scalar<u32> runs_in_row) {
  constexpr std::size_t run = widest_run(T);
  const auto row = program_id() / runs_in_row;
  const auto column = program_id() % runs_in_row * run;
  IRON_IF(row < rows) {
    Pack<T, run> pack;
    for (unsigned i = 0; i < run; ++i)
      pack[i] = load(x[(row * columns) + min(column + i, columns - 1)]);
    store<run>(out[program_id() * run], pack);
  }
}

StoredRows pad_rows(Plan& plan, const char* name, const char* copy_name, std::size_t columns) {
  const DType dtype = plan.operand(name).dtype;
  const std::size_t runs = ceil_div(columns, widest_run(dtype));
  const std::size_t stride = runs * widest_run(dtype);
  if (stride == columns) return {name, columns};
  const std::size_t rows = plan.operand(name).shape.volume() / columns;
  if (rows * stride > max_grid_size) return {name, columns};
  plan.scratch(copy_name, rows * stride, dtype);
  plan.launch(copy_to_padded_rows::kernel_ir_for(dtype), Grid::linear(rows * runs, 256),
              {name, copy_name, rows, columns, runs});
  return {copy_name, stride};
}

}  // namespace iron::kernels
