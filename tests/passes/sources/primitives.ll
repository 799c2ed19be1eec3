; Kernels without OpenMP constructs, for the passes that look for single instructions.

declare void @llvm.nvvm.barrier0()
declare double @llvm.sin.f64(double)
declare double @llvm.powi.f64.i32(double, i32)
declare double @erf(double)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
declare i32 @omp_get_level()

define ptx_kernel void @barrier_between_accesses(ptr %out, ptr %in) "kernel" {
  store i32 1, ptr %out
  call void @llvm.nvvm.barrier0()
  %value = load i32, ptr %in
  store i32 %value, ptr %out
  ret void
}

define ptx_kernel void @barriers_at_ends(ptr %out) "kernel" {
  call void @llvm.nvvm.barrier0()
  store i32 1, ptr %out
  call void @llvm.nvvm.barrier0()
  ret void
}

@first_tile = internal addrspace(3) global [64 x i32] undef
@second_tile = internal addrspace(3) global [64 x i32] undef

; Only the second barrier separates two accesses to one variable.
define ptx_kernel void @barriers_between_tiles(i32 %index) "kernel" {
  %first = getelementptr i32, ptr addrspace(3) @first_tile, i32 %index
  %second = getelementptr i32, ptr addrspace(3) @second_tile, i32 %index
  store volatile i32 1, ptr addrspace(3) %first
  call void @llvm.nvvm.barrier0()
  store volatile i32 2, ptr addrspace(3) %second
  call void @llvm.nvvm.barrier0()
  %value = load volatile i32, ptr addrspace(3) @second_tile
  ret void
}

; Another block may rely on the order of the two loads.
define ptx_kernel void @barrier_before_flag(ptr %flag, ptr %data) "kernel" {
  %value = load volatile i32, ptr %data
  call void @llvm.nvvm.barrier0()
  %state = load volatile i32, ptr %flag
  ret void
}

define ptx_kernel void @loaded_pointer(ptr %descriptor) "kernel" {
  %data = load ptr, ptr %descriptor
  store i32 1, ptr %data
  ret void
}

define ptx_kernel void @loaded_pointer_to_tile(ptr %descriptor, ptr %alias) "kernel" {
  store ptr addrspacecast (ptr addrspace(3) @first_tile to ptr), ptr %alias
  %data = load ptr, ptr %descriptor
  store i32 1, ptr %data
  ret void
}

define ptx_kernel void @bare_query(ptr %out) "kernel" {
  %level = tail call i32 @omp_get_level()
  store i32 %level, ptr %out
  ret void
}

; Their cost keeps LLVM's own inliner from inlining these two.
define i32 @costly_query() "function-inline-cost"="100000" {
  %level = call i32 @omp_get_level()
  ret i32 %level
}

define void @costly_store(ptr %out, i32 %value) "function-inline-cost"="100000" {
  store i32 %value, ptr %out
  ret void
}

define ptx_kernel void @costly_calls(ptr %out) "kernel" {
  %level = call i32 @costly_query()
  call void @costly_store(ptr %out, i32 %level)
  ret void
}

define ptx_kernel void @math(ptr %out, double %x) "kernel" {
  %sine = call double @llvm.sin.f64(double %x)
  %error = call double @erf(double %sine)
  %cube = call double @llvm.powi.f64.i32(double %error, i32 3)
  %remainder = frem double %cube, %x
  store double %remainder, ptr %out
  ret void
}

define ptx_kernel void @dynamic_array(ptr %out, i64 %count) "kernel" {
  br label %loop
loop:
  %stack = call ptr @llvm.stacksave.p0()
  %array = alloca i32, i64 %count, align 4
  store volatile ptr %array, ptr %out
  call void @llvm.stackrestore.p0(ptr %stack)
  %is_done = load volatile i1, ptr %out
  br i1 %is_done, label %exit, label %loop
exit:
  ret void
}

define void @increment(ptr %address) noinline {
  atomicrmw add ptr %address, i32 1 monotonic
  ret void
}

define ptx_kernel void @stack_atomic(ptr %out) "kernel" {
  %local = alloca i32
  store i32 0, ptr %local
  call void @increment(ptr %local)
  %count = load i32, ptr %local
  store i32 %count, ptr %out
  call void @increment(ptr %out)
  ret void
}

define ptx_kernel void @indirect_call(ptr %callee) "kernel" {
  call void %callee()
  ret void
}
