// That `sim` finds each kind of mistake which the CUDA lowering could make, in real kernels.
#include <iron/iron.h>

#include "runtime/compile.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

using ir::Op;
using ir::Opcode;

IRON_KERNEL_T(planted_gemm, (f16), Tensor<T> a, Tensor<T> b, Tensor<T> c, Scalar<u32> m,
              Scalar<u32> n, Scalar<u32> k) {
  const auto row = group_id<0>() * 128;
  const auto column = group_id<1>() * 128;
  Tile<f32> sum({128, 128});
  for (const auto i : range(0, k, 64))
    sum += dot(load(View(a, m, k)(row, i), {128, 64}), load(View(b, k, n)(i, column), {64, 128}));
  store(View(c, m, n)(row, column), cast<T>(sum));
}

// The heads have 64 elements, and `keys` holds the values too.
IRON_KERNEL_T(planted_attention, (f16), Tensor<T> queries, Tensor<T> keys, Tensor<T> out,
              Scalar<u32> m, Scalar<u32> n, Scalar<u32> size) {
  const auto row = group_id<0>() * 128;
  const auto own = load(View(queries, m, size)(row, 0), {128, 64});
  Tile<f32> peak({128, 1}, -1e30f);
  Tile<f32> total({128, 1});
  Tile<f32> sum({128, 64});
  for (const auto key : range(0, n / 2, 64)) {
    const auto scores = dot(own, transpose(load(View(keys, n, size)(key, 0), {64, 64})));
    const auto new_peak = iron::max(peak, row_max(scores));
    const auto weights = exp2(scores - new_peak);
    const auto decay = exp2(peak - new_peak);
    total = (total * decay) + row_sum(weights);
    sum = (sum * decay) +
          dot(cast<T>(weights), load(View(keys, n, size)((n / 2) + key, 0), {64, 64}));
    peak = new_peak;
  }
  store(View(out, m, size)(row, 0), cast<T>(sum / total));
}

/// Changes the ops of a block, given the place of one that it is for
using Edit = std::function<void(ir::Function&, std::vector<Op>& ops, std::size_t place)>;

void edit_each(ir::Function& function, ir::Block& block, Opcode code, const Edit& edit,
               unsigned& count) {
  for (std::size_t place = block.ops.size(); place-- > 0;) {
    for (ir::Block& inner : block.ops[place].blocks) edit_each(function, inner, code, edit, count);
    if (block.ops[place].code != code) continue;
    edit(function, block.ops, place);
    ++count;
  }
}

ir::ValueId new_word(ir::Function& function, std::optional<std::uint64_t> constant = {}) {
  function.values.push_back({{u32}, constant.has_value(), constant.value_or(0)});
  return static_cast<ir::ValueId>(function.values.size() - 1);
}

void drop(ir::Function& /*function*/, std::vector<Op>& ops, std::size_t place) {
  ops[place] = {.code = Opcode::settle};
}

void wait_for_one_less(ir::Function& /*function*/, std::vector<Op>& ops, std::size_t place) {
  ++ops[place].attributes.pending;
}

// It stays, since it has results.
void never_wait(ir::Function& /*function*/, std::vector<Op>& ops, std::size_t place) {
  ops[place].attributes.pending = 255;
}

// A round then gives back the last one's slots before it has waited for that one's product.
void wait_after_releasing(ir::Function& /*function*/, std::vector<Op>& ops, std::size_t place) {
  const auto wait = ops.begin() + static_cast<std::ptrdiff_t>(place);
  if (wait->results.empty()) std::rotate(wait, wait + 1, ops.end());
}

Edit change_last_operand(Opcode by, std::uint64_t amount) {
  return [=](ir::Function& function, std::vector<Op>& ops, std::size_t place) {
    const ir::ValueId changed = new_word(function);
    const ir::ValueId old = std::exchange(ops[place].operands.back(), changed);
    ops.insert(ops.begin() + static_cast<std::ptrdiff_t>(place),
               {.code = by, .operands = {old, new_word(function, amount)}, .results = {changed}});
  };
}

class Subject {
 public:
  Subject(std::string_view device, const Kernel& kernel, const Grid& grid,
          std::array<std::size_t, 3> sizes)
      : backend_(device::open_backend(device)),
        grid_(grid),
        sizes_(sizes),
        generated_(backend_->generate(device::specialize(device::trace_kernel(kernel, {}), grid))) {
  }

  std::string findings() const { return findings_of(generated_); }

  /// Return the findings once every op of this kind has been edited
  std::string with(Opcode code, const Edit& edit) const {
    auto function = std::make_shared<ir::Function>(*generated_.lowered);
    unsigned count = 0;
    edit_each(*function, function->body, code, edit, count);
    if (count == 0) return "the kernel has no such op";
    device::Generated edited = generated_;
    edited.lowered = function;
    return findings_of(edited);
  }

  /// Return the findings for each op of this kind, when it alone is edited
  std::vector<std::string> with_each(Opcode code, const Edit& edit) const {
    std::vector<std::string> all;
    for (std::size_t count = 1; all.size() < count;) {
      count = 0;
      all.push_back(
          with(code, [&](ir::Function& function, std::vector<Op>& ops, std::size_t place) {
            if (count++ == all.size()) edit(function, ops, place);
          }));
    }
    return all;
  }

 private:
  std::string findings_of(const device::Generated& generated) const {
    const Device device = device::handle_of(backend_);
    const auto [m, n, k] = sizes_;
    const Buffer left = device.buffer(m * k, f16);
    const Buffer right = device.buffer(k * n, f16);
    const Buffer out = device.buffer(m * std::max(n, k), f16);
    const std::array<Argument, 6> arguments{left, right, out, m, n, k};
    backend_->load(generated)->launch(grid_, arguments, {});
    std::string text;
    for (const Finding& finding : device.take_findings()) {
      EXPECT_TRUE(finding.remark.file.ends_with("planted_faults_test.cpp")) << finding.remark.file;
      text += to_string(finding) + '\n';
    }
    return text;
  }

  std::shared_ptr<device::Backend> backend_;
  Grid grid_;
  std::array<std::size_t, 3> sizes_;
  device::Generated generated_;
};

// Each group goes round its rings more than once, and computes more than one tile.
Subject gemm_on(std::string_view device, std::size_t k = 320) {
  return {device, planted_gemm::kernel_ir_for(f16), Grid::groups({2, 2}, 256), {256, 256, k}};
}

Subject attention_on(std::string_view device) {
  return {device, planted_attention::kernel_ir_for(f16), Grid::groups(8, 256), {1024, 512, 64}};
}

void expect_ring_faults_found(const Subject& subject) {
  EXPECT_EQ(subject.findings(), "");
  for (const std::string& findings : subject.with_each(Opcode::mbarrier_wait, drop))
    EXPECT_TRUE(contains(findings, {"[data-race"}));
  for (const std::string& findings :
       subject.with_each(Opcode::mbarrier_wait, change_last_operand(Opcode::bit_xor, 1)))
    EXPECT_TRUE(contains(findings, {"mbarrier"}));
  EXPECT_TRUE(contains(subject.with(Opcode::wgmma_wait, wait_for_one_less),
                       {"the sums of a wgmma that it has not waited for"}));
  EXPECT_TRUE(contains(subject.with(Opcode::wgmma_wait, never_wait), {"races with the wgmma"}));
}

TEST(PlantedFaults, InTheRingsOfAGemm) {
  const Subject gemm = gemm_on("sim:sm_90:2");
  expect_ring_faults_found(gemm);
  EXPECT_TRUE(contains(gemm.with(Opcode::wgmma_wait, wait_after_releasing),
                       {"the TMA load of", "nothing in between waits for that product"}));
}

TEST(PlantedFaults, InTheRingsOfAttention) {
  expect_ring_faults_found(attention_on("sim:sm_90:2"));
}

TEST(PlantedFaults, RoundTma) {
  const Subject gemm = gemm_on("sim:sm_90:2");
  EXPECT_TRUE(contains(gemm.with(Opcode::mbarrier_expect, change_last_operand(Opcode::add, 16)),
                       {"16 fewer bytes than it expects [deadlock"}));
  EXPECT_TRUE(contains(gemm.with(Opcode::mbarrier_expect, change_last_operand(Opcode::div, 2)),
                       {"mbarrier"}));
  EXPECT_TRUE(contains(gemm.with(Opcode::proxy_fence, drop),
                       {"the TMA store of", "with no proxy fence in between"}));
  EXPECT_TRUE(
      contains(gemm.with(Opcode::tma_wait_reads, drop),
               {"nothing in between waits for that store", "which may have ended by then"}));
  EXPECT_TRUE(contains(gemm.with(Opcode::simd_barrier, drop), {"with no barrier in between"}));
  EXPECT_TRUE(contains(gemm.with(Opcode::cluster_barrier, drop), {"before it is initialized"}));
  const auto drop_at_end = [](ir::Function& function, std::vector<Op>& ops, std::size_t place) {
    if (&ops != &function.body.ops) drop(function, ops, place);
  };
  EXPECT_TRUE(contains(gemm.with(Opcode::cluster_barrier, drop_at_end),
                       {"the arrival of", "which may have ended by then"}));
}

// Rows of this length are not aligned for TMA.
TEST(PlantedFaults, InAProducerThatCopiesForItself) {
  const Subject gemm = gemm_on("sim:sm_90:2", 324);
  EXPECT_EQ(gemm.findings(), "");
  EXPECT_TRUE(contains(gemm.with(Opcode::async_arrive, drop), {"waits for that copy"}));
  EXPECT_TRUE(contains(gemm.with(Opcode::proxy_fence, drop),
                       {"the wgmma of", "the cp.async of", "with no proxy fence in between"}));
  EXPECT_TRUE(contains(gemm.with(Opcode::producer_barrier, drop), {"[data-race"}));
}

TEST(PlantedFaults, InASoftwarePipeline) {
  for (const Subject& subject : {gemm_on("sim:sm_80"), attention_on("sim:sm_80")}) {
    EXPECT_EQ(subject.findings(), "");
    for (const Edit& edit : {Edit(drop), Edit(wait_for_one_less)})
      EXPECT_TRUE(contains(subject.with(Opcode::async_wait, edit), {"waits for that copy"}));
    EXPECT_TRUE(contains(subject.with(Opcode::async_commit, drop), {"waits for that copy"}));
    EXPECT_TRUE(contains(subject.with(Opcode::barrier, drop), {"the ldmatrix of", "[data-race"}));
  }
}

TEST(PlantedFaults, InTheSumOfASplitProduct) {
  const Subject gemm{
      "sim:sm_90", planted_gemm::kernel_ir_for(f16), Grid::groups(1, 256), {128, 128, 8192}};
  EXPECT_EQ(gemm.findings(), "");
  const auto relax = [](ir::Function& /*function*/, std::vector<Op>& ops, std::size_t place) {
    ops[place].attributes.has_fences = false;
  };
  EXPECT_TRUE(contains(gemm.with(Opcode::atomic_add, relax),
                       {"workspace[", "no fence and atomic order the two groups"}));
}

}  // namespace
}  // namespace iron::testing
