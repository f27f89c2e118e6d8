#pragma once

#include <metal_cooperative_tensor>
#include <metal_stdlib>

namespace mpp::tensor_ops {
using __iron::tensor_ops::is_iterator_compatible;
using __iron::tensor_ops::matmul2d, __iron::tensor_ops::matmul2d_descriptor;
using __iron::tensor_ops::reduce_columns, __iron::tensor_ops::reduce_rows;
using __iron::tensor_ops::reduction_operation, __iron::tensor_ops::reduction_operation_identity;
}  // namespace mpp::tensor_ops
