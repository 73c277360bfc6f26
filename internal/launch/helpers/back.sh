#!/bin/sh
# npm's shell. It also runs the install scripts of packages, which stay where they are.
if [ "$npm_lifecycle_event" = npx ]; then
  cd "$TOOLCTL_RETURN_TO" || exit
  export INIT_CWD="$PWD"
  unset npm_config_script_shell
fi
exec /bin/sh "$@"
