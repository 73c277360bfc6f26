# fish completion for toolctl
function __toolctl_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -e words[1]
    command -q $program; or return
    set -l lines (command $program __complete $words ":$current" 2>/dev/null)
    if test "$lines[1]" = :files
        # An unknown command gets fish's own completion of file names.
        complete -C "__toolctl_files $current"
    else
        string join \n -- $lines
    end
end
complete -c toolctl -f -a '(__toolctl_complete)'
