#!/bin/bash
# Submits a job array that trains each setting in FILE with seeds 0 to SEEDS - 1, into OUT/SETTING/seedN, and then an
# evaluation of them all, into OUT/eval. Run it directly, not through sbatch.
#
#   sweep.sh FILE SEEDS OUT [SBATCH_OPTION...] [-- TRAIN_OPTION... [-- EVAL_OPTION...]]
#
# FILE has one line of train's options for each setting, and "NAME:" before them names it. Quotes keep words together,
# and # starts a comment. Nothing in it is expanded or run.
set -euo pipefail

refuse() {
    printf 'sweep.sh: %s\n' "$1" >&2
    exit 2
}

[ $# -ge 3 ] || refuse "usage: sweep.sh FILE SEEDS OUT [SBATCH_OPTION...] [-- TRAIN_OPTION... [-- EVAL_OPTION...]]"
file=$1 seeds=$2 out=$3 run=$(dirname "$0")/run.sh
shift 3
[ -f "$run" ] || refuse "run.sh is not beside this script; run sweep.sh directly, not through sbatch"
[[ -f $file && -r $file ]] || refuse "cannot read $file"
[[ $seeds =~ ^[1-9][0-9]{0,3}$ ]] || refuse "SEEDS must be a whole number from 1 to 9999, not '$seeds'"
[[ $out == [!-]* ]] || refuse "OUT must name a folder, not '$out'"
# shellcheck disable=SC2094 # both only read it
LC_ALL=C tr -d '\0' <"$file" | cmp -s - "$file" || refuse "$file is not plain text; save it as UTF-8"

# The words for training are kept one to a line, as run.sh reads them.
submit=(sbatch --parsable) shared=''
while [ $# -gt 0 ]; do
    word=$1
    shift
    [ "$word" != -- ] || break
    submit+=("$word")
done
while [ $# -gt 0 ]; do
    word=$1
    shift
    [ "$word" != -- ] || break
    shared+=$word$'\n'
done

# check_words WORDS WHERE
check_words() {
    if grep -Eq '^--(out|seed)(=|$)' <<<"$1"; then
        refuse "$2: the sweep sets --out and --seed itself; remove them"
    fi
}
check_words "$shared" "the options for all settings"

# The file's lines without their comments, whatever their line ends, and without a byte order mark.
plain_lines() (
    export LC_ALL=C
    sed $'1s/^\xef\xbb\xbf//; s/\r$//' <"$file" | tr '\r' '\n' |
        sed -E "s/^(([^\"'#]|\"[^\"]*\"|'[^']*'|[^[:space:]\"'#]#)*[[:space:]])?#.*/\\1/"
)

names=() settings=() number=0
while IFS= read -r line || [ -n "$line" ]; do
    number=$((number + 1))
    where="$file, line $number"
    [[ $line == *[![:space:]]* ]] || continue
    words=$(xargs printf '%s\n' <<<"$line" 2>/dev/null) || refuse "$where: a quote is not closed"
    first=${words%%$'\n'*}
    case $first in
    --*) name=$(LC_ALL=C sed 's/^--//; s/[^A-Za-z0-9.]\{1,\}/-/g' <<<"$words" | paste -s -d _ -) ;;
    *:) name=${first%:} words=${words#"$first"} words=${words#$'\n'} ;;
    *) refuse "$where starts with '$first'; start it with an option, or with a name and a colon" ;;
    esac
    [[ $name == [!.]* && $name != */* && $name != eval && ${#name} -le 200 ]] ||
        refuse "$where: '$name' cannot name its folder; start the line with a short name and a colon"
    for other in ${names[@]+"${names[@]}"}; do
        [ "$other" != "$name" ] || refuse "$where: an earlier setting is also called '$name'; remove or rename one"
    done
    check_words "$words" "$where"
    names+=("$name") settings+=("${words:+$words$'\n'}")
done < <(plain_lines)
[ ${#names[@]} -gt 0 ] || refuse "$file has no settings; give it one line of options for each"

# Each task's words are fixed now, so that editing FILE cannot change a job that is still waiting.
mkdir -p "$out" && tasks=$(mktemp -d "$out/.tasks-XXXXXX") || exit 2
runs=()
for i in "${!names[@]}"; do
    for ((seed = 0; seed < seeds; seed++)); do
        folder=$out/${names[i]}/seed$seed
        printf 'train\n%s%s--no-eval\n--seed\n%s\n--out\n%s\n' "$shared" "${settings[i]}" $seed "$folder" \
            >"$tasks/${#runs[@]}"
        runs+=("$folder")
    done
done

if ! array=$("${submit[@]}" --array="0-$((${#runs[@]} - 1))" "$run" --tasks "$tasks"); then
    rm -r "$tasks"
    exit 1
fi
array=${array%%;*}
evaluation=$("${submit[@]}" --dependency="afterok:$array" --kill-on-invalid-dep=yes "$run" \
    eval "${runs[@]}" "$@" --out "$out/eval") || {
    echo "sweep.sh: job $array trains the runs, but their evaluation was refused; run this again when it has ended" >&2
    exit 1
}
echo "Job $array trains ${#runs[@]} runs. Then job ${evaluation%%;*} evaluates them, into $out/eval."
