// Loaded before a package runner, its install scripts and its server. Only the server is to leave the empty folder.
const { realpathSync } = require("node:fs");
const { join } = require("node:path");

const { env } = process;
const folder = env.TOOLCTL_RETURN_TO;
// A runner names itself to what it starts. Bun runs JavaScript only when it is the server.
const isRunner = !env.npm_config_user_agent && !process.versions.bun;

function isIn(path) {
  return realpathSync(process.cwd()) === realpathSync(path);
}

// Takes the first option that names this file out of a variable, so that the server's children do without it.
function forget(variable, option) {
  const rest = (env[variable] || "").replace(option, "");
  if (rest) {
    env[variable] = rest;
  } else {
    delete env[variable];
  }
}

if (folder && !isRunner && (isIn(join(__dirname, "empty")) || isIn(folder))) {
  process.chdir(folder);
  env.PWD = folder;
  env.INIT_CWD = folder;
  delete env.TOOLCTL_RETURN_TO;
  forget("NODE_OPTIONS", /--require "[^"]*back\.cjs" ?/);
  forget("BUN_OPTIONS", /--preload=\S*back\.cjs ?/);
}
