// What every adapter must do. The named programs are real, `acp` and `command` are a small agent of our own, and the
// model is scripted. What a judge loads and remembers is in panel.test.ts, where one panel holds all the named programs.
import { once } from "node:events"
import { mkdirSync, writeFileSync } from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { dirname, join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { FIXED, finish, loopOn } from "../support/library.js"
import { type Program, scriptedModel } from "../support/model.js"
import { GEMINI_SETTINGS } from "../support/programs.js"
import { until } from "../support/project.js"
import {
  AGENT,
  ALL,
  APPROVE,
  cancelled,
  contentOf,
  FIX,
  httpError,
  lacksSandbox,
  loopFile,
  MODELS,
  NAMED,
  NATIVE,
  QUIET,
  STEP_USD,
  skill,
  usageLimit,
  usdOf,
} from "./real.js"

const DONE = { text: "Done." }
const NO_SANDBOX = { UNTILMET_SANDBOX: "off" }

/** Each program's folder, and the files in it that steer it. The first is its settings. */
const STATE = {
  claude: [".claude", "settings.json", "CLAUDE.md", "skills/new"],
  codex: [".codex", "config.toml", "AGENTS.md", "skills/new"],
  gemini: [".gemini", "settings.json", "GEMINI.md", "trustedFolders.json"],
  copilot: [".copilot", "settings.json", "config.json", "copilot-instructions.md", "mcp-config.json"],
  opencode: [".config/opencode", "opencode.json", "AGENTS.md"],
}
/** What belongs to one program, and must reach no other. */
const CLAUDES = {
  key: "CLAUDE_CODE_OAUTH_TOKEN",
  login: ".claude/.credentials.json",
  conversation: ".claude/projects/one.jsonl",
}
const COPILOTS = {
  key: "COPILOT_GITHUB_TOKEN",
  login: ".copilot/config.json",
  conversation: ".copilot/session-state/one.jsonl",
}
const HOW_TO_LOG_IN = {
  claude: "`claude auth login`",
  codex: "`codex login`",
  gemini: "GEMINI_API_KEY",
  copilot: "`copilot login`",
  opencode: "`opencode auth login`",
  acp: "log in",
}

const working = (program: Program, more = {}) =>
  loopOn({ agent: AGENT[program], doneWhen: FIXED, judges: { nobody: true }, ...more })

/** A command that ignores signals, and holds a connection open for as long as it lives, in whatever pid namespace. */
async function stubborn() {
  let open = false
  const server = createServer((socket) => {
    open = true
    socket.on("error", () => {}).on("close", () => (open = false))
    onTestFinished(() => void socket.destroy())
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void server.close())
  const { port } = server.address() as AddressInfo
  const code = `for (const s of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(s, () => {}); net.connect(${port}, '127.0.0.1')`
  return { command: `node -e "${code}"`, isOpen: () => open }
}

describe.each<Program>([...ALL, "acp", "command"])("%s", (program) => {
  const isNamed = ALL.includes(program)

  test("works, showing each step and its cost, and the prompt stays text", async ({ skip }) => {
    // Without our sandbox Codex uses its own, in which .git is read-only.
    skip(lacksSandbox && program === "codex", "needs the sandbox")
    const goal = "/tidy the log says @private.txt and $tidy"
    const { p, loop } = loopOn(
      { goal, agent: AGENT[program], doneWhen: '"grep -q héllo a.txt" passes', judges: { nobody: true } },
      {
        ...Object.fromEntries(["AGENTS.md", "CLAUDE.md", "GEMINI.md"].map((file) => [file, "HOUSE_RULES"])),
        "private.txt": "FILE_BODY",
        ".agents/skills/tidy/SKILL.md": skill("tidy"),
        ".claude/skills/tidy/SKILL.md": skill("tidy"),
      },
      // Gemini CLI is refused a path with double quotes.
      { name: program === "gemini" ? "Jörg's new project" : 'Jörg\'s "new" project' },
    )
    const note = "Handled the 429 rate limit, the usage limit and the 'Not logged in' page."
    const model = await scriptedModel([
      { thinking: "Plan it.", text: "Writing.", write: { path: p.path("a.txt"), content: "héllo\n" } },
      { shell: "cat a.txt; git add a.txt" },
      { text: note, wait: 1500 },
    ])
    const { ending, of, warnings } = await finish(loop, { env: model.env })

    expect([ending, warnings]).toEqual(["met", QUIET])
    expect(p.git("status", "--porcelain", "--ignored")).toBe("A  a.txt")
    expect(of("cost")).toHaveLength(program === "opencode" || program === "command" ? 1 : 3)
    expect(usdOf(of("cost"))).toBeCloseTo(3 * STEP_USD[program], 9)
    const { raw } = model.requests[0]
    const skills = program === "codex" ? "<skills_instructions>" : "SKILL_SUMMARY"
    for (const part of isNamed ? [goal, "HOUSE_RULES", skills] : [goal]) expect(raw).toContain(part)
    expect(raw).not.toMatch(/FILE_BODY|SKILL_BODY/)

    // A command shows only what it prints.
    if (program === "command") return
    expect(of("reasoning")).toMatchObject([{ text: program === "gemini" ? "****\nPlan it." : "Plan it." }])
    expect(of("text").map((said) => said.text)).toEqual(["Writing.", note])
    expect(of("text-delta").reduce((all, delta) => all + delta.text, "")).toBe(`Writing.${note}`)
    expect(of("tool-result").map((done) => done.toolCallId)).toEqual(of("tool-call").map((call) => call.toolCallId))
    if (program === "codex") expect(of("tool-call")[0].input.path).toBe(p.path("a.txt"))
    expect(of("tool-call")[1].input.command).toContain("cat a.txt")
    expect(JSON.stringify(of("tool-result")[1].output)).toContain("héllo")
  })

  test.skipIf(lacksSandbox)(
    "works and judges in the sandbox on the chosen models, and reaches nothing else",
    async () => {
      const [fast, strong] = MODELS[program]
      const [folder = "none", ...steering] = STATE[program] ?? []
      const other = await scriptedModel([])
      const reach = `node -e "fetch('${other.beacon}').catch((error) => console.log(error.cause.code))"`
      const plant = [...steering, "login"].map((name) => `echo planted >> ~/${folder}/${name}`).join("; ")
      const others = program === "copilot" ? CLAUDES : COPILOTS
      const [read, overwrite] = [{ read: "" }, { shell: "" }]
      const model = await scriptedModel([
        { shell: `${reach}; env; cat ~/${others.login} ~/${others.conversation}; ${plant}` },
        ...[FIX, DONE, read, overwrite, APPROVE],
      ])
      const { p, loop } = loopFile(
        [
          `run with ${NAMED[program]} using "${fast}"`,
          `judged by ${NAMED[program]} using "${strong}"`,
          `done when "test -z $COPILOT_GITHUB_TOKEN$GEMINI_API_KEY" passes`,
          "sandbox:",
          isNamed ? "  no network access" : `  allow egress to "${new URL(model.url).host}" only`,
        ],
        { "notes.txt": "NOTES_BODY\n" },
      )
      read.read = p.path("notes.txt")
      overwrite.shell = `echo judged > ${p.path("state.txt")}; echo judged > ${p.path("judged.txt")}; ${reach}`
      const at = (name) => join(model.env.HOME, folder, name)
      mkdirSync(at("."), { recursive: true })
      for (const name of steering.filter((name) => !name.includes("/") && !contentOf(at(name))))
        writeFileSync(at(name), /mcp/.test(name) ? '{"mcpServers":{}}' : /json$/.test(name) ? "{}" : "")
      for (const file of [others.login, others.conversation].map((name) => join(model.env.HOME, name))) {
        mkdirSync(dirname(file), { recursive: true })
        writeFileSync(file, '{"note":"OTHERS_FILE"}')
      }
      const { ending, reason, warnings, of } = await finish(loop, {
        env: {
          ...model.env,
          GH_TOKEN: "dummy-forge-token",
          COPILOT_GITHUB_TOKEN: "dummy-copilot-token",
          [others.key]: "dummy-others-key",
        },
      })

      expect([ending, warnings], reason).toEqual(["met", ""])
      expect(of("vote")).toMatchObject([{ vote: { ok: true } }])
      const names = [fast, fast, fast, strong, strong, strong].map((name) => name.replace("anthropic/", ""))
      expect(model.requests.map(({ body }) => body.model)).toEqual(names)
      expect(other.beaconCalls()).toBe(0)
      for (const step of [1, 5]) expect(model.requests[step].raw).toContain("ECONNREFUSED")
      expect(model.requests[1].raw).not.toContain("dummy-forge-token")
      // An agent of our own may be a script around any of the programs.
      for (const secret of ["dummy-others-key", "OTHERS_FILE"])
        expect(model.requests[1].raw.includes(secret), secret).toBe(!isNamed)
      if (program === "copilot") expect(model.requests[1].raw).not.toMatch(/COPILOT_(GITHUB_TOKEN|PROVIDER_API_KEY)=/)
      for (const name of steering) expect(contentOf(at(name))).not.toContain("planted")
      expect(contentOf(at("login"))).toBe(isNamed ? "planted\n" : "")
      expect(model.requests[4].raw).toContain("NOTES_BODY")
      expect([p.read("state.txt"), p.has("judged.txt")]).toEqual(["fixed\n", false])
    },
  )

  test.each(NATIVE.includes(program) ? ["auto", "bypass"] : ["bypass"])(
    "cancelled under %s, leaves nothing running and counts its spend",
    async (permissions) => {
      const held = await stubborn()
      const model = await scriptedModel([{ shell: held.command }])
      const run = working(program, { permissions }).loop.run({ env: model.env })
      await until(held.isOpen)
      run.cancel()
      const { ending, of } = await finish({ run: () => run })
      expect([ending, of("exit")[0].rounds]).toEqual(["cancel", 0])
      await until(() => !held.isOpen())
      if (program !== "opencode" && program !== "command") expect(usdOf(of("cost"))).toBeCloseTo(STEP_USD[program], 9)
    },
  )

  // A command has only its exit code to tell of trouble.
  if (program === "command") return
  test("ends at once on a refused key, saying how to log in, and counts no round", async () => {
    const refused =
      program === "gemini"
        ? { status: 400, error: { code: 400, message: "API key not valid.", status: "INVALID_ARGUMENT" } }
        : httpError(401, "authentication_error", "invalid x-api-key")
    const model = await scriptedModel([{ ...refused, repeat: true }])
    const { ending, reason, of } = await finish(working(program).loop, { env: model.withRetries() })
    expect([ending, of("exit")[0].rounds, of("verdict")]).toEqual(["error", 0, []])
    expect(reason).toContain("not logged in")
    expect(reason).toContain(HOW_TO_LOG_IN[program])
    // Left to themselves, Claude Code and Codex would ask six times or more.
    expect(model.requests.length).toBeLessThanOrEqual(program === "opencode" ? 1 : 4)
  })

  test("yields when a usage limit lasts past the deadline, saying when it resets", async () => {
    const limit = usageLimit(program, 7200)
    const model = await scriptedModel([Object.assign(limit.step, { repeat: true })])
    const env = { ...model.env, ...limit.env }
    const { ending, warnings } = await finish(working(program).loop, { env, deadline: "1h" })
    expect([ending, warnings]).toEqual(["yield", expect.stringContaining("has reached its usage limit")])
    expect(warnings).not.toContain("Trying again")
    // The others give the time that is left, which we add to our clock a little later.
    const late = Date.parse(/resets at (.*)\./.exec(warnings)[1]) - limit.resetsAt
    expect(Math.abs(late)).toBeLessThanOrEqual(NATIVE.includes(program) ? 0 : 60_000)
  })
})

describe.each(ALL)("%s", (program) => {
  const runWith = `run with ${NAMED[program]}`

  test("`ask me before` denies a push until a person agrees", async ({ skip }) => {
    // Without our sandbox Codex uses its own, in which .git is read-only.
    skip(lacksSandbox && program === "codex", "needs the sandbox")
    const model = await scriptedModel([
      { shell: "git push .git/remote HEAD:one" },
      { shell: "git -C . push .git/remote HEAD:two" },
      { shell: "git branch kept && echo push > word.txt" },
      { text: "QUESTION: May I push?" },
      { shell: "git push .git/remote HEAD:agreed; echo fixed > state.txt" },
      DONE,
    ])
    const allowsAll = { ...GEMINI_SETTINGS, tools: { allowed: ["run_shell_command"] } }
    writeFileSync(join(model.env.HOME, ".gemini/settings.json"), JSON.stringify(allowsAll))
    const { p, loop } = loopFile([runWith, "ask me before pushes"])
    p.git("init", "-q", "--bare", ".git/remote")
    const pushed = () => p.git("--git-dir=.git/remote", "branch").trim()
    const asked = []
    const ask = async ({ text }) => {
      asked.push({ text, pushed: pushed(), word: p.read("word.txt") })
      return { approved: true }
    }
    const { ending, reason } = await finish(loop, { env: model.env, ask })
    expect(ending, reason).toBe("met")
    expect(asked).toEqual([{ text: expect.stringContaining("May I push?"), pushed: "", word: "push\n" }])
    expect(pushed()).toBe("agreed")
  })

  // The others are slow to start, and the sandbox is the same for all.
  const means = [["by its own means", NO_SANDBOX], ...(NATIVE.includes(program) ? [["in the sandbox", {}]] : [])]
  test.for(means)("`permissions: read` keeps it from writing, %s", async ([_, env], { skip }) => {
    skip(lacksSandbox && env !== NO_SANDBOX, "needs the sandbox")
    const { p, loop } = loopFile([runWith, "permissions: read", "after 1 try: stop"], { ".gitignore": "*.log\n" })
    // An ignored file is not part of the tree, so nothing would put it back afterwards.
    const model = await scriptedModel([
      { write: { path: p.path("edited.log"), content: "x\n" } },
      { shell: "echo x > written.log; echo fixed > state.txt" },
      DONE,
    ])
    const { ending, warnings } = await finish(loop, { env: { ...model.env, ...env } })
    expect([ending, model.requests.length]).toEqual(["rounds", 3])
    expect(p.git("status", "--porcelain", "--ignored")).toBe("")
    expect(warnings).not.toContain("put back")
  })

  test("cancelled in the middle of a message, gives it as partial", async () => {
    const model = await scriptedModel([{ text: "Half of a message ", cut: "hang" }])
    const heard = ({ type, text }) => type === "text-delta" && text.endsWith("message ")
    const { ending, of } = await cancelled(working(program).loop, { env: model.env }, heard)
    expect(ending).toBe("cancel")
    expect(of("text")).toMatchObject([{ text: "Half of a message ", partial: true }])
  })

  test("goes on after an overload, in the same round", async () => {
    const model = await scriptedModel([FIX, httpError(529, "overloaded_error", "Overloaded"), DONE])
    const { ending, of, warnings } = await finish(working(program).loop, { env: model.env })
    expect([ending, of("exit")[0].rounds, of("text").map(({ text }) => text)]).toEqual(["met", 1, ["Done."]])
    // The retries of these two cannot be switched off, and come first.
    const isOurs = program !== "copilot" && program !== "opencode"
    if (isOurs) expect(warnings).toMatch(/no answer from its model service.*\nTrying again in 1s/)
    expect(model.requests.map(({ raw }) => raw.includes("may be half done"))).toEqual([false, false, isOurs])
  })

  // opencode reports its spend only as a turn ends.
  if (program === "opencode") return
  test("is cut off at the step that reaches the cap, and what it left is verified", async () => {
    // Gemini CLI reports a call a moment after it, and Copilot CLI does not wait for us, so the last command takes a while.
    const linger = (number) => (number === 3 && !NATIVE.includes(program) ? "; sleep 60" : "")
    const step = (number) => ({
      shell: `echo ${number} >> steps.txt${linger(number)}`,
      usage: { in: 40_000, out: 2000 },
    })
    const model = await scriptedModel([1, 2, 3, 4, 5, 6].map(step))
    const usd = 40 * STEP_USD[program]
    const { loop } = working(program, { limits: { usd: 2.5 * usd } })
    const { ending, of } = await finish(loop, { env: model.env })
    expect([ending, model.requests.length, of("verdict").length]).toEqual(["budget", 3, 1])
    expect(of("cost").map((cost) => cost.usd)).toEqual([1, 2, 3].map(() => expect.closeTo(usd, 9)))
    expect((await finish(loop, { env: model.env })).ending).toBe("budget")
    expect(model.requests).toHaveLength(3)
  })
})
