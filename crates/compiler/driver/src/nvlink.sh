# Runs $nvlink, unless the image would hold several copies of a runtime's state: an orphaned
# `omp for` would then miss its caller's team. Link-time optimisation leaves one object.
copy_count=0 names=
for argument; do
    case $argument in
    *.cubin | *.o)
        grep -q -s __omp_rtl_device_environment "$argument" || continue
        copy_count=$((copy_count + 1)) names="$names, ${argument##*/}"
        ;;
    esac
done
if [ "$copy_count" -gt 1 ]; then
    echo "warpomp: error: each of ${names#, } has its own copy of a device runtime: compile" \
        "without -fno-offload-lto, and make partial links with \`warpomp cc -r\` or \`ld -r\`" >&2
    exit 1
fi
# The program itself raises the stack limit for kernels whose stack size is unbounded.
exec "$nvlink" --suppress-stack-size-warning "$@"
