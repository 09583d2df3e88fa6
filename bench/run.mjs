// `npm run bench [-- NAME…]`: builds, then runs each benchmark in turn. It fails if any target is missed.
import { spawnSync } from "node:child_process"
import { cpus } from "node:os"

const ALL = [
  "engine",
  "backlog",
  "snapshot",
  "roles",
  "saving",
  "large-file",
  "size",
  "judges",
  "copies",
  "parse",
  "dashboard",
  "targets",
  "prompts",
]
const node = (...args) => spawnSync(process.execPath, args, { stdio: "inherit" }).status === 0

if (!node("scripts/build.mjs")) process.exit(1)
console.log(`${cpus().length} × ${cpus()[0].model}, ${process.platform}, Node ${process.version}`)
for (const name of process.argv.length > 2 ? process.argv.slice(2) : ALL) {
  console.log(`\n# ${name}`)
  if (!node(`bench/${name}.mjs`)) process.exitCode = 1
}
