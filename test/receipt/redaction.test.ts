import { readdirSync, readFileSync } from "node:fs"
import { createServer } from "node:http"
import { join, relative } from "node:path"
import { text } from "node:stream/consumers"
import { expect, onTestFinished, test } from "vitest"
import { project } from "../support/project.js"

/** One is known by its variable's name, the other only by its shape. */
const FROM_ENV = "plain-words-9f3a71c2"
const SHAPED = ["ghp", "Zq8Lm2Xv7Rt4Kp1Wn6Yb3Hc9Jd5Fs0Ga2Ue7"].join("_")

const CONFIG = (url) => `import { appendFileSync } from "node:fs"
const judge = async ({ prompt }) => {
  appendFileSync("../prompts.txt", prompt)
  return { ok: true, reason: "judge saw " + process.env.DEPLOY_TOKEN }
}
export default { goal: "Mend it", workspace: ".", agent: { command: "sh worker.sh" },
  doneWhen: ['"sh scripts/check.sh" passes', '"node --test" passes'],
  judges: { panel: [judge] }, notify: [{ webhook: "${url}" }] }`

const SAY = 'echo "$0 says $DEPLOY_TOKEN $(cat .env)"; echo "$0 warns $DEPLOY_TOKEN" >&2'
const testFile = (more) => `const { test } = require("node:test")\ntest("a", () => {})\n${more}`

test("a secret that a worker and a check print is stored and shown nowhere", async () => {
  const posts: string[] = []
  const server = createServer(async (request, response) => {
    posts.push(await text(request))
    response.end()
  })
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening))
  onTestFinished(() => void server.close())
  const p = project({
    "loop.config.mjs": CONFIG(`http://127.0.0.1:${server.address().port}/hook`),
    ".gitignore": ".env\n",
    ".env": SHAPED,
    // In round 2 it also writes the secret into the tree, and drops a test that has it in its name.
    "worker.sh": `${SAY}
printf 'split %s' "\${DEPLOY_TOKEN%-*}"; sleep 0.1; echo "-\${DEPLOY_TOKEN##*-}"
if [ "$LOOP_ROUND" = 2 ]; then echo "wrote $DEPLOY_TOKEN" > done.txt; sed -i /DEPLOY/d a.test.js; fi`,
    "scripts/check.sh": `${SAY}; test -f done.txt`,
    "a.test.js": testFile('test("uses " + process.env.DEPLOY_TOKEN, () => {})\n'),
  })
  const env = { DEPLOY_TOKEN: FROM_ENV, UNTILMET_HOME: p.path("../state") }
  const seen: Record<string, string> = {}
  const codes = []
  for (const command of [
    "run -n 1 --debug",
    "receipt",
    "check",
    "run --debug --json",
    "check --since HEAD",
    "receipt --json",
    "status",
    "log",
  ]) {
    // Reading needs no help from the environment that the run had.
    const { code, output } = await p.loop(
      command.split(" "),
      /^(run|check)/.test(command) ? env : { ...env, DEPLOY_TOKEN: "" },
    )
    seen[command] = output
    codes.push(code)
  }
  expect(codes).toEqual([7, 4, 4, 0, 0, 0, 0, 0])

  // Snapshots and saves are copies of the user's own files, and must stay exact to be restored.
  for (const entry of readdirSync(env.UNTILMET_HOME, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name)
    if (entry.isFile() && !/snapshots\.git|saved.copies/.test(path))
      seen[relative(env.UNTILMET_HOME, path)] = readFileSync(path, "utf8")
  }
  Object.assign(seen, { prompts: p.read("../prompts.txt"), notifications: posts.join("\n") })
  const leaks = Object.keys(seen).filter((place) => seen[place].includes(FROM_ENV) || seen[place].includes(SHAPED))
  expect(leaks).toEqual([])

  // Each place did get the text around the secret.
  const carriers = {
    "^run -n": "worker.sh says [redacted] [redacted]",
    "^run --debug": "split [redacted]",
    "^check$": "check.sh says [redacted]",
    "^receipt --json": "judge saw [redacted]",
    "journal.jsonl": "check.sh says [redacted]",
    "events.jsonl": "worker.sh warns [redacted]",
    "notes/round-1": "worker.sh says [redacted]",
    "check-.*log": "check.sh warns [redacted]",
    "^prompts": "wrote [redacted]",
    "^notifications": "judge saw [redacted]",
  }
  for (const [place, words] of Object.entries(carriers)) {
    const texts = Object.entries(seen).flatMap(([name, content]) => (new RegExp(place).test(name) ? [content] : []))
    expect(texts.join("\n"), place).toContain(words)
  }
})
