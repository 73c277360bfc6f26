# Starts a package runner in an empty folder, where it finds no packages and no settings of a project.
# back.sh, back.cjs or then.sh takes the server that it starts to the folder that this was started in.
helpers=${0%/*}
export TOOLCTL_RETURN_TO="$PWD"
cd "$helpers/empty" || exit
unset npm_config_user_agent
case ${1##*/} in
uv) exec "$@" ;;
npm | npx) export npm_config_script_shell="$helpers/back.sh" ;;
bun | bunx) export BUN_OPTIONS="--preload=../back.cjs${BUN_OPTIONS:+ $BUN_OPTIONS}" ;;
esac
export NODE_OPTIONS="--require \"$helpers/back.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
exec "$@"
