# Runs $ptxas so that the image keeps its PTX. Line information does that without changing an
# instruction, and needs none in the PTX. Full debug information does too, but ptxas does not
# optimise PTX that has it, and a command that only links has no -g to indicate it.
debug=
for argument; do
    case $argument in
    -g) debug=1 ;;
    *.s | *.ptx) [ -f "$argument" ] && grep -s -m 1 '^\.target' "$argument" | grep -q debug && debug=1 ;;
    esac
done
[ "$debug" ] || exec "$ptxas" --generate-line-info "$@"

for argument; do
    shift
    case $argument in
    -g | -O[0-3] | -lineinfo) ;;
    *) set -- "$@" "$argument" ;;
    esac
done
exec "$ptxas" -g -O0 "$@"
