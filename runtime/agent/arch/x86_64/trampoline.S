    .intel_syntax noprefix
    .text

// Where the agent stops the program.
    .globl sonde_marker
    .hidden sonde_marker
    .type sonde_marker, @function
sonde_marker:
    .cfi_startproc
    int3
    ret
    .cfi_endproc
    .size sonde_marker, . - sonde_marker

// Runs a job on a thread that was stopped anywhere, and keeps every register. Sonde sets rip, rsp
// and orig_rax, and restores them at the trap. gdb's own calls can't be used: before gdb 14 they
// fail to restore the vector registers on processors with AMX.
    .globl sonde_trampoline, sonde_trampoline_trap
    .hidden sonde_trampoline, sonde_trampoline_trap
    .type sonde_trampoline, @function
sonde_trampoline:
    .cfi_startproc
    .cfi_undefined rip
    pushfq
    .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11
    push \register
    .endr
    mov rbp, rsp
    cld

    mov eax, 0xd
    xor ecx, ecx
    cpuid                       // ebx: the size of the extended state
    sub rsp, rbx
    and rsp, -64
    lea rdi, [rsp + 512]        // XRSTOR wants a clean header
    mov ecx, 8
    xor eax, eax
    rep stosq
    mov eax, 0xff               // x87 to AVX-512; no job touches AMX tiles
    xor edx, edx
    xsave64 [rsp]
    emms

    call sonde_run_job

    mov eax, 0xff
    xor edx, edx
    xrstor64 [rsp]
    mov rsp, rbp
    .irp register, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
    pop \register
    .endr
    popfq
sonde_trampoline_trap:
    int3
    pop rax                     // only if Sonde has been killed
    pop rsp
    ret 128
    .cfi_endproc
    .size sonde_trampoline, . - sonde_trampoline

    .section .note.GNU-stack, "", @progbits
