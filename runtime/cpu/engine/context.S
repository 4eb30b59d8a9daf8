// Switching between fibers, and the hooks that compiled code enters with every register live.

#define CONTEXT_RIP 0
#define CONTEXT_RSP 8
#define CONTEXT_RBP 16
#define CONTEXT_RBX 24
#define CONTEXT_R12 32
#define CONTEXT_R13 40
#define CONTEXT_R14 48
#define CONTEXT_R15 56

#define LOCKSTEP_VARIABLES 0
#define LOCKSTEP_DYNAMIC 16
#define LOCKSTEP_FREE_GROUP 32
// Where an access's group is, after the call (module_abi.h).
#define GROUP_OFFSET 3

#define RED_ZONE 128

// x87, SSE, AVX and AVX-512. The image starts as FXSAVE's does.
#define VECTOR_STATE_MASK 0xe7
#define VECTOR_STATE_SIZE 2752
#define XSAVE_HEADER 512
#define FIRST_XMM 160

.macro begin name
  .globl \name
  .type \name, @function
  .p2align 4
\name:
  .cfi_startproc
.endm

.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm

.macro save register
  pushq \register
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset \register, 0
.endm

.macro restore register
  popq \register
  .cfi_adjust_cfa_offset -8
  .cfi_restore \register
.endm

// Clang's assembler loses count of the frame's size here, so it is given again.
.macro restore_state size
  .cfi_restore_state
  .cfi_def_cfa_offset \size
.endm

// Builds a `Registers` (see context.h), points rbx at it, and aligns the stack. LAHF and SETO stand
// in for PUSHF, whose POPF is slow.
.macro save_registers
  .irp register, %r15, %r14, %r13, %r12, %r11, %r10, %r9, %r8, %rbp, %rdi, %rsi, %rbx, %rcx, %rdx, %rax
  save \register
  .endr
  lahf
  seto %al
  pushq %rax
  .cfi_adjust_cfa_offset 8
  movq %rsp, %rbx
  .cfi_def_cfa_register %rbx
  andq $-64, %rsp
.endm

.macro restore_flags
  popq %rax
  .cfi_adjust_cfa_offset -8
  addb $0x7f, %al
  sahf
.endm

.macro restore_registers
  movq %rbx, %rsp
  .cfi_def_cfa_register %rsp
  restore_flags
  .irp register, %rax, %rdx, %rcx, %rbx, %rsi, %rdi, %rbp, %r8, %r9, %r10, %r11, %r12, %r13, %r14, %r15
  restore \register
  .endr
.endm

// Calls `function(registers, vector image, r12)` and keeps the vector registers.
.macro call_keeping_vectors function
  subq $VECTOR_STATE_SIZE, %rsp
  cmpb $0, sonde_cpu_has_xsave(%rip)
  je 1f
  xorl %edx, %edx
  .irp offset, 0, 8, 16, 24, 32, 40, 48, 56
  movq %rdx, XSAVE_HEADER + \offset(%rsp)
  .endr
  movl $VECTOR_STATE_MASK, %eax
  xsave64 (%rsp)
  jmp 2f
1:
  fxsave64 (%rsp)
2:
  movq %rbx, %rdi
  movq %rsp, %rsi
  movq %r12, %rdx
  call \function
  cmpb $0, sonde_cpu_has_xsave(%rip)
  je 3f
  xorl %edx, %edx
  movl $VECTOR_STATE_MASK, %eax
  xrstor64 (%rsp)
  jmp 4f
3:
  fxrstor64 (%rsp)
4:
.endm

// The same for code that has nothing in any vector register but these, which is several times
// quicker. The image has only them.
.macro call_keeping_xmm function
  subq $XSAVE_HEADER, %rsp
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movaps %xmm\number, FIRST_XMM + 16 * \number(%rsp)
  .endr
  movq %rbx, %rdi
  movq %rsp, %rsi
  call \function
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movaps FIRST_XMM + 16 * \number(%rsp), %xmm\number
  .endr
.endm

// Touches no flag.
.macro return_unless_in_kernel
  save %rcx
  movq sonde_cpu_running@gottpoff(%rip), %rcx
  movq %fs:(%rcx), %rcx
  jrcxz 8f
  .cfi_remember_state
  restore %rcx
  jmp 9f
8:
  restore_state 16
  restore %rcx
  ret
9:
.endm

  .text

// Saves the caller's context at rdi, and loads all but the pc of the one at rsi.
.macro exchange_contexts
  movq (%rsp), %rax
  leaq 8(%rsp), %rcx
  movq %rax, CONTEXT_RIP(%rdi)
  movq %rcx, CONTEXT_RSP(%rdi)
  movq %rbp, CONTEXT_RBP(%rdi)
  movq %rbx, CONTEXT_RBX(%rdi)
  movq %r12, CONTEXT_R12(%rdi)
  movq %r13, CONTEXT_R13(%rdi)
  movq %r14, CONTEXT_R14(%rdi)
  movq %r15, CONTEXT_R15(%rdi)
  .cfi_undefined %rip
  movq CONTEXT_RBP(%rsi), %rbp
  movq CONTEXT_RBX(%rsi), %rbx
  movq CONTEXT_R12(%rsi), %r12
  movq CONTEXT_R13(%rsi), %r13
  movq CONTEXT_R14(%rsi), %r14
  movq CONTEXT_R15(%rsi), %r15
  movq CONTEXT_RSP(%rsi), %rsp
.endm

// void (Context* save, const Context* load)
begin sonde_cpu_switch
  exchange_contexts
  pushq CONTEXT_RIP(%rsi)
  ret
end sonde_cpu_switch

// The same, for threads that were not saved where this one is. The CPU would mispredict a return.
begin sonde_cpu_jump
  exchange_contexts
  jmp *CONTEXT_RIP(%rsi)
end sonde_cpu_jump

// The outermost frame of a fiber. rbx holds its Block.
begin sonde_cpu_fiber_entry
  .cfi_undefined %rip
  movq %rbx, %rdi
  call sonde_cpu_fiber_main
  ud2
end sonde_cpu_fiber_entry

// Reached from an armed pad, through its module's stub.
begin sonde_cpu_site_hook
  return_unless_in_kernel
  save_registers
  movq %rbx, %rdi
  call sonde_cpu_wanted_site
  testq %rax, %rax
  jz 5f
  movq %rax, %r12
  call_keeping_vectors sonde_cpu_park_at_site
5:
  incq 128(%rbx)  // return past the pad's sixth byte
  restore_registers
  ret
end sonde_cpu_site_hook

// The debugger pushes the pc itself, which no call precedes: hence a signal frame.
begin sonde_cpu_yield_entry
  .cfi_signal_frame
  return_unless_in_kernel
  save_registers
  call_keeping_vectors sonde_cpu_park_for_debugger
  restore_registers
  ret
end sonde_cpu_yield_entry

// The debugger runs this on a host thread, to replay the launch that has just ended.
begin sonde_cpu_rehearse_entry
  .cfi_undefined %rip
  save_registers
  call_keeping_vectors sonde_cpu_rehearse
  restore_registers
  .globl sonde_cpu_rehearse_trap
sonde_cpu_rehearse_trap:
  int3
end sonde_cpu_rehearse_entry

// And this, to go back into it. The debugger has pushed the pc below the red zone.
begin sonde_cpu_reenter_entry
  .cfi_signal_frame
  .cfi_escape 0x15, 7, 0x70  // rsp is the CFA plus the red zone; Clang lacks .cfi_val_offset
  save_registers
  call_keeping_vectors sonde_cpu_reenter
  restore_registers
  ret $(RED_ZONE)
end sonde_cpu_reenter_entry

// Called before each access that may be to shared memory, with its address in r11.
.macro shared_hook name, call_keeping
begin \name
  save %rax
  lahf
  seto %al
  pushq %rax
  .cfi_adjust_cfa_offset 8
  save %rcx
  movq sonde_cpu_lockstep@gottpoff(%rip), %rax
  movq 24(%rsp), %rcx
  movl GROUP_OFFSET(%rcx), %ecx
  cmpl %fs:LOCKSTEP_FREE_GROUP(%rax), %ecx
  je 5f
  .irp range, LOCKSTEP_VARIABLES, LOCKSTEP_DYNAMIC
  movq %r11, %rcx
  subq %fs:\range(%rax), %rcx
  cmpq %fs:\range + 8(%rax), %rcx
  jb 6f
  .endr
5:
  .cfi_remember_state
  restore %rcx
  restore_flags
  restore %rax
  ret
6:
  restore_state 32
  restore %rcx
  restore_flags
  restore %rax
  return_unless_in_kernel
  save_registers
  \call_keeping sonde_cpu_park_at_shared_access
  restore_registers
  ret
end \name
.endm

shared_hook sonde_cpu_shared_hook, call_keeping_vectors
shared_hook sonde_cpu_shared_xmm_hook, call_keeping_xmm

// Called before each volatile access.
begin sonde_cpu_volatile_hook
  return_unless_in_kernel
  save_registers
  call_keeping_vectors sonde_cpu_park_for_lockstep
  restore_registers
  ret
end sonde_cpu_volatile_hook

// Called in place of a kernel thread's integer division by zero.
begin sonde_cpu_division_hook
  save_registers
  call_keeping_vectors sonde_cpu_warn_of_division
  restore_registers
  ret
end sonde_cpu_division_hook

// Reached after each write of a module that is being checked or replayed, through its stub.
begin sonde_cpu_after_write_hook
  save %rcx
  movq sonde_cpu_watches_write@gottpoff(%rip), %rcx
  movq %fs:(%rcx), %rcx
  jrcxz 1f
  jmp 2f
1:
  movq sonde_cpu_hooks_everything(%rip), %rcx
  jrcxz 3f
2:
  .cfi_remember_state
  restore %rcx
  jmp .Lcheck
3:
  restore_state 16
  restore %rcx
  ret
end sonde_cpu_after_write_hook

// And before each access. It builds a `CallRegisters` (see context.h).
begin sonde_cpu_check_hook
.Lcheck:
  save %rax
  lahf
  seto %al
  pushq %rax
  .cfi_adjust_cfa_offset 8
  .irp register, %rbp, %r11, %r10, %r9, %r8, %rdi, %rsi, %rdx, %rcx
  save \register
  .endr
  movq %rsp, %rdi
  call sonde_cpu_access_passes
  testb %al, %al
  jz 6f
5:
  .cfi_remember_state
  .irp register, %rcx, %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11, %rbp
  restore \register
  .endr
  restore_flags
  restore %rax
  ret
6:
  restore_state 96
  save %rbx
  save %r12
  leaq 16(%rsp), %r12
  movq %rsp, %rbx
  .cfi_def_cfa_register %rbx
  andq $-64, %rsp
  call_keeping_vectors sonde_cpu_inspect_access
  movq %rbx, %rsp
  .cfi_def_cfa_register %rsp
  restore %r12
  restore %rbx
  jmp 5b
end sonde_cpu_check_hook

  .section .note.GNU-stack, "", @progbits
