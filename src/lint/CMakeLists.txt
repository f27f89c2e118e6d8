iron_llvm_program(iron-lint iron_support)
