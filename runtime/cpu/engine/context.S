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
#define RING_RUNNING 32
#define RING_LAST 40
#define RING_HELD_END 48
#define RING_CURRENT 56
#define RING_ORDER 64
#define RING_TICKS 72

#define RING_YIELD 1

#define MEMBER_INDEX 8
#define MEMBER_SIZE 24

#define RECORDING_IS_SUSPENDED 8
#define RECORDING_SLICE 120
#define RECORDING_THREAD 132
#define RECORDING_TICK_COUNTER 144

#define LOCKSTEP_VARIABLES 24
#define LOCKSTEP_DYNAMIC 40

#define RED_ZONE 128

// x87, SSE, AVX and AVX-512. The image starts as FXSAVE's does.
#define VECTOR_STATE_MASK 0xe7
#define VECTOR_STATE_SIZE 2752
#define XSAVE_HEADER 512
#define FIRST_XMM 160
#define ALL_VECTORS 32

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

// Overwrites rax. LAHF and SETO stand in for PUSHF, whose POPF is slow.
.macro save_flags
  lahf
  seto %al
  pushq %rax
  .cfi_adjust_cfa_offset 8
.endm

// Builds a `Registers` (see context.h), points rbx at it, and aligns the stack.
.macro save_registers
  .irp register, %r15, %r14, %r13, %r12, %r11, %r10, %r9, %r8, %rbp, %rdi, %rsi, %rbx, %rcx, %rdx, %rax
  save \register
  .endr
  save_flags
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

// Saves a context at rdi. Its pc is in rax.
.macro save_context_with stack_pointer
  movq %rax, CONTEXT_RIP(%rdi)
  movq \stack_pointer, CONTEXT_RSP(%rdi)
  movq %rbp, CONTEXT_RBP(%rdi)
  movq %rbx, CONTEXT_RBX(%rdi)
  movq %r12, CONTEXT_R12(%rdi)
  movq %r13, CONTEXT_R13(%rdi)
  movq %r14, CONTEXT_R14(%rdi)
  movq %r15, CONTEXT_R15(%rdi)
.endm

// Saves the caller's.
.macro save_context
  movq (%rsp), %rax
  leaq 8(%rsp), %rcx
  save_context_with %rcx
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
  movq %fs:RING_ORDER(%r8), %rcx
  cmpl $0, (%rcx)
  jne \otherwise
  movq (%r9), %rdi
.endm

// After that, makes the next member the running thread. Leaves its index in rdx, its context at rsi
// and the threads' ticks at rcx.
.macro advance_in_ring
  addq $MEMBER_SIZE, %r9
  movq %r9, %fs:RING_RUNNING(%r8)
  movq (%r9), %rsi
  movq threadIdx@gottpoff(%rip), %r10
  movq %fs:RING_CURRENT(%r8), %r11
  movq MEMBER_INDEX(%r9), %rcx
  movq MEMBER_INDEX + 8(%r9), %rdx  // z, and above it the linear index
  movq %rcx, %fs:(%r10)
  movl %edx, %fs:8(%r10)
  shrq $32, %rdx
  movl %edx, (%r11)
  movq %fs:RING_TICKS(%r8), %rcx
.endm

// After that, does what Block::begin_slice does.
.macro begin_slice
  movq sonde_cpu_recording@GOTPCREL(%rip), %rdi
  movq RECORDING_TICK_COUNTER(%rdi), %r8
  movl RECORDING_THREAD(%rdi), %eax
  movq (%r8), %r9
  movq (%rcx,%rdx,8), %r10
  movq $0, RECORDING_TICK_COUNTER(%rdi)
  incq RECORDING_SLICE(%rdi)
  movl %edx, RECORDING_THREAD(%rdi)
  movq %r9, (%rcx,%rax,8)
  movq %r10, (%r8)
  movq %r8, RECORDING_TICK_COUNTER(%rdi)
.endm

// After that, parks the thread that was running, with its pc in rax, and runs the new one.
.macro wait_in_ring stack_pointer, vectors
  save_context_with \stack_pointer
  movq \vectors, THREAD_VECTORS(%rdi)
  movl $STATE_WAITING, THREAD_STATE(%rdi)
  testq %rcx, %rcx
  jnz sonde_cpu_resume_recorded
  .cfi_remember_state
  load_context
  jmp *CONTEXT_RIP(%rsi)
  .cfi_restore_state
.endm

// Goes to `otherwise` unless the ring's threads are coming to the barrier at the Place in rdi and rsi.
.macro find_at_barrier otherwise
  movq sonde_cpu_ring@gottpoff(%rip), %r8
  cmpq %fs:RING_LINE(%r8), %rsi
  jne \otherwise
  cmpq %fs:RING_FILE(%r8), %rdi
  jne \otherwise
  find_in_ring \otherwise
.endm

begin sonde_cpu_resume_recorded
  .cfi_undefined %rip
  begin_slice
  load_context
  jmp *CONTEXT_RIP(%rsi)
end sonde_cpu_resume_recorded

// void (Context* save, const Context* load)
begin sonde_cpu_switch
  save_context
  load_context
  pushq CONTEXT_RIP(%rsi)
  ret
end sonde_cpu_switch

// void (Place)
begin sonde_cpu_syncthreads
  find_at_barrier sonde_cpu_wait_at_barrier
  movq (%rsp), %rax
  advance_in_ring
  leaq 8(%rsp), %r9
  wait_in_ring %r9, $0
end sonde_cpu_syncthreads

// The same, entered by a jump with the return address in rax (src/cc/barrier_jumps.h).
begin sonde_cpu_syncthreads_by_jump
  .cfi_def_cfa_offset 0
  .cfi_register %rip, %rax
  find_at_barrier 1f
  advance_in_ring
  wait_in_ring %rsp, $0
1:
  pushq %rax
  .cfi_def_cfa_offset 8
  .cfi_offset %rip, -8
  jmp sonde_cpu_wait_at_barrier
end sonde_cpu_syncthreads_by_jump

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
  advance_in_ring
  movl $STATE_FINISHED, THREAD_STATE(%rdi)
  testq %rcx, %rcx
  jnz 5f
2:
  // The next thread is likely to finish too. Leaving by the same call predicts its return.
  leaq 4f(%rip), %rax
  jmp 1b
3:
  call sonde_cpu_end_thread
  movq %rax, %rsi
  jmp 2b
5:
  begin_slice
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
  switch_as_told sonde_cpu_hold
end sonde_cpu_wait_at_shared_access

begin sonde_cpu_wait_at_volatile_access
  switch_as_told sonde_cpu_yield_in_lockstep
end sonde_cpu_wait_at_volatile_access

// Lets other threads run before an access. The hook has pushed `pushed` bytes, with rax and rcx
// among them. This keeps the other registers but for r11 and the flags, and of the vector registers
// the first `xmm_count`, or ALL_VECTORS. The image of a few is several times quicker to make.
.macro wait_at_access kind, xmm_count, pushed
  .irp register, %rdx, %rsi, %rdi, %r8, %r9, %r10
  save \register
  .endr
  .set frame, \pushed + 48
  .if \xmm_count != ALL_VECTORS
  .set frame, frame + 16 * \xmm_count
  subq $16 * \xmm_count, %rsp
  .cfi_def_cfa_offset frame + 8
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  .if \number < \xmm_count
  movups %xmm\number, 16 * \number(%rsp)
  .endif
  .endr

  // If the ring's threads are coming here, list this one for the next round.
  movq sonde_cpu_ring@gottpoff(%rip), %r8
  .ifc \kind, volatile
  cmpq $RING_YIELD, %fs:RING_ACCESS(%r8)
  jne 10f
  .else
  movq frame(%rsp), %rax
  cmpq %fs:RING_ACCESS(%r8), %rax
  jne 10f
  movq sonde_cpu_recording@GOTPCREL(%rip), %rax
  cmpl $0, RECORDING_IS_SUSPENDED(%rax)
  jne 10f
  .endif
  find_in_ring 10f
  movq %fs:RING_HELD_END(%r8), %rax
  movups MEMBER_INDEX(%r9), %xmm0  // which is either saved or unused
  advance_in_ring
  movq %rdi, (%rax)
  movups %xmm0, MEMBER_INDEX(%rax)
  addq $MEMBER_SIZE, %rax
  movq %rax, %fs:RING_HELD_END(%r8)
  leaq 11f(%rip), %rax
  leaq -FIRST_XMM(%rsp), %r9
  wait_in_ring %rsp, %r9
  .cfi_def_cfa_offset frame + 8
  .endif

10:
  movq sonde_cpu_running@gottpoff(%rip), %rax
  cmpq $0, %fs:(%rax)
  je 11f
  pushq frame(%rsp)  // with the next two, a `HeldRegisters` (see context.h)
  .cfi_adjust_cfa_offset 8
  save %rbp
  save %rbx
  movq %rsp, %rbx
  .cfi_def_cfa_register %rbx
  andq $-64, %rsp
  .if \xmm_count != ALL_VECTORS
  movq %rbx, %rdi
  leaq 24 - FIRST_XMM(%rbx), %rsi
  call sonde_cpu_wait_at_\kind\()_access
  .else
  call_keeping_vectors sonde_cpu_wait_at_\kind\()_access
  .endif
  movq %rbx, %rsp
  .cfi_def_cfa_register %rsp
  restore %rbx
  restore %rbp
  addq $8, %rsp
  .cfi_adjust_cfa_offset -8
  nop  // a parked thread's frame is looked up at the byte before its pc
11:
  .if \xmm_count != ALL_VECTORS
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  .if \number < \xmm_count
  movups 16 * \number(%rsp), %xmm\number
  .endif
  .endr
  addq $16 * \xmm_count, %rsp
  .cfi_adjust_cfa_offset -16 * \xmm_count
  .endif
  .irp register, %r10, %r9, %r8, %rdi, %rsi, %rdx
  restore \register
  .endr
.endm

// Called before an access that may be to shared memory, with its address in r11. It keeps every
// register but that and the flags.
.macro shared_hook name, xmm_count
begin \name
  save %rax
  save %rcx
  movq sonde_cpu_lockstep@gottpoff(%rip), %rax
  movq %r11, %rcx
  subq %fs:LOCKSTEP_VARIABLES(%rax), %rcx
  cmpq %fs:LOCKSTEP_VARIABLES + 8(%rax), %rcx
  .cfi_remember_state
  jae 6f
5:
  wait_at_access shared, \xmm_count, 16
  restore %rcx
  restore %rax
  popq %r11
  .cfi_adjust_cfa_offset -8
  .cfi_register %rip, %r11
  jmp *%r11  // a return would be mispredicted
6:
  restore_state 24
  subq %fs:LOCKSTEP_DYNAMIC(%rax), %r11
  cmpq %fs:LOCKSTEP_DYNAMIC + 8(%rax), %r11
  jb 5b
  restore %rcx
  restore %rax
  ret
end \name
.endm

shared_hook sonde_cpu_shared_hook, ALL_VECTORS
shared_hook sonde_cpu_shared_xmm_hook, 16
shared_hook sonde_cpu_shared_xmm8_hook, 8
shared_hook sonde_cpu_shared_xmm4_hook, 4
shared_hook sonde_cpu_shared_xmm0_hook, 0

// Called before each volatile access. It keeps every register.
.macro volatile_hook name, xmm_count
begin \name
  save %rcx
  movq sonde_cpu_running@gottpoff(%rip), %rcx
  movq %fs:(%rcx), %rcx
  .cfi_remember_state
  jrcxz 5f
  jmp 6f
5:
  restore %rcx
  ret
6:
  restore_state 16
  save %rax
  save_flags
  save %r11
  wait_at_access volatile, \xmm_count, 32
  restore %r11
  restore_flags
  restore %rax
  restore %rcx
  leaq 8(%rsp), %rsp
  .cfi_adjust_cfa_offset -8
  jmp *-8(%rsp)  // a return would be mispredicted
end \name
.endm

volatile_hook sonde_cpu_volatile_hook, ALL_VECTORS
volatile_hook sonde_cpu_volatile_xmm_hook, 16
volatile_hook sonde_cpu_volatile_xmm8_hook, 8
volatile_hook sonde_cpu_volatile_xmm4_hook, 4
volatile_hook sonde_cpu_volatile_xmm0_hook, 0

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
  save_flags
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
