# find_package(warpomp) gives
#   warpomp::offload   link a target to it, and its target regions are built for the GPU with warpomp
#   WARPOMP_COMMAND    the `warpomp` program
# and makes `ctest` run the executables that are defined afterwards through `warpomp run`.
#
# The compilers are warpomp-cc, warpomp-cxx and warpomp-fc, or, for C and C++, a plain clang 19 to 23.
#
# Settings:
#   WARPOMP_OFFLOAD_ARCH  a list such as sm_80;sm_90. The default is the local GPU's, else sm_90
#   WARPOMP_HOST_RUNTIME  warpomp (the default), or llvm for libomptarget
#   WARPOMP_RUN_OPTIONS   a list of options for `warpomp run`, such as --check

cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

get_filename_component(WARPOMP_COMMAND "${CMAKE_CURRENT_LIST_DIR}/../../../bin/warpomp" REALPATH)

# Sets `result` to the flags that this language's compiler needs, quoted as for a shell.
function(_warpomp_flags language result)
  set(compiler "${CMAKE_${language}_COMPILER}")
  set(options "")
  if(WARPOMP_OFFLOAD_ARCH)
    list(JOIN WARPOMP_OFFLOAD_ARCH "," archs)
    list(APPEND options "--offload-arch=${archs}")
  endif()
  if(WARPOMP_HOST_RUNTIME)
    list(APPEND options "--host-runtime=${WARPOMP_HOST_RUNTIME}")
  endif()

  get_filename_component(name "${compiler}" NAME)
  if(name MATCHES "^warpomp")
    list(JOIN options " " flags)
    set(${result} "${flags}" PARENT_SCOPE)
  elseif(CMAKE_${language}_COMPILER_ID STREQUAL "Clang")
    get_filename_component(compiler "${compiler}" REALPATH)
    get_filename_component(llvm "${compiler}/../.." ABSOLUTE)
    execute_process(
      COMMAND "${WARPOMP_COMMAND}" flags --llvm "${llvm}" ${options}
      OUTPUT_VARIABLE flags OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    set(${result} "${flags}" PARENT_SCOPE)
  else()
    message(FATAL_ERROR
      "warpomp cannot build ${language} with ${compiler}. In a fresh build directory, configure with "
      "CC=warpomp-cc CXX=warpomp-cxx FC=warpomp-fc.")
  endif()
endfunction()

if(NOT TARGET warpomp::offload)
  add_library(warpomp::offload INTERFACE IMPORTED)
  foreach(_warpomp_language C CXX Fortran)
    if(CMAKE_${_warpomp_language}_COMPILER_LOADED)
      _warpomp_flags(${_warpomp_language} _warpomp_line)
      string(REPLACE ">" "$<ANGLE-R>" _warpomp_line "${_warpomp_line}")
      target_compile_options(warpomp::offload INTERFACE
        "$<$<COMPILE_LANGUAGE:${_warpomp_language}>:SHELL:${_warpomp_line}>")
      target_link_options(warpomp::offload INTERFACE
        "$<$<LINK_LANGUAGE:${_warpomp_language}>:SHELL:${_warpomp_line}>")
    endif()
  endforeach()
endif()

# CMake cannot read these from clang-linker-wrapper's output, and needs them when Fortran links C++.
if(CMAKE_CXX_COMPILER MATCHES "warpomp-cxx$")
  list(APPEND CMAKE_CXX_IMPLICIT_LINK_LIBRARIES stdc++ m)
endif()

if(NOT CMAKE_CROSSCOMPILING_EMULATOR)
  set(CMAKE_CROSSCOMPILING_EMULATOR "${WARPOMP_COMMAND}" run ${WARPOMP_RUN_OPTIONS})
endif()

cmake_policy(POP)
