// Works through TODO.md in the current folder, with an instant agent that changes one file and one command check that
// passes. Prints how long that took, in ms.
import { readFileSync, writeFileSync } from "node:fs"
import { Loop } from "untilmet"

let turns = 0
const task = {
  goal: "{task.title}",
  workspace: ".",
  doneWhen: '"exit 0" passes',
  agent() {
    writeFileSync("src/0/0.js", `export default ${++turns}\n`)
    return { note: "Done.", usd: 0 }
  },
}
const flow = Loop.flow({
  steps: [{ run: task, forEach: { file: "TODO.md", as: "task", keepGoing: true, tick: true } }],
})

const start = performance.now()
const run = flow.run()
for await (const _ of run);
const exit = await run.done()
const ms = performance.now() - start
if (!exit.verdict?.ok || readFileSync("TODO.md", "utf8").includes("[ ]")) throw new Error(JSON.stringify(exit))
console.log(ms)
