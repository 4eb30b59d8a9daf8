// Switching between fibers, and the hooks that compiled code enters with every register live.

#define CONTEXT_RIP 0
#define CONTEXT_RSP 8
#define CONTEXT_RBP 16
#define CONTEXT_RBX 24
#define CONTEXT_R12 32
#define CONTEXT_R13 40
#define CONTEXT_R14 48
#define CONTEXT_R15 56

#define THREAD_STATE 64
#define THREAD_VECTORS 80
#define STATE_WAITING 3
#define STATE_FINISHED 5

#define RING_FILE 0
#define RING_LINE 8
#define RING_ACCESS 16
#define RING_MAY_FINISH 24
#define RING_FREE_GROUP 28
#define RING_RUNNING 32
#define RING_LAST 40
#define RING_HELD_END 48
#define RING_CURRENT 56
#define RING_ORDER 64

#define RING_YIELD 1

#define MEMBER_INDEX 8
#define MEMBER_THREAD 20
#define MEMBER_SIZE 24

#define HELD_RETURN_ADDRESS 80

#define LOCKSTEP_FREE_GROUP 16
#define LOCKSTEP_VARIABLES 24
#define LOCKSTEP_DYNAMIC 40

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

// The same for code that has nothing in any vector register but the first `count` xmm registers,
// which is several times quicker. The image has only them.
.macro call_keeping_xmm function, count
  subq $16 * \count, %rsp
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  .if \number < \count
  movaps %xmm\number, 16 * \number(%rsp)
  .endif
  .endr
  movq %rbx, %rdi
  leaq -FIRST_XMM(%rsp), %rsi
  call \function
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  .if \number < \count
  movaps 16 * \number(%rsp), %xmm\number
  .endif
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

// Saves the caller's context at rdi.
.macro save_context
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
.endm

// Loads all but the pc of the one at rsi.
.macro load_context
  .cfi_undefined %rip
  movq CONTEXT_RBP(%rsi), %rbp
  movq CONTEXT_RBX(%rsi), %rbx
  movq CONTEXT_R12(%rsi), %r12
  movq CONTEXT_R13(%rsi), %r13
  movq CONTEXT_R14(%rsi), %r14
  movq CONTEXT_R15(%rsi), %r15
  movq CONTEXT_RSP(%rsi), %rsp
.endm

// Calls a function that returns a `Switch`, and makes it. The next thread seldom waits where this
// one does, so the CPU would mispredict a return.
.macro switch_as_told function
  subq $8, %rsp
  .cfi_adjust_cfa_offset 8
  call \function
  addq $8, %rsp
  .cfi_adjust_cfa_offset -8
  movq %rax, %rdi
  movq %rdx, %rsi
  save_context
  load_context
  jmp *CONTEXT_RIP(%rsi)
.endm

// Goes to `otherwise` if the running thread is its round's last, or the debugger has an order. Else
// points r9 at its member, and rdi at its KernelThread. r8 has the ring.
.macro find_in_ring otherwise
  movq %fs:RING_RUNNING(%r8), %r9
  cmpq %fs:RING_LAST(%r8), %r9
  je \otherwise
  movq %fs:RING_ORDER(%r8), %rax
  cmpl $0, (%rax)
  jne \otherwise
  movq (%r9), %rdi
.endm

// After that, makes the next member the running thread, and points rsi at its context.
.macro advance_in_ring
  addq $MEMBER_SIZE, %r9
  movq %r9, %fs:RING_RUNNING(%r8)
  movq (%r9), %rsi
  movq threadIdx@gottpoff(%rip), %rcx
  movq MEMBER_INDEX(%r9), %rax
  movl MEMBER_INDEX + 8(%r9), %edx
  movq %rax, %fs:(%rcx)
  movl %edx, %fs:8(%rcx)
  movq %fs:RING_CURRENT(%r8), %rcx
  movl MEMBER_THREAD(%r9), %eax
  movl %eax, (%rcx)
  movq sonde_cpu_lockstep@gottpoff(%rip), %rcx
  movl %fs:RING_FREE_GROUP(%r8), %eax
  movl %eax, %fs:LOCKSTEP_FREE_GROUP(%rcx)
.endm

.macro wait_in_ring vectors
  save_context
  movq \vectors, THREAD_VECTORS(%rdi)
  movl $STATE_WAITING, THREAD_STATE(%rdi)
  advance_in_ring
  load_context
  jmp *CONTEXT_RIP(%rsi)
.endm

// Lists the running thread for the next round, and goes on with this one. rsi has its vector image.
.macro hold_in_ring otherwise
  find_in_ring \otherwise
  movq %fs:RING_HELD_END(%r8), %rcx
  movups MEMBER_INDEX(%r9), %xmm0
  movq %rdi, (%rcx)
  movups %xmm0, MEMBER_INDEX(%rcx)
  addq $MEMBER_SIZE, %rcx
  movq %rcx, %fs:RING_HELD_END(%r8)
  wait_in_ring %rsi
.endm

// void (Context* save, const Context* load)
begin sonde_cpu_switch
  save_context
  load_context
  pushq CONTEXT_RIP(%rsi)
  ret
end sonde_cpu_switch

// void (Place)
begin sonde_cpu_syncthreads
  movq sonde_cpu_ring@gottpoff(%rip), %r8
  cmpq %fs:RING_LINE(%r8), %rsi
  jne sonde_cpu_wait_at_barrier
  cmpq %fs:RING_FILE(%r8), %rdi
  jne sonde_cpu_wait_at_barrier
  find_in_ring sonde_cpu_wait_at_barrier
  wait_in_ring $0
end sonde_cpu_syncthreads

begin sonde_cpu_wait_at_barrier
  movq sonde_cpu_running@gottpoff(%rip), %rdx
  movq %fs:(%rdx), %rdx
  testq %rdx, %rdx
  jnz 1f
  ret
1:
  switch_as_told sonde_cpu_synchronize
end sonde_cpu_wait_at_barrier

// The outermost frame of a fiber. It calls r12 with r13.
begin sonde_cpu_fiber_entry
  .cfi_undefined %rip
  xorl %ebp, %ebp
  movq %r12, %rax
  movq %r13, %rdi
1:
  call *%rax
  movq sonde_cpu_ring@gottpoff(%rip), %r8
  cmpl $0, %fs:RING_MAY_FINISH(%r8)
  je 3f
  find_in_ring 3f
  movl $STATE_FINISHED, THREAD_STATE(%rdi)
  advance_in_ring
2:
  // The next thread is likely to finish too. Leaving by the same call predicts its return.
  leaq 4f(%rip), %rax
  jmp 1b
3:
  call sonde_cpu_end_thread
  movq %rax, %rsi
  jmp 2b
4:
  load_context
  jmp *CONTEXT_RIP(%rsi)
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

// void (const HeldRegisters*, const void* vector image)
begin sonde_cpu_wait_at_shared_access
  movq sonde_cpu_ring@gottpoff(%rip), %r8
  movq HELD_RETURN_ADDRESS(%rdi), %rax
  cmpq %fs:RING_ACCESS(%r8), %rax
  jne sonde_cpu_hold_and_switch
  hold_in_ring sonde_cpu_hold_and_switch
end sonde_cpu_wait_at_shared_access

begin sonde_cpu_hold_and_switch
  switch_as_told sonde_cpu_hold
end sonde_cpu_hold_and_switch

// Called before an access that may be to shared memory, with its address in r11. It keeps every
// register but that and the flags, and builds a `HeldRegisters` (see context.h).
.macro shared_hook name, xmm_count
begin \name
  save %rax
  save %rcx
  movq sonde_cpu_lockstep@gottpoff(%rip), %rax
  .irp range, LOCKSTEP_VARIABLES, LOCKSTEP_DYNAMIC
  movq %r11, %rcx
  subq %fs:\range(%rax), %rcx
  cmpq %fs:\range + 8(%rax), %rcx
  jb 6f
  .endr
5:
  .cfi_remember_state
  restore %rcx
  restore %rax
  ret
6:
  restore_state 24
  movq sonde_cpu_running@gottpoff(%rip), %rax
  cmpq $0, %fs:(%rax)
  je 5b
  .irp register, %rdx, %rsi, %rdi, %r8, %r9, %r10, %rbp, %rbx
  save \register
  .endr
  movq %rsp, %rbx
  .cfi_def_cfa_register %rbx
  .if \xmm_count
  andq $-16, %rsp
  call_keeping_xmm sonde_cpu_wait_at_shared_access, \xmm_count
  .else
  andq $-64, %rsp
  call_keeping_vectors sonde_cpu_wait_at_shared_access
  .endif
  movq %rbx, %rsp
  .cfi_def_cfa_register %rsp
  .irp register, %rbx, %rbp, %r10, %r9, %r8, %rdi, %rsi, %rdx, %rcx, %rax
  restore \register
  .endr
  popq %r11
  .cfi_adjust_cfa_offset -8
  .cfi_register %rip, %r11
  jmp *%r11
end \name
.endm

shared_hook sonde_cpu_shared_hook, 0
shared_hook sonde_cpu_shared_xmm_hook, 16
shared_hook sonde_cpu_shared_xmm4_hook, 4

// void (const Registers*, const void* vector image)
begin sonde_cpu_wait_at_volatile_access
  movq sonde_cpu_ring@gottpoff(%rip), %r8
  cmpq $RING_YIELD, %fs:RING_ACCESS(%r8)
  jne sonde_cpu_yield_and_switch
  hold_in_ring sonde_cpu_yield_and_switch
end sonde_cpu_wait_at_volatile_access

begin sonde_cpu_yield_and_switch
  switch_as_told sonde_cpu_yield_in_lockstep
end sonde_cpu_yield_and_switch

// Called before each volatile access. It keeps every register.
.macro volatile_hook name, xmm_count
begin \name
  return_unless_in_kernel
  save_registers
  .if \xmm_count
  call_keeping_xmm sonde_cpu_wait_at_volatile_access, \xmm_count
  .else
  call_keeping_vectors sonde_cpu_wait_at_volatile_access
  .endif
  restore_registers
  leaq 8(%rsp), %rsp
  .cfi_adjust_cfa_offset -8
  jmp *-8(%rsp)  // a return would be mispredicted
end \name
.endm

volatile_hook sonde_cpu_volatile_hook, 0
volatile_hook sonde_cpu_volatile_xmm_hook, 16
volatile_hook sonde_cpu_volatile_xmm4_hook, 4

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
