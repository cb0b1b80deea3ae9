// Loads the plugin for one process, which the wrapper starts. OpenCode takes each export for a plugin.

import { watch } from "./plugin.js"

const { command, passing } = JSON.parse(process.env.OPS_LENT_HOOK ?? "{}")
for (const name of passing ?? []) delete process.env[name] // Not meant for the agent's own commands.

export const OpsConsole = async (instance) => (command ? watch(instance, command) : {})
