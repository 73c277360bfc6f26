# Stands before the command of a runner that away.sh started, and runs that in the project.
cd "$TOOLCTL_RETURN_TO" || exit
unset TOOLCTL_RETURN_TO
exec "$@"
