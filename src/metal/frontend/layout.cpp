#include "metal/frontend/layout.h"

#include <clang/AST/RecordLayout.h>

#include "metal/frontend/ast.h"
#include "support/text.h"

namespace iron::metal {
namespace {

using Element = abi::MetalParameter::Element;

// A struct may end in a vast array of structs, which nobody sets field by field.
constexpr std::size_t most_fields = 4096;

std::optional<DType> scalar_dtype(clang::QualType type) {
  if (const clang::EnumDecl* enumeration = type->getAsEnumDecl())
    return scalar_dtype(enumeration->getIntegerType());
  const auto* builtin = type->getAs<clang::BuiltinType>();
  if (builtin == nullptr) return std::nullopt;
  switch (builtin->getKind()) {
    case clang::BuiltinType::Bool: return boolean;
    case clang::BuiltinType::Char_S:
    case clang::BuiltinType::SChar: return i8;
    case clang::BuiltinType::UChar: return u8;
    case clang::BuiltinType::Short: return i16;
    case clang::BuiltinType::UShort: return u16;
    case clang::BuiltinType::Int: return i32;
    case clang::BuiltinType::UInt: return u32;
    case clang::BuiltinType::Long: return i64;
    case clang::BuiltinType::ULong: return u64;
    case clang::BuiltinType::Float16: return f16;
    case clang::BuiltinType::BFloat16: return bf16;
    case clang::BuiltinType::Float: return f32;
    default: return std::nullopt;
  }
}

/// Return what one level of array, `array` or matrix is made of, or a null type
clang::QualType repeated_part(clang::QualType type) {
  if (const clang::ArrayType* array = type->getAsArrayTypeUnsafe()) return array->getElementType();
  const std::string_view name = library_class_name(type);
  if (name == "array") return template_arguments(type)[0].getAsType();
  const clang::RecordDecl* definition = name == "matrix" ? type->getAsRecordDecl() : nullptr;
  if (definition == nullptr || definition->field_empty()) return {};
  return repeated_part(definition->field_begin()->getType());
}

clang::QualType innermost_part(clang::QualType type) {
  const clang::QualType part = repeated_part(type);
  return part.isNull() ? type : innermost_part(part);
}

std::optional<Numbers> as_atomic(clang::QualType type) {
  if (library_class_name(type) != "atomic") return std::nullopt;
  return as_numbers(template_arguments(type)[0].getAsType());
}

class FieldLister {
 public:
  FieldLister(const clang::ParmVarDecl& parameter, std::vector<abi::MetalField>& fields)
      : parameter_(parameter), ast_(parameter.getASTContext()), fields_(fields) {}

  void add(clang::QualType type, const std::string& path, std::size_t offset) {
    const clang::QualType leaf = innermost_part(type);
    std::optional<Numbers> numbers = as_numbers(leaf);
    if (!numbers) numbers = as_atomic(leaf);
    if (numbers) {
      // Several three-component vectors count with their padding, to stay consecutive.
      const std::size_t count = clang::ASTContext::hasSameUnqualifiedType(type, leaf)
                                    ? numbers->components
                                    : bytes(type) / size_of(numbers->dtype);
      fields_.push_back({path, offset, numbers->dtype, count});
    } else if (const clang::QualType part = repeated_part(type); !part.isNull()) {
      add_repeated(type, part, path, offset);
    } else if (type->isRecordType() && !is_resource(type)) {
      add_members(*type->getAsCXXRecordDecl(), path, offset);
    } else {
      refuse(parameter_, formatted("Iron does not support argument buffers: '{}{}{}' has type '{}'",
                                   parameter_.getNameAsString(), path.empty() ? "" : ".", path,
                                   metal_spelling(ast_, type)));
    }
  }

 private:
  static bool is_resource(clang::QualType type) {
    const std::string_view name = library_class_name(type);
    return name.starts_with("texture") || name == "sampler";
  }

  std::size_t bytes(clang::QualType type) const {
    return static_cast<std::size_t>(ast_.getTypeSizeInChars(type).getQuantity());
  }

  void add_repeated(clang::QualType type, clang::QualType part, const std::string& path,
                    std::size_t offset) {
    const std::size_t step = bytes(part);
    for (std::size_t i = 0; step > 0 && i < std::min(bytes(type) / step, most_fields); ++i)
      if (i == 0 || fields_.size() < most_fields)
        add(part, formatted("{}[{}]", path, i), offset + i * step);
  }

  void add_members(const clang::CXXRecordDecl& record, const std::string& path,
                   std::size_t offset) {
    const clang::ASTRecordLayout& layout = ast_.getASTRecordLayout(&record);
    for (const clang::CXXBaseSpecifier& base : record.bases()) {
      const clang::CharUnits start =
          layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl());
      add(base.getType(), path, offset + static_cast<std::size_t>(start.getQuantity()));
    }
    for (const clang::FieldDecl* field : record.fields()) {
      if (field->isBitField()) continue;
      const std::string name = field->getName().str();
      add(field->getType(),
          formatted("{}{}{}", path, path.empty() || name.empty() ? "" : ".", name),
          offset + layout.getFieldOffset(field->getFieldIndex()) / 8);
    }
  }

  const clang::ParmVarDecl& parameter_;
  const clang::ASTContext& ast_;
  std::vector<abi::MetalField>& fields_;
};

}  // namespace

std::optional<Numbers> as_numbers(clang::QualType type) {
  if (const std::optional<DType> dtype = scalar_dtype(type)) return Numbers{*dtype, 1};
  if (library_class_name(type) != "vector") return std::nullopt;
  const auto& shape = llvm::cast<clang::ConstantArrayType>(
      *template_arguments(type)[0].getAsType()->getAsArrayTypeUnsafe());
  const std::optional<DType> dtype = scalar_dtype(shape.getElementType());
  if (!dtype) return std::nullopt;
  return Numbers{*dtype, static_cast<unsigned>(shape.getZExtSize())};
}

void describe_element(const clang::ParmVarDecl& declaration, clang::QualType type,
                      abi::MetalParameter& parameter) {
  const clang::QualType element = innermost_part(type);
  if (element->isIncompleteType()) return;
  parameter.element_bytes = static_cast<std::size_t>(
      declaration.getASTContext().getTypeSizeInChars(element).getQuantity());
  if (const std::optional<Numbers> numbers = as_numbers(element)) {
    parameter.element = element->isRecordType() ? Element::vector : Element::scalar;
    parameter.dtype = numbers->dtype;
    parameter.components = numbers->components;
  } else if (const std::optional<Numbers> atomic = as_atomic(element)) {
    parameter.element = Element::atomic;
    parameter.dtype = atomic->dtype;
  } else {
    parameter.element = Element::structure;
    // Threadgroup memory may hold pointers, since only the kernel fills it.
    if (parameter.kind == abi::MetalParameter::Kind::buffer)
      FieldLister(declaration, parameter.fields).add(element, "", 0);
  }
}

}  // namespace iron::metal
