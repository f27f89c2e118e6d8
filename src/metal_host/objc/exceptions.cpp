// Objective-C exceptions in Objective-C++. clang describes a `@catch` as it would a C++ `catch`,
// with types of GNUstep's runtime, so there an exception is shown to C++ as a thrown `id`.
#include <cxxabi.h>
#include <objc/runtime.h>
#include <unwind.h>

#include <cstring>
#include <typeinfo>

namespace gnustep::libobjc {

/// The type of `@catch (id)`, or of a `@catch` of the class that has its name
struct __objc_class_type_info : std::type_info {
  explicit __objc_class_type_info(const char* name) : type_info(name) {}
  bool __is_pointer_p() const override { return true; }
  bool __do_catch(const type_info* thrown, void** object, unsigned outer) const override;
};

}  // namespace gnustep::libobjc

extern "C" {
gnustep::libobjc::__objc_class_type_info __objc_id_type_info("@id");

_Unwind_Reason_Code __gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                         _Unwind_Exception*, _Unwind_Context*);
}

bool gnustep::libobjc::__objc_class_type_info::__do_catch(const type_info* thrown, void** object,
                                                          unsigned /*outer*/) const {
  if (thrown != &__objc_id_type_info) return false;
  Class type = object_getClass(static_cast<id>(*object));
  while (type != Nil && std::strcmp(class_getName(type), name()) != 0)
    type = class_getSuperclass(type);
  return type != Nil || this == &__objc_id_type_info;
}

namespace iron::metal_host {
namespace {

constexpr _Unwind_Exception_Class objc_exception = 0x474E55434F424A43;  // "GNUCOBJC"

// GCC's runtime keeps the object after the unwinder's header, and so does that of C++.
_Unwind_Exception* as_cpp_exception(_Unwind_Exception* original) {
  thread_local _Unwind_Exception* wrapper = [] {
    void* object = abi::__cxa_allocate_exception(sizeof(id));
    auto* counted = abi::__cxa_init_primary_exception(object, &__objc_id_type_info, nullptr);
    *reinterpret_cast<int*>(counted) = 1 << 30;  // So that the end of a handler never frees it.
    return static_cast<_Unwind_Exception*>(object) - 1;
  }();
  std::memcpy(wrapper + 1, original + 1, sizeof(id));
  return wrapper;
}

}  // namespace

extern "C" _Unwind_Reason_Code __gnustep_objcxx_personality_v0(int version, _Unwind_Action actions,
                                                               _Unwind_Exception_Class kind,
                                                               _Unwind_Exception* exception,
                                                               _Unwind_Context* context) {
  // A frame that only cleans up goes on to resume the exception that it is given.
  if (kind == objc_exception && (actions & (_UA_SEARCH_PHASE | _UA_HANDLER_FRAME)) != 0) {
    exception = as_cpp_exception(exception);
    kind = exception->exception_class;
    struct Globals {  // The Itanium ABI's. Its handler will count the exception as caught.
      void* caught;
      unsigned uncaught;
    };
    if ((actions & _UA_HANDLER_FRAME) != 0)
      ++reinterpret_cast<Globals*>(abi::__cxa_get_globals())->uncaught;
  }
  return __gxx_personality_v0(version, actions, kind, exception, context);
}

}  // namespace iron::metal_host
