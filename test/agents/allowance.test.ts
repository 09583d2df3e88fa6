// `limits: 80% of the allowance`, on the real programs with made-up logins, and a scripted model.
import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Loop } from "untilmet"
import { expect, test } from "vitest"
import { finish } from "../support/library.js"
import { type Step, scriptedModel } from "../support/model.js"
import { project } from "../support/project.js"
import { APPROVE, FIX, loopFile } from "./real.js"

const DONE = { text: "Done." }
const SHARE = "limits: 80% of the allowance"
const inSeconds = (seconds: number) => Math.ceil(Date.now() / 1000) + seconds

/** A step whose headers tell Claude Code how much of the week is used. */
function using(used: number, step: Step, reset = inSeconds(86_400)): Step {
  const fields = {
    status: "allowed",
    "5h-utilization": 0.1,
    "5h-reset": inSeconds(600),
    "7d-utilization": used,
    "7d-reset": reset,
  }
  const headers = Object.entries(fields).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, `${value}`])
  return { ...step, headers: Object.fromEntries(headers) }
}

/** Logs both programs in to a subscription. `codexUses` sets what Codex's service says of the week. */
function subscribed(model: Awaited<ReturnType<typeof scriptedModel>>) {
  const folder = join(model.env.HOME, ".codex")
  const claims = {
    exp: inSeconds(864_000),
    "https://api.openai.com/auth": { chatgpt_account_id: "a", chatgpt_plan_type: "plus" },
  }
  const token = `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.dummy`
  const tokens = { id_token: token, access_token: token, refresh_token: "dummy", account_id: "a" }
  writeFileSync(join(folder, "auth.json"), JSON.stringify({ auth_mode: "chatgpt", tokens, last_refresh: new Date() }))
  const config = readFileSync(join(folder, "config.toml"), "utf8").replace(/^env_key.*/m, "requires_openai_auth = true")
  writeFileSync(join(folder, "config.toml"), `chatgpt_base_url = "${model.url}/backend-api"\n${config}`)
  const origin = model.url.replace("http", "https")
  model.pages["/backend-api/wham/accounts/check"] = () => ({
    accounts: [{ id: "a", workspace_backend_origin: origin, account_routing_override: "NO_CONSTRAINT" }],
  })
  const window = (used_percent, days, reset_at) => ({
    used_percent,
    limit_window_seconds: days * 86_400,
    reset_after_seconds: 1,
    reset_at,
  })
  const codexUses = (used: () => number) => {
    model.pages["/backend-api/wham/usage"] = () => ({
      plan_type: "plus",
      rate_limit: {
        ...{ allowed: true, limit_reached: false },
        ...{ primary_window: window(5, 1, inSeconds(600)), secondary_window: window(used(), 7, inSeconds(86_400)) },
      },
    })
  }
  const env = {
    ...{ ...model.env, ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: `dummy-${model.url.split(":")[2]}` },
    CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${model.url}/token`,
  }
  return { env, codexUses }
}

test("a turn that reaches the share finishes, and no later one starts, in this run or the next", async () => {
  const model = await scriptedModel([using(0.79, FIX), using(0.8, { shell: "true" }), using(0.81, DONE)])
  const { env } = subscribed(model)
  const { loop } = loopFile(["run with claude", SHARE], {}, { judge: true })
  for (const _ of ["this run", "the next"]) {
    const { ending, warnings } = await finish(loop, { env, deadline: "1h" })
    expect([ending, model.requests.length]).toEqual(["yield", 3])
    expect(warnings).toContain("Claude Code has used 81% of its 7d allowance, and this loop stops at 80%.")
  }
  expect(readdirSync(join(process.env.UNTILMET_HOME, "allowance"))).toHaveLength(1)
})

test("each program hands over once its share is used, and Codex is asked at no cost", async () => {
  const model = await scriptedModel({
    claude: [using(0.9, { shell: "sleep 600" }), APPROVE],
    codex: [FIX, DONE, APPROVE],
  })
  const { env, codexUses } = subscribed(model)
  codexUses(() => (model.from("codex").length < 2 ? 79 : 80))
  const { p, loop } = loopFile(["run with claude, or else codex", "judged by codex, or else claude", SHARE])
  const { ending, warnings } = await finish(loop, { env, deadline: "1h" })
  expect([ending, p.read("state.txt")]).toEqual(["yield", "fixed\n"])
  expect(model.requests.map(({ program }) => program)).toEqual(["claude", "codex", "codex"])
  expect(warnings).toContain("Codex has used 80% of its 7d allowance")
})

test("one part's share holds back neither a part that has more, nor a final check whose worker has none", async () => {
  const model = await scriptedModel({
    claude: [using(0.85, { shell: "sleep 600" }), using(0.85, { shell: "touch two" }), using(0.85, DONE)],
    codex: [{ shell: "touch one" }, DONE],
  })
  const { env, codexUses } = subscribed(model)
  codexUses(() => 10)
  const stage = (name: string, ...lines: string[]) =>
    [`  stage "${name}":`, "goal: Do it", `done when "test -f ${name}" passes`, "judged by nobody", ...lines].join(
      "\n    ",
    )
  const stages = [
    stage("one", "run with claude, or else codex", SHARE),
    stage("two", "run with claude", "limits: 90% of the allowance"),
    stage("three", 'run with the command "test -f three && touch one || mv one three"'),
  ]
  const p = project({ "main.loop": `pipeline "shares":\n${stages.join("\n")}\n` })
  const { ending, reason } = await finish(Loop.load(p.path("main.loop")), { env, deadline: "1h" })
  expect(ending, reason).toBe("met")
})

test("a reset is waited for, and an answer that was paid for stands", async () => {
  const first: Step = { wait: () => Object.assign(first, using(0.9, { shell: "sleep 600" }, inSeconds(3))) }
  const model = await scriptedModel([first, using(0, FIX), using(0, DONE), using(0.95, APPROVE)])
  const { loop } = loopFile(["run with claude", SHARE], {}, { judge: true })
  const { ending, warnings, of } = await finish(loop, { env: subscribed(model).env })
  expect([ending, of("exit")[0].rounds]).toEqual(["met", 1])
  expect(warnings).toMatch(/90% of its 7d allowance[\s\S]*Trying again/)
})

test("the line is refused for an agent or a login that reports no allowance", async () => {
  const model = await scriptedModel([{ ...FIX, repeat: true }])
  const { env } = subscribed(model)
  const byKey = (await scriptedModel([])).env
  for (const [lines, itsEnv] of [
    [["run with claude"], byKey],
    [["run with codex"], byKey],
    [['run with claude, or else the command "true"'], env],
    [["run with claude", 'judged by the acp agent "true"'], env],
  ] as const)
    expect(() => loopFile([...lines, SHARE]).loop.run({ env: itsEnv })).toThrow("reports no allowance")
  // As behind a gateway, which only a turn can show.
  const { ending, reason } = await finish(loopFile(["run with claude", SHARE]).loop, { env })
  expect([ending, reason]).toEqual(["error", expect.stringContaining("reports no allowance")])
  expect(model.requests.length).toBeLessThan(5)
})
