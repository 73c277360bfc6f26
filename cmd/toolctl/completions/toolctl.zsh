#compdef toolctl
_toolctl() {
  local -a lines
  lines=(${(f)"$("${${(Q)words[1]}/#\~\//$HOME/}" __complete "${(@Q)words[2,CURRENT-1]}" ":$PREFIX" 2>/dev/null)"})
  if [[ $lines[1] == :files ]]; then
    compset -P '--[^=]#='
    _files
  else
    lines=("${(@)lines/$'\t'/:}")
    _describe toolctl lines
  fi
}

# From $fpath this file is the function's first call; sourced, it only registers it.
if [[ $funcstack[1] == _toolctl ]]; then
  _toolctl "$@"
else
  compdef _toolctl toolctl
fi
