// Preloaded into a command: kills it with SIGKILL just before its DIE_AT-th rename, link or copy of a staged file.
const fs = require("node:fs")

let left = Number(process.env.DIE_AT)
for (const name of ["renameSync", "linkSync", "copyFileSync", "mkdirSync", "rmSync"]) {
  if (process.env.DIE_IN && !process.env.DIE_IN.includes(name)) continue
  const real = fs[name]
  fs[name] = (...args) => {
    if (/\.untilmet-/.test(args.slice(0, 2).join()) && --left === 0) process.kill(process.pid, "SIGKILL")
    return real(...args)
  }
}
