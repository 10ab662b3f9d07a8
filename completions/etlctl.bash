# shellcheck shell=bash
# bash completion for etlctl, which knows the choices itself: see --complete in etlctl(1).

# Sets `words` to the command's words, and `current` to the index of the one at the cursor, of which
# $1 is typed. Unlike COMP_WORDS, they are whole around = and :, and have lost their quotes.
_etlctl_words() {
    local line=" $COMP_LINE" i word last=-1
    for i in "${!COMP_WORDS[@]}"; do
        word=${COMP_WORDS[i]}
        [[ $line != [[:space:]]* ]] || words[++last]=
        [[ -z $word ]] || line=${line#*"$word"}
        if ((i == COMP_CWORD)); then
            current=$last
            if [[ -z $1 && -n ${word#[=:]} ]]; then
                words[++last]= # between spaces, bash points at the next word
            elif [[ $word != [=:] ]]; then
                word=$1
            fi
        fi
        words[last]+=$word
    done
    words=("${words[@]/#\~\//$HOME/}")
    words=("${words[@]//[\\\"\']/}")
}

_etlctl() {
    local words=() current=0 paths kept choice
    COMPREPLY=()
    _etlctl_words "$2"
    {
        read -r paths && IFS= read -r kept || return 0
        # Readline replaces only what follows the last = or :, which is $2.
        kept=${kept##*[=:]}
        while IFS=$'\t' read -r choice _; do
            COMPREPLY+=("$kept$choice")
        done
    } < <("${words[0]}" --complete $((current - 1)) "${words[@]:1}" 2>/dev/null)

    [[ $paths != nothing ]] || return 0
    compopt -o filenames
    case $paths in
    files) mapfile -t COMPREPLY < <(compgen -f -- "$2") ;;
    folders) mapfile -t COMPREPLY < <(compgen -d -- "$2") ;;
    topologies)
        mapfile -t COMPREPLY < <(compgen -d -- "$2" || :; compgen -f -- "$2" | grep -iE '\.ya?ml$')
        ;;
    esac
}

complete -F _etlctl etlctl
