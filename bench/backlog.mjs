// The engine's time for each item of a list, which is kept going through and ticked off. Run with: node bench/backlog.mjs [items]
import { execFileSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { reportRatio, scratch, timeInTurns } from "./measure.mjs"

const [SHORT, LONG] = [20, Number(process.argv[2] ?? 2000)]
const { folder, env } = scratch()
const driver = fileURLToPath(new URL("backlog-driver.mjs", import.meta.url))

/** The whole run, from reading the list to the end of the final check, divided by its items. */
function msForEachItem(name, items) {
  const cwd = folder(name)
  for (let n = 0; n < 50; n++) writeFileSync(join(folder(`${name}/src/${n % 5}`), `${n}.js`), `export default ${n}\n`)
  writeFileSync(join(cwd, "TODO.md"), Array.from({ length: items }, (_, n) => `- [ ] Do task ${n}\n`).join(""))
  execFileSync("sh", ["-c", "git init -q && git add -A && git -c user.name=b -c user.email=b@b commit -qm start"], {
    cwd,
    env,
  })
  return (
    JSON.parse(
      execFileSync(process.execPath, [driver], { cwd, env: { ...env, UNTILMET_HOME: folder(`${name}-state`) } }),
    ) / items
  )
}

// Short lists before and after the long one, so that a busy moment does not fall on one side alone.
const before = msForEachItem("before", SHORT)
const long = msForEachItem("long", LONG)
const short = (before + msForEachItem("after", SHORT)) / 2
const [node] = timeInTurns([{ args: ["-e", "0"] }], env)

reportRatio(`Time for each of ${LONG} items`, long, `each of ${SHORT}`, short, 1.3)
reportRatio(`Time for each of ${SHORT} items`, short, "node -e 0", node, 4)
reportRatio(`Time for each of ${LONG} items`, long, "node -e 0", node, 4)
