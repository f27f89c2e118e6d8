#include "metal/frontend/layout.h"

#include <clang/AST/RecordLayout.h>

#include "metal/frontend/ast.h"
#include "metal/frontend/compiler.h"
#include "support/text.h"

namespace iron::metal {
namespace {

using Element = abi::MetalParameter::Element;
using Kind = abi::MetalParameter::Kind;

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

// What a buffer points to is described as far as this many pointers deep, since it may be a list.
constexpr unsigned deepest_pointer = 3;

std::optional<abi::MetalParameter> describe_resource(Compiler& compiler,
                                                     const clang::ValueDecl& declaration,
                                                     clang::QualType type, const std::string& name,
                                                     unsigned depth);

class FieldLister {
 public:
  FieldLister(Compiler& compiler, const clang::ValueDecl& declaration,
              abi::MetalParameter& parameter, unsigned depth)
      : compiler_(compiler),
        declaration_(declaration),
        ast_(compiler.ast()),
        fields_(parameter.fields),
        members_(parameter.members),
        depth_(depth) {}

  void add(clang::QualType type, const std::string& path, std::size_t offset) {
    const clang::QualType leaf = innermost_part(type);
    std::optional<Numbers> numbers = as_numbers(leaf);
    if (!numbers) numbers = as_atomic(leaf);
    if (numbers) {
      // Several three-component vectors count with their padding, to stay consecutive.
      const std::size_t count = clang::ASTContext::hasSameUnqualifiedType(type, leaf)
                                    ? numbers->components
                                    : bytes(type) / size_of(numbers->dtype);
      fields_.push_back({path, offset, numbers->dtype, count, next_id_});
      next_id_ += static_cast<unsigned>(bytes(type) / bytes(leaf));
    } else if (const clang::QualType part = repeated_part(type); !part.isNull()) {
      add_repeated(type, part, path, offset);
    } else if (auto member = describe_resource(compiler_, declaration_, type, path, depth_ + 1);
               member && member->kind != Kind::threadgroup) {
      member->offset = offset;
      member->index = next_id_++;
      members_.push_back(std::move(*member));
    } else if (type->isRecordType()) {
      add_members(*type->getAsCXXRecordDecl(), path, offset);
    } else {
      refuse(declaration_, formatted("a buffer cannot hold '{}', whose type is '{}'", path,
                                     metal_spelling(ast_, type)));
    }
  }

 private:
  std::size_t bytes(clang::QualType type) const {
    return static_cast<std::size_t>(ast_.getTypeSizeInChars(type).getQuantity());
  }

  void add_repeated(clang::QualType type, clang::QualType part, const std::string& path,
                    std::size_t offset) {
    const std::size_t step = bytes(part);
    for (std::size_t i = 0; step > 0 && i < std::min(bytes(type) / step, most_fields); ++i)
      if (i == 0 || fields_.size() + members_.size() < most_fields)
        add(part, formatted("{}[{}]", path, i), offset + i * step);
  }

  void add_members(const clang::CXXRecordDecl& record, const std::string& path,
                   std::size_t offset) {
    const unsigned first_id = next_id_;
    const clang::ASTRecordLayout& layout = ast_.getASTRecordLayout(&record);
    for (const clang::CXXBaseSpecifier& base : record.bases()) {
      const clang::CharUnits start =
          layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl());
      add(base.getType(), path, offset + static_cast<std::size_t>(start.getQuantity()));
    }
    for (const clang::FieldDecl* field : record.fields()) {
      if (field->isBitField()) continue;
      if (const std::optional<Attribute> id = find_attribute(*field, "id"))
        next_id_ =
            first_id + integer_argument(*field, *id, std::numeric_limits<int>::max()).value_or(0);
      const std::string name = field->getName().str();
      add(field->getType(),
          formatted("{}{}{}", path, path.empty() || name.empty() ? "" : ".", name),
          offset + layout.getFieldOffset(field->getFieldIndex()) / 8);
    }
  }

  Compiler& compiler_;
  const clang::ValueDecl& declaration_;
  const clang::ASTContext& ast_;
  std::vector<abi::MetalField>& fields_;
  std::vector<abi::MetalParameter>& members_;
  unsigned depth_;
  unsigned next_id_ = 0;
};

void describe_element(Compiler& compiler, const clang::ValueDecl& declaration, clang::QualType type,
                      abi::MetalParameter& parameter, unsigned depth) {
  compiler.complete(type, declaration.getLocation());
  const clang::QualType element = innermost_part(type);
  if (element->isIncompleteType()) return;
  parameter.element_bytes =
      static_cast<std::size_t>(compiler.ast().getTypeSizeInChars(element).getQuantity());
  parameter.alignment =
      static_cast<std::size_t>(compiler.ast().getTypeAlignInChars(element).getQuantity());
  if (const std::optional<Numbers> numbers = as_numbers(element)) {
    parameter.element = element->isRecordType() ? Element::vector : Element::scalar;
    parameter.dtype = numbers->dtype;
    parameter.components = numbers->components;
  } else if (const std::optional<Numbers> atomic = as_atomic(element)) {
    parameter.element = Element::atomic;
    parameter.dtype = atomic->dtype;
  } else {
    parameter.element = Element::structure;
    // Threadgroup memory may hold anything, since only the kernel fills it.
    if (parameter.kind == Kind::buffer && depth < deepest_pointer)
      FieldLister(compiler, declaration, parameter, depth).add(element, "", 0);
  }
}

std::uint64_t number_in(const clang::TemplateArgument& argument) {
  return argument.getAsIntegral().getZExtValue();
}

std::optional<abi::MetalParameter> describe_resource(Compiler& compiler,
                                                     const clang::ValueDecl& declaration,
                                                     clang::QualType type, const std::string& name,
                                                     unsigned depth) {
  constexpr std::uint64_t first_access_that_writes = 2;
  abi::MetalParameter parameter{name, metal_spelling(compiler.ast(), type)};
  const std::string_view library_class = library_class_name(type);
  const llvm::ArrayRef<clang::TemplateArgument> arguments = template_arguments(type);
  clang::QualType target;
  if (library_class == "sampler") {
    parameter.kind = Kind::sampler;
    return parameter;
  }
  if (library_class.starts_with("texture")) {
    const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
    compiler.complete(type, declaration.getLocation());
    if (record->isInvalidDecl() || !record->hasDefinition()) return std::nullopt;
    target = arguments[0].getAsType();
    parameter.kind = Kind::texture;
    parameter.texture = static_cast<abi::TextureType>(
        number_in(template_arguments(record->bases_begin()->getType())[0]));
    parameter.is_const = number_in(arguments[1]) < first_access_that_writes;
    parameter.is_coherent = number_in(arguments[2]) != 0;
  } else if (library_class == "tensor" &&
             library_class_name(arguments[2].getAsType()) == "tensor_handle" &&
             arguments[3].pack_size() == 0) {
    target = arguments[0].getAsType();
    parameter.rank = template_arguments(arguments[1].getAsType())[1].pack_size();
    parameter.is_const = target.isConstant(compiler.ast());
  } else if (type->isPointerOrReferenceType() &&
             space_of(type->getPointeeType()) != Space::thread) {
    target = type->getPointeeType();
    parameter.kind = space_of(target) == Space::threadgroup ? Kind::threadgroup : Kind::buffer;
    parameter.is_reference = type->isReferenceType();
    parameter.is_const = target.isConstant(compiler.ast());
  } else {
    return std::nullopt;
  }
  describe_element(compiler, declaration, target, parameter, depth);
  return parameter;
}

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

std::optional<abi::MetalParameter> as_resource(Compiler& compiler,
                                               const clang::ValueDecl& declaration,
                                               clang::QualType type, const std::string& name) {
  return describe_resource(compiler, declaration, type, name, 0);
}

}  // namespace iron::metal
