#!/bin/sh
# Replaces clang-linker-wrapper under -r, and runs only the host linker's command, which
# follows the wrapper's own options. The wrapper would link the device code too, and so separate it
# from the rest of the program's.
for argument; do
    shift
    case $argument in
    --linker-path=*) exec "${argument#*=}" "$@" ;;
    esac
done
echo "warpomp: error: the compiler passed no --linker-path to clang-linker-wrapper" >&2
exit 1
