// `objc_msgSend` for x86-64: it looks up the method, and jumps there with every argument as it was.
// A message to nil returns zeros.
asm(R"(
  .text
  .macro SEND name, receiver, selector, result_for_nil
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  test \receiver, \receiver
  jz 1f
  sub $184, %rsp
  .cfi_adjust_cfa_offset 184
  .set slot, 128
  .irp register, %rdi, %rsi, %rdx, %rcx, %r8, %r9, %rax
  mov \register, slot(%rsp)
  .set slot, slot + 8
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movaps %xmm\number, 16 * \number(%rsp)
  .endr
  mov \receiver, %rdi
  mov \selector, %rsi
  call objc_msg_lookup@PLT
  mov %rax, %r11
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movaps 16 * \number(%rsp), %xmm\number
  .endr
  .set slot, 128
  .irp register, %rdi, %rsi, %rdx, %rcx, %r8, %r9, %rax
  mov slot(%rsp), \register
  .set slot, slot + 8
  .endr
  add $184, %rsp
  .cfi_adjust_cfa_offset -184
  jmp *%r11
1:
  mov \result_for_nil, %rax
  xor %edx, %edx
  xorps %xmm0, %xmm0
  xorps %xmm1, %xmm1
  ret
  .cfi_endproc
  .size \name, . - \name
  .endm

  SEND objc_msgSend, %rdi, %rsi, %rdi
  SEND objc_msgSend_fpret, %rdi, %rsi, %rdi
  SEND objc_msgSend_stret, %rsi, %rdx, %rdi
)");
