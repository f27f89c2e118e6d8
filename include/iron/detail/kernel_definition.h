// What `IRON_KERNEL`, `metal_kernel` and `cuda_kernel` make.
#pragma once

#include <iron/detail/access.h>
#include <iron/dsl/memory.h>
#include <iron/dsl/value.h>

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace iron::detail {

enum class ParameterKind : std::uint8_t { tensor, scalar, constant };

struct ParameterType {
  ParameterKind kind;
  DType dtype;
};

// A kernel's body at one choice of T and U.
struct KernelInstance {
  DType t;
  DType u;
  std::span<const ParameterType> parameters;
  void (*trace)();
};

struct KernelDefinition {
  const char* name;
  const char* signature;  // The parameter list as written, which is where their names come from.
  SourceLine line;
  bool has_u;
  std::span<const KernelInstance> instances;
};

template <class Parameter>
inline constexpr ParameterType parameter_type = [] {
  static_assert(sizeof(Parameter) == 0, "iron: a parameter is a Tensor, a Scalar or a Constant");
  return ParameterType{};
}();
template <DType D>
inline constexpr ParameterType parameter_type<Tensor<D>>{ParameterKind::tensor, D};
template <DType D>
inline constexpr ParameterType parameter_type<Scalar<D>>{ParameterKind::scalar, D};
template <DType D>
inline constexpr ParameterType parameter_type<Constant<D>>{ParameterKind::constant, D};

template <auto Body, class Signature = decltype(Body)>
struct Instantiation;

template <auto Body, class... Parameters>
struct Instantiation<Body, void (*)(Parameters...)> {
  static constexpr std::array<ParameterType, sizeof...(Parameters)> parameters{
      parameter_type<std::remove_cvref_t<Parameters>>...};

  template <std::size_t... Place>
  static void call(std::index_sequence<Place...> /*places*/) {
    Body(std::remove_cvref_t<Parameters>(Place)...);
  }
  static void trace() { call(std::index_sequence_for<Parameters...>()); }
};

template <DType... Dtypes>
struct DTypes {
  static constexpr std::array<DType, sizeof...(Dtypes)> list{Dtypes...};
};

// Instantiates `Tag::body` for every T, or for every pair of T and U.
template <class Tag, class Ts, class Us>
struct Instances {
  static constexpr std::size_t per_t = Us::list.empty() ? 1 : Us::list.size();

  template <std::size_t Place>
  static constexpr KernelInstance instance() {
    constexpr DType t = Ts::list[Place / per_t];
    constexpr DType u = Us::list.empty() ? t : Us::list[Place % per_t];
    using Traced = Instantiation<Tag::template body<t, u>()>;
    return {t, u, Traced::parameters, &Traced::trace};
  }
  template <std::size_t... Place>
  static constexpr auto make(std::index_sequence<Place...> /*places*/) {
    return std::array<KernelInstance, sizeof...(Place)>{instance<Place>()...};
  }
  static constexpr auto all = make(std::make_index_sequence<Ts::list.size() * per_t>());
};

struct MetalSource {
  std::string file;
  std::string function = {};
  std::vector<std::string> include = {};
  std::vector<std::string> defines = {};  // NAME or NAME=VALUE. The last for a name holds.
  std::optional<bool> fast_math = {};
  std::string standard = {};
  std::vector<std::string> preincludes = {};
  std::vector<std::string> links = {};
};

struct CudaSource {
  std::string file;
  std::string function;
  std::vector<std::string> include = {};
  std::vector<std::string> defines = {};  // NAME=VALUE
  bool fast_math = false;
};

IRON_API bool register_kernel(const KernelDefinition& definition) noexcept;

}  // namespace iron::detail

// A library defines this, to keep its kernels and their names out of the projects that link it.
#ifdef IRON_UNLISTED_KERNELS
#define IRON_DETAIL_LIST_KERNEL(definition) false
#else
#define IRON_DETAIL_LIST_KERNEL(definition) ::iron::detail::register_kernel(definition)
#endif

// Everything has internal linkage, so a header can define a kernel, and two files that reuse a
// name cannot silently share one body.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and declarations.
#define IRON_DETAIL_KERNEL(name, ts, us, signature, ...)                                          \
  template <::iron::DType T, ::iron::DType U>                                                     \
  static void name##_iron_body(__VA_ARGS__);                                                      \
  namespace {                                                                                     \
  struct name {                                                                                   \
    template <::iron::DType T, ::iron::DType U>                                                   \
    static constexpr auto body() {                                                                \
      return &name##_iron_body<T, U>;                                                             \
    }                                                                                             \
    static const ::iron::detail::KernelDefinition definition;                                     \
    [[maybe_unused]] static ::iron::Kernel kernel_ir_for(::iron::DType t,                         \
                                                         std::optional<::iron::DType> u = {}) {   \
      return ::iron::detail::Access::make<::iron::Kernel>(definition, t, u);                      \
    }                                                                                             \
  };                                                                                              \
  constinit const ::iron::detail::KernelDefinition name::definition{                              \
      #name, signature, ::iron::SourceLine{__FILE__, __LINE__},                                   \
      !::iron::detail::DTypes<IRON_DETAIL_UNWRAP us>::list.empty(),                               \
      ::iron::detail::Instances<struct name, ::iron::detail::DTypes<IRON_DETAIL_UNWRAP ts>,       \
                                ::iron::detail::DTypes<IRON_DETAIL_UNWRAP us>>::all};             \
  [[maybe_unused]] const bool name##_iron_registered = IRON_DETAIL_LIST_KERNEL(name::definition); \
  }                                                                                               \
  template <::iron::DType T, ::iron::DType U>                                                     \
  static void name##_iron_body(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
