; A generic kernel that passes two variables to `@step0`, which the test generates: a globalized one
; of 48 bytes, and one of 64 bytes on its stack.

%Configuration = type { i8, i8, i8, i32, i32, i32, i32, i32, i32 }
@environment = constant { %Configuration, ptr, ptr } {
  %Configuration { i8 1, i8 1, i8 1, i32 1, i32 128, i32 0, i32 0, i32 0, i32 0 }, ptr null, ptr null
}
@global = global ptr null
@flag = global i1 false

declare i32 @__kmpc_target_init(ptr, ptr)
declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)
declare void @__kmpc_parallel_51(ptr, i32, i32, i32, i32, ptr, ptr, ptr, i64)

define ptx_kernel void @kernel(ptr %launch_environment) "kernel" {
  %on_stack = alloca [64 x i8], align 8
  call i32 @__kmpc_target_init(ptr @environment, ptr %launch_environment)
  %globalized = call ptr @__kmpc_alloc_shared(i64 48)
  call void @step0(ptr %globalized)
  call void @step0(ptr %on_stack)
  ; A kernel without a fork has no other thread that an address could escape to.
  call void @fork(ptr @global)
  call void @__kmpc_free_shared(ptr %globalized, i64 48)
  ret void
}

define internal void @fork(ptr %address) noinline optnone {
  %captures = alloca ptr
  store ptr %address, ptr %captures
  call void @__kmpc_parallel_51(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @region, ptr null, ptr %captures, i64 1)
  ret void
}

define internal void @region(ptr %thread, ptr %bound_thread, ptr %address) {
  store i32 1, ptr %address
  ret void
}

define internal ptr @identity(ptr %address) noinline optnone {
  ret ptr %address
}

; Returns `%second` only through its recursive call, so the analysis needs a fixpoint iteration.
define internal ptr @swap_recursively(ptr %first, ptr %second) noinline optnone {
  %is_done = load i1, ptr @flag
  br i1 %is_done, label %done, label %recurse
recurse:
  %result = call ptr @swap_recursively(ptr %second, ptr %first)
  ret ptr %result
done:
  ret ptr %first
}
