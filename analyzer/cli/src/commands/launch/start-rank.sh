# Open MPI starts each rank through this script, which lies beside the library.
rankscope_library=${0%/*}/librankscope.so
case ":$LD_PRELOAD:" in
*":$rankscope_library:"*) ;;
*) export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$rankscope_library ;;
esac

# AddressSanitizer otherwise ends a program into which any other library is preloaded. Its last option wins.
if [[ $ASAN_OPTIONS != verify_asan_link_order=0* ]]; then
    export ASAN_OPTIONS=verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}
fi

# A setting given with -x wins over the one that `trace-analyze run` saw.
for rankscope_carrier in "${!OMPI_RANKSCOPE_@}"; do
    rankscope_setting=${rankscope_carrier#OMPI_}
    export "$rankscope_setting=${!rankscope_setting:-${!rankscope_carrier}}"
done

# Open MPI also looks for the program in the working directory, but leaves the search to its agent.
if [[ $1 != */* && -f $1 && -x $1 ]] && ! type -P -- "$1" >/dev/null; then
    exec -a "$1" "./$1" "${@:2}"
fi
exec -- "$@"
