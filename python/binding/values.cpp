#include "values.h"

#include <algorithm>
#include <bit>
#include <string_view>
#include <unordered_map>

namespace iron::python {
namespace {

// DLPack's codes.
enum Code : std::uint8_t {
  signed_code = 0,
  unsigned_code = 1,
  float_code = 2,
  bfloat_code = 4,
  bool_code = 6,
  e4m3_code = 10,
  e5m2_code = 12,
  e2m1_code = 17,
};

struct DTypeCode {
  Code code;
  DType dtype;
};

constexpr auto dtype_codes = std::to_array<DTypeCode>({{float_code, f32},
                                                       {bfloat_code, bf16},
                                                       {float_code, f16},
                                                       {signed_code, i32},
                                                       {signed_code, i64},
                                                       {signed_code, i16},
                                                       {signed_code, i8},
                                                       {unsigned_code, u32},
                                                       {unsigned_code, u64},
                                                       {unsigned_code, u16},
                                                       {unsigned_code, u8},
                                                       {bool_code, boolean},
                                                       {e4m3_code, f8e4m3},
                                                       {e5m2_code, f8e5m2}});

std::optional<DType> dtype_for(unsigned code, std::size_t bits) {
  for (const DTypeCode& row : dtype_codes) {
    if (row.code == code && bits_of(row.dtype) == bits) return row.dtype;
  }
  return std::nullopt;
}

Refusal unknown_dtype(nb::handle object) {
  const nb::str name(nb::getattr(object, "dtype", nb::str("elements")));
  return {std::string("holds ") + name.c_str() + ", for which Iron has no dtype"};
}

// Takes the error that a library has raised, unless that is the user's Ctrl-C or the like.
Refusal refusal_from(const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw nb::python_error(error);
  const std::string words = nb::str(error.value()).c_str();
  return {"cannot lend its memory: " + words.substr(0, words.find('\n'))};
}

// `step` is that of one element, in the unit of the strides.
template <class Size>
void take_shape(Array& array, int rank, const Size* shape, const Size* strides, Size step) {
  array.rank = static_cast<std::size_t>(rank);
  if (array.rank > Array::max_rank)
    throw Refusal{"has " + std::to_string(rank) + " axes, and the most is 16"};
  bool is_aligned = true;
  for (std::size_t axis = array.rank; axis-- > 0;) {
    const auto dense = static_cast<Size>(array.size * static_cast<std::size_t>(step));
    const Size stride = strides == nullptr ? dense : strides[axis];
    array.sizes[axis] = shape[axis];
    array.strides[axis] = shape[axis] == 1 ? 0 : stride / std::max<Size>(step, 1);
    array.is_contiguous &= shape[axis] == 1 || stride == dense;
    is_aligned &= shape[axis] == 1 || array.strides[axis] * step == stride;
    array.size *= static_cast<std::size_t>(shape[axis]);
  }
  array.is_contiguous |= array.size == 0;
  if (array.size == 0) return;
  if (!is_aligned || std::bit_cast<std::uintptr_t>(array.data) % size_of(array.dtype) != 0)
    throw Refusal{"is not aligned to the size of its elements", true};
}

void take_tensor(nb::handle object, const dlpack::Tensor& tensor, Array& array) {
  if (tensor.device_type == dlpack::cuda || tensor.device_type == dlpack::cuda_managed) {
    array.gpu = tensor.device_id;
  } else if (tensor.device_type != dlpack::cpu && tensor.device_type != dlpack::cuda_pinned) {
    throw Refusal{"is neither in the host's memory nor on an NVIDIA GPU"};
  }
  const bool is_fp4_pairs = tensor.code == e2m1_code && tensor.lanes == 2;
  const auto dtype = is_fp4_pairs ? u8 : dtype_for(tensor.code, tensor.bits);
  if (!dtype || (tensor.lanes != 1 && !is_fp4_pairs)) throw unknown_dtype(object);
  array.dtype = *dtype;
  if (tensor.data != nullptr) array.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  take_shape<std::int64_t>(array, tensor.rank, tensor.shape, tensor.strides, 1);
  if (array.data == nullptr && array.size > 0) throw Refusal{"has no memory of its own"};
}

// How the arrays of one type lend their memory.
struct Lender {
  const dlpack::ExchangeApi* exchange = nullptr;
  nb::handle is_negated = {};  // PyTorch leaves some negations to whatever reads the tensor.
  nb::handle storage = {};     // And it lets a tensor's storage shrink.
  nb::handle storage_offset = {};
  bool has_dlpack = false;
  bool is_number = false;  // NumPy's scalars have buffers too.
};

const Lender& lender_of(nb::handle type) {
  // The types stay alive, so that no other takes an address.
  static auto* const lenders = new std::unordered_map<PyObject*, Lender>;
  if (const auto found = lenders->find(type.ptr()); found != lenders->end()) return found->second;
  Lender lender{.has_dlpack = nb::hasattr(type, "__dlpack__")};
  lender.is_number = !lender.has_dlpack && nb::hasattr(type, "__float__");
  if (nb::hasattr(type, "is_neg")) lender.is_negated = nb::getattr(type, "is_neg").release();
  if (nb::hasattr(type, "untyped_storage")) {
    lender.storage = nb::getattr(type, "untyped_storage").release();
    lender.storage_offset = nb::getattr(type, "storage_offset").release();
  }
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  constexpr const char* name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), name) != 0) {
    const auto* api = static_cast<dlpack::ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), name));
    if (api->version.major == 1 && api->borrow != nullptr) lender.exchange = api;
  }
  return lenders->emplace(type.inc_ref().ptr(), lender).first->second;
}

void require_whole_storage(nb::handle object, const Lender& lender, const Array& array) {
  if (!lender.storage.is_valid() || array.size == 0) return;
  static const nb::handle bytes_of = PyUnicode_InternFromString("nbytes");
  auto last = nb::cast<std::int64_t>(lender.storage_offset(object));
  for (std::size_t axis = 0; axis < array.rank; ++axis)
    last += (array.sizes[axis] - 1) * array.strides[axis];
  const auto bytes = nb::cast<std::size_t>(lender.storage(object).attr(bytes_of)());
  if (static_cast<std::size_t>(last) >= bytes / size_of(array.dtype))
    throw Refusal{"reaches past its storage, which has been shrunk"};
}

void borrow(nb::handle object, const dlpack::ExchangeApi& api, Array& array) {
  dlpack::Tensor tensor{};
  if (api.borrow(object.ptr(), &tensor) != 0) throw nb::python_error();
  take_tensor(object, tensor, array);
  if (array.gpu != on_host && api.current_stream(dlpack::cuda, array.gpu, &array.stream) != 0)
    throw nb::python_error();
}

// A capsule that is never renamed releases its tensor when it goes.
void take_capsule(nb::handle object, Array& array) {
  const nb::tuple loan(nb::module_::import_("iron._arrays").attr("lend")(object));
  array.loan = loan[0];
  array.is_read_only = nb::cast<bool>(loan[1]);
  array.is_stream_ordered = !loan[2].is_none();
  if (array.is_stream_ordered)
    array.stream = std::bit_cast<void*>(nb::cast<std::uintptr_t>(loan[2]));
  PyObject* const capsule = array.loan.ptr();
  if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
    return take_tensor(
        object, *static_cast<dlpack::Tensor*>(PyCapsule_GetPointer(capsule, "dltensor")), array);
  }
  const auto* managed =
      static_cast<dlpack::Versioned*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (managed == nullptr) throw nb::python_error();
  if (managed->version.major != 1) throw Refusal{"uses a version of DLPack that is not 1"};
  array.is_read_only |= (managed->flags & dlpack::read_only_flag) != 0;
  take_tensor(object, managed->tensor, array);
}

// The formats are those of the module `struct`. Records are passed as their bytes.
std::optional<DType> dtype_for(std::string_view format, std::size_t bytes) {
  if (format.find_first_of(">!") != std::string_view::npos) return std::nullopt;
  if (format.find_first_of("@=<") == 0) format.remove_prefix(1);
  if (format.starts_with("T{")) return u8;
  if (format.size() != 1) return std::nullopt;
  const auto is_in = [&](std::string_view letters) {
    return letters.find(format[0]) != std::string_view::npos;
  };
  if (is_in("ef")) return dtype_for(float_code, 8 * bytes);
  if (is_in("bhilqn")) return dtype_for(signed_code, 8 * bytes);
  if (is_in("BHILQNc")) return dtype_for(unsigned_code, 8 * bytes);
  return is_in("?") ? std::optional(boolean) : std::nullopt;
}

// While a view lives, its owner refuses to be resized.
bool take_buffer(nb::handle object, Array& array) {
  array.loan = nb::steal(PyMemoryView_FromObject(object.ptr()));
  if (!array.loan.is_valid()) {
    PyErr_Clear();
    return false;
  }
  const Py_buffer& view = *PyMemoryView_GET_BUFFER(array.loan.ptr());
  const auto item_bytes = static_cast<std::size_t>(view.itemsize);
  const auto dtype = dtype_for(view.format, item_bytes);
  if (!dtype || view.suboffsets != nullptr) throw unknown_dtype(object);
  // The bytes of a record that holds objects are pointers, which a write would ruin.
  if (*dtype == u8 && item_bytes > 1 &&
      nb::cast<bool>(
          nb::getattr(nb::getattr(object, "dtype", nb::none()), "hasobject", nb::bool_(false))))
    throw unknown_dtype(object);
  array.data = view.buf;
  array.dtype = *dtype;
  array.is_read_only = view.readonly != 0;
  take_shape<Py_ssize_t>(array, view.ndim, view.shape, view.strides, view.itemsize);
  array.size *= item_bytes / size_of(*dtype);
  return true;
}

ConstValue read_integer(nb::handle integer) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) return value;
  const unsigned long long large = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  throw Refusal{"is an integer that does not fit in 64 bits"};
}

}  // namespace

bool read_array(nb::handle object, Array& array) {
  if (!read_strided_array(object, array)) return false;
  if (!array.is_contiguous) throw Refusal{"is not contiguous: pass a row-major copy of it"};
  return true;
}

bool read_new_array(nb::handle object, Array& array) {
  const Lender& lender = lender_of(object.type());
  if (lender.exchange == nullptr) return read_array(object, array);
  borrow(object, *lender.exchange, array);
  return array.is_contiguous;
}

bool read_strided_array(nb::handle object, Array& array) {
  const Lender& lender = lender_of(object.type());
  try {
    if (lender.is_negated.is_valid() && lender.is_negated(object).is(Py_True))
      throw Refusal{"is a view with a pending negation: pass its resolve_neg()", true};
    if (lender.exchange != nullptr) {
      borrow(object, *lender.exchange, array);
      require_whole_storage(object, lender, array);
      return true;
    }
    if (lender.is_number) return false;
    if (PyObject_CheckBuffer(object.ptr()) != 0 && take_buffer(object, array)) return true;
    if (!lender.has_dlpack) return false;
    take_capsule(object, array);
    require_whole_storage(object, lender, array);
    return true;
  } catch (const nb::python_error& error) {
    throw refusal_from(error);
  }
}

std::optional<ConstValue> read_number(nb::handle object) {
  if (PyLong_Check(object.ptr())) return read_integer(object);
  if (PyFloat_Check(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (!lender_of(object.type()).is_number) return std::nullopt;
  // NumPy's scalars become Python's own, and its complex ones and records then are no numbers.
  const nb::object plain = nb::hasattr(object, "item") ? object.attr("item")() : nb::none();
  if (PyLong_Check(plain.ptr())) return read_integer(plain);
  if (PyFloat_Check(plain.ptr())) return PyFloat_AS_DOUBLE(plain.ptr());
  return std::nullopt;
}

nb::object to_python(ConstValue number) {
  if (number.is_floating()) return nb::float_(number.to_double());
  if (number.fits(u64)) return nb::int_(number.bits(u64));
  return nb::int_(static_cast<std::int64_t>(number.bits(i64)));
}

std::string kind_of(nb::handle object) {
  return object.is_none() ? "None" : std::string("of the type ") + Py_TYPE(object.ptr())->tp_name;
}

}  // namespace iron::python
