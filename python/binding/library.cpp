#include "library.h"

#include <algorithm>

namespace iron::python {
namespace {

template <auto Function>
void with_two(const Call& c) {
  Function(c.queue, c[0], c[1]);
}

template <auto Function>
void with_three(const Call& c) {
  Function(c.queue, c[0], c[1], c[2]);
}

using C = const Call&;

k::QuantFormat format_of(C c) { return {c.count(0), c.count(1)}; }
k::Activation activation_of(C c) { return static_cast<k::Activation>(c.count(0)); }
k::RopePairs pairs_of(C c) { return c.flag(0) ? k::RopePairs::interleaved : k::RopePairs::halves; }

k::SortOrder order_of(C c, std::size_t place) {
  return c.flag(place) ? k::SortOrder::descending : k::SortOrder::ascending;
}

k::ScoreOptions scores_of(C c, std::size_t window, std::size_t sinks) {
  return {c.count(window), c.real(window + 1), c.tensors.at(sinks)};
}

k::AttentionOptions attention_of(C c, std::size_t sinks) {
  return {c.flag(0), c.maybe(1), scores_of(c, 2, sinks)};
}

std::optional<k::SequenceStarts> starts_of(C c, std::size_t place) {
  if (!c.tensors.at(place) && !c.tensors.at(place + 1)) return std::nullopt;
  return k::SequenceStarts{c.words(place), c.words(place + 1)};
}

void attend_with_totals(C c) {
  k::AttentionOptions options = attention_of(c, 3);
  options.log_totals = c[7];
  if (const auto starts = starts_of(c, 4))
    return k::varlen_attention(c.queue, c[0], c[1], c[2], *starts, c[6], options);
  k::attention(c.queue, c[0], c[1], c[2], c[6], options);
}

constexpr auto entries = std::to_array<Entry>({
    {"abs", with_two<k::abs>},
    {"negative", with_two<k::negative>},
    {"exp", with_two<k::exp>},
    {"log", with_two<k::log>},
    {"sqrt", with_two<k::sqrt>},
    {"rsqrt", with_two<k::rsqrt>},
    {"sin", with_two<k::sin>},
    {"cos", with_two<k::cos>},
    {"tanh", with_two<k::tanh>},
    {"erf", with_two<k::erf>},
    {"sigmoid", with_two<k::sigmoid>},
    {"relu", with_two<k::relu>},
    {"silu", with_two<k::silu>},
    {"gelu", with_two<k::gelu>},
    {"gelu_tanh", with_two<k::gelu_tanh>},
    {"softmax", with_two<k::softmax>},
    {"cumsum", with_two<k::cumsum>},
    {"sum", with_two<k::sum>},
    {"max", with_two<k::max>},
    {"transpose", with_two<k::transpose>},
    {"add", with_three<k::add>},
    {"subtract", with_three<k::subtract>},
    {"multiply", with_three<k::multiply>},
    {"divide", with_three<k::divide>},
    {"power", with_three<k::power>},
    {"maximum", with_three<k::maximum>},
    {"minimum", with_three<k::minimum>},
    {"swiglu", with_three<k::swiglu>},
    {"geglu", with_three<k::geglu>},
    {"gemv", with_three<k::gemv>},
    {"gather", with_three<k::gather>},
    {"scatter_add", with_three<k::scatter_add>},
    {"argmax", [](C c) { k::argmax(c.queue, c[0], c.words(1)); }},
    {"matmul",
     [](C c) { k::matmul(c.queue, c[0], c[1], c[2], {c.flag(0), c.flag(1), c.flag(2)}); }},
    {"rms_norm", [](C c) { k::rms_norm(c.queue, c[0], c[1], c[2], c.real(0)); }},
    {"layer_norm", [](C c) { k::layer_norm(c.queue, c[0], c[1], c[2], c[3], c.real(0)); }},
    {"add_rms_norm",
     [](C c) { k::add_rms_norm(c.queue, c[0], c[1], c[2], c[3], c[4], c.real(0)); }},
    {"add_layer_norm",
     [](C c) { k::add_layer_norm(c.queue, c[0], c[1], c[2], c[3], c[4], c[5], c.real(0)); }},
    {"attention", [](C c) { k::attention(c.queue, c[0], c[1], c[2], c[4], attention_of(c, 3)); }},
    {"varlen_attention",
     [](C c) { k::varlen_attention(c.queue, c[0], c[1], c[2], {c.words(3), c.words(4)}, c[6], attention_of(c, 5)); }},
    {"attention_with_totals", attend_with_totals},
    {"attention_backward",
     [](C c) {
       const k::AttentionOptions options{c.flag(0), c.maybe(1), {c.count(2), c.real(3)}, c[5]};
       k::attention_backward(c.queue, c[0], c[1], c[2], starts_of(c, 6), c[3], c[4], {c[8], c[9], c[10]}, options, c.flag(4));
     }},
    {"decode_attention",
     [](C c) { k::decode_attention(c.queue, c[0], c[1], c[2], c.tensors[3], c[5], c.maybe(0), scores_of(c, 1, 4)); }},
    {"paged_attention",
     [](C c) {
       k::paged_attention(c.queue, c[0], c[1], c[2], c.words(3), c[4], c.maybe_words(5), c[7], c.maybe(0), scores_of(c, 1, 6));
     }},
    {"append_cache", [](C c) { k::append_cache(c.queue, c[0], c[1], c[2], c[3], c[4]); }},
    {"rope", [](C c) { k::rope(c.queue, c[0], c[1], c[2], c[3], pairs_of(c)); }},
    {"rope_backward", [](C c) { k::rope_backward(c.queue, c[0], c[1], c[2], c[3], pairs_of(c)); }},
    {"linear",
     [](C c) {
       k::linear(c.queue, c[0], c[1], c[5], {c.tensors[3], c.real(2), c.tensors[2], activation_of(c), c.flag(1), c.tensors[4]});
     }},
    {"scaled_matmul", [](C c) { k::scaled_matmul(c.queue, c[0], c.tensors[2], c[1], c.tensors[3], c[4]); }},
    {"quantized_matmul", [](C c) { k::quantized_matmul(c.queue, c.words(0), c[1], c[2], c[3], format_of(c)); }},
    {"route_tokens",
     [](C c) { k::route_tokens(c.queue, c[0], c[1], c.words(2), c.words(3), c.words(4), c.count(0), c.flag(1)); }},
    {"grouped_matmul", [](C c) { k::grouped_matmul(c.queue, c[0], c[1], c.words(2), c.maybe_words(3), c[4]); }},
    {"combine_experts", [](C c) { k::combine_experts(c.queue, c[0], c.words(1), c[2], c[3]); }},
    {"sample", [](C c) { k::sample(c.queue, c[0], c[1], c.words(2), {c.real(0), c.count(1), c.real(2), c.real(3)}); }},
    {"selective_scan",
     [](C c) {
       k::selective_scan(c.queue, c[0], c[1], c[2], c[3], c[4], c[8], c[9], {c.tensors[5], c.tensors[6], c.tensors[7], c.flag(0)});
     }},
    {"activation_backward", [](C c) { k::activation_backward(c.queue, c[0], c[1], c[2], activation_of(c)); }},
    {"gated_backward", [](C c) { k::gated_backward(c.queue, c[0], c[1], c[2], c[3], c[4], activation_of(c)); }},
    {"softmax_backward", with_three<k::softmax_backward>},
    {"rms_norm_backward", [](C c) { k::rms_norm_backward(c.queue, c[0], c[1], c[2], c.tensors[3], c[4], c[5], c.real(0)); }},
    {"layer_norm_backward",
     [](C c) { k::layer_norm_backward(c.queue, c[0], c[1], c[2], c.tensors[3], c[4], c[5], c[6], c.real(0)); }},
    {"cross_entropy", with_three<k::cross_entropy>},
    {"cross_entropy_with_gradient",
     [](C c) { k::cross_entropy_with_gradient(c.queue, c[0], c[1], c.tensors[2], c[3], c[4]); }},
    {"conv2d", [](C c) { k::conv2d(c.queue, c[0], c[1], c[2], {{c.count(0), c.count(1)}, {c.count(2), c.count(3)}, {c.count(4), c.count(5)}, c.count(6)}); }},
    {"sort", [](C c) { k::sort(c.queue, c[0], c[1], c.words(2), order_of(c, 0)); }},
    {"top_k", [](C c) { k::top_k(c.queue, c[0], c[1], c.words(2), c.count(0), order_of(c, 1)); }},
    {"quantize", [](C c) { k::quantize(c.queue, c[0], c.words(1), c[2], format_of(c)); }},
    {"dequantize", [](C c) { k::dequantize(c.queue, c.words(0), c[1], c[2], format_of(c)); }},
    {"quantized_gemv",
     [](C c) { k::quantized_gemv(c.queue, c.words(0), c[1], c[2], c[3], format_of(c)); }},
});

}  // namespace

const Entry& library_entry(std::string_view name) {
  const auto* const found = std::ranges::find(entries, name, &Entry::name);
  if (found == entries.end()) throw usage("the library has no " + std::string(name));
  return *found;
}

}  // namespace iron::python
