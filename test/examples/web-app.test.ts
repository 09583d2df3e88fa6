// The example runs unchanged, with the real Claude Code as the default agent. The model is scripted.
import { cpSync } from "node:fs"
import { expect, test } from "vitest"
import { scriptedModel } from "../support/model.js"
import { processesWith } from "../support/processes.js"
import { skipWithout } from "../support/toolchains.js"
import { eventsKeptBy, example } from "./copy.js"
import { expectGuideToShow } from "./guide.js"

skipWithout("sandbox", "chromium", "redis", "curl")

const ITEM = `\${escaped(item)}`
const BUTTON = `<form method="post" action="/remove"><button name="item" value="${ITEM}">Remove ${ITEM}</button></form></li>`

test("web-app: Chromium tests the worktree's own server and Redis, with no network", { timeout: 400_000 }, async () => {
  const p = example("web-app")
  cpSync("node_modules/playwright-core", p.path("node_modules/playwright-core"), { recursive: true })
  for (const command of ["init -q -b main", "add -A", "commit -qm Start"]) p.git(...command.split(" "))
  const page = p.read("src/page.js").replace("</li>", () => BUTTON)
  const server = p.read("src/server.js").replace(/^}$/m, '  "/remove": (item) => redis("LREM", "items", "0", item),\n}')
  const look = {
    shell: "curl -s -d item=tea $APP_URL/add; curl -s $APP_URL; redis-cli -p $STORE_PORT LLEN items",
  }
  const model = await scriptedModel([
    look,
    { shell: `cat > src/page.js <<'END'\n${page}END\ncat > src/server.js <<'END'\n${server}END` },
    { text: "Done." },
    look,
    { json: { ok: true, reason: "Met.", evidence: [{ path: "src/server.js", quote: "LREM" }] } },
  ])
  const { code, output } = await p.loop(["run"], { ...model.env, EXAMPLE: p.dir })
  expect(code, output).toBe(0)
  expectGuideToShow("web-app", output)

  const of = await eventsKeptBy(p, model.env)
  expect(of("check").map(({ summary }) => summary)).toEqual(["exit 1, 1 of 2 tests failed", "exit 0, 2 tests passed"])
  const [worker, , judge] = of("tool-result").map((result) => result.output)
  expect(worker).toMatch(/<span>tea<\/span><\/li>.*1$/s)
  expect(judge).toMatch(/Remove tea.*1$/s)
  expect(of("finding")).toEqual([])
  expect(p.git("diff", "--name-only", "main", "remove-items")).toBe("src/page.js\nsrc/server.js")
  expect(p.git("status", "--porcelain")).toBe("")
  expect(processesWith(`EXAMPLE=${p.dir}`)).toEqual([])
})
