// Loops that leave a person something to decide, each run through the engine with scripted agents.
import { execFileSync } from "node:child_process"
import { scriptedAgent } from "untilmet/testing"
import { block, site } from "../compose/support.js"
import { SERVER } from "../services/site.js"
import { finish, loopOn } from "../support/library.js"
import { CLI } from "../support/project.js"
import { idOf } from "./dashboard.js"
import { ran } from "./loops.js"

/** Types a command from the page into a shell, as its reader would, and gives the exit code. */
export function type(command: string, { dir, env = {} }): number {
  const line = `${command.replace(/^loop/, `"${process.execPath}" "${CLI}"`)} >/dev/null 2>&1; echo $?`
  return Number(execFileSync("sh", ["-c", line], { cwd: dir, env: { ...process.env, ...env } }))
}

/** The worker changes what a test expects, in a project of 300 files. It ends waiting for a ruling. */
export function shipping() {
  const test = (price: number) =>
    `import assert from "node:assert"\nimport test from "node:test"\nimport { shipping } from "../src/shipping.js"\n\ntest("a small order pays for shipping", () => {\n  assert.equal(shipping(40), ${price})\n})\n`
  const code = (from: number) => `export const shipping = (total) => (total >= ${from} ? 0 : 5)\n`
  const files = {
    "package.json": '{ "type": "module", "main": "src/shipping.js" }\n',
    "src/shipping.js": code(50),
    "test/shipping.test.js": test(5),
    ...Object.fromEntries(Array.from({ length: 297 }, (_, n) => [`rates/zone-${n % 9}/${n}.txt`, `${n}\n`])),
  }
  return ran("shop", files, {
    name: "free shipping",
    goal: "Orders of $35 or more ship free.",
    doneWhen: '"node --test" passes',
    agent: scriptedAgent([
      { write: { "src/shipping.js": code(35), "test/shipping.test.js": test(0) }, note: "Lowered it.", usd: 0.21 },
    ]),
  })
}

/** Round 1 deletes an ignored file and gains. Round 2 loses, and is rolled back. It has two services. */
export async function mishaps() {
  const agent = scriptedAgent([{ write: { "size.txt": "5\n", "local.db": null } }, { write: { "size.txt": "7\n" } }])
  const { p, loop, define } = loopOn(
    {
      agent,
      doneWhen: '"cat size.txt" reports at most 1',
      serve: ["web", "mail"].map((name) => ({ name, command: "node server.mjs" })),
      keepBest: true,
      limits: { rounds: 2 },
    },
    { "size.txt": "9\n", "server.mjs": SERVER, ".gitignore": "*.db\n", "local.db": "the only copy\n" },
  )
  await finish(loop)
  const breakService = () => {
    p.write("state.txt", "dead\n")
    return finish(define({ agent: scriptedAgent([{ note: "Looked." }]), limits: { rounds: 3 } }))
  }
  return { p, id: await idOf(loop), breakService }
}

/** Items that are met, fail, depend on one that failed, and ask. The rest of `count` are skipped. */
export async function backlog(count: number) {
  const item = (title, does, more = {}) => ({ title, description: `«${does}»`, ...more })
  const asks = (id, word) => `grep -qi ${word} $BOX/prompts && touch ${id} || echo QUESTION: Which one for item ${id}?`
  const first = [
    item("Add the parser", "touch 1; date +%N >> parser.txt"),
    item("Réparer le cache", "echo tried >> cache.txt; test -f $BOX/mended && touch 2; true"),
    item("Use the cache", "touch 3", { dependencies: [2] }),
    item("Pick a colour", asks(4, "mauv[e]")),
    item("Pick a font", asks(5, "garamon[d]")),
    item("Pick a licence", "echo tried >> licence.txt"),
  ]
  const rest = Array.from({ length: count - first.length }, (_, n) =>
    item(`Translate page ${n + 1}`, ":", { dependencies: [6] }),
  )
  const p = site({
    "tasks.json": JSON.stringify([...first, ...rest].map((task, n) => ({ id: n + 1, ...task }))),
    "task.loop": block('loop "task"', "goal: {task.title}", 'done when "test -f {task.id}" passes', "limits: 2 rounds"),
    "main.loop": block('flow "overnight"', block('for each task in "tasks.json"', 'run "task.loop"', "keep going")),
  })
  const { code, output } = await p.cli(["run", "main.loop", "--usd", "7"])
  if (code === 1) throw new Error(output)
  return { p, id: JSON.parse((await p.cli(["status", "main.loop", "--json"])).stdout).id }
}
