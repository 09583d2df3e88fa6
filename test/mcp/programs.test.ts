// The real Claude Code and Codex as clients, against the scripted model.
import { execFileSync, spawn } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { afterEach, describe, expect, test } from "vitest"
import { scriptedModel } from "../support/model.js"
import { CLI, project, until } from "../support/project.js"
import { scriptedLoop } from "../support/scripts.js"
import { stopRuns } from "./client.js"

const FIXED = 'done when "grep -q fixed state.txt" passes'
const DONE = { text: "Done." }
const PRINT_MODE = {
  claude: ["-p", "--allowedTools", "mcp__loop"],
  codex: ["exec", "-s", "workspace-write", "-"],
}

afterEach(stopRuns)

describe.each(["claude", "codex"] as const)("%s", (program) => {
  const call = (name: string, input = {}) => ({
    tool: program === "claude" ? { name: `mcp__loop__${name}`, input } : { name, namespace: "mcp__loop", input },
  })

  /** Adds the server as docs/mcp.md says. Codex passes on only the variables that are named. */
  function addServer(env: Record<string, string>, passed: string[]) {
    const scope = program === "claude" ? ["--scope", "user"] : []
    execFileSync(program, ["mcp", "add", ...scope, "loop", "--", process.execPath, CLI, "mcp"], { env, stdio: "pipe" })
    const config = join(env.HOME, ".codex/config.toml")
    const more = `$&\nenv_vars = ${JSON.stringify(passed)}\ndefault_tools_approval_mode = "approve"`
    writeFileSync(config, readFileSync(config, "utf8").replace("[mcp_servers.loop]", more))
  }

  test("a person's conversation drafts a loop and starts one, which outlives the program", async () => {
    const p = scriptedLoop({
      lines: [FIXED],
      worker: "until test -f $S/go; do sleep 0.05; done; echo fixed > state.txt",
    })
    const proposal = { loop: `loop "x":\n  goal: it is fixed\n  ${FIXED}`, scorecard: [], neverMet: "", notes: "" }
    const model = await scriptedModel([
      call("draft", { goal: "fix it", file: "new.loop", agent: program }),
      { json: proposal },
      call("start", { loop: "main.loop" }),
      call("watch", { loop: "main.loop" }),
      DONE,
    ])
    addServer(model.env, ["UNTILMET_HOME", "UNTILMET_SANDBOX", "SCRIPTED_MODEL_KEY"])
    const child = spawn(program, PRINT_MODE[program], { cwd: p.dir, env: model.env })
    child.stdin.end("Fix it with a loop.")
    const output = await Promise.all([text(child.stdout), text(child.stderr)])
    const told = model.requests.at(-1)?.raw
    for (const words of ["Wrote new.loop", "Started.", "main: running"]) expect(told, `${output}`).toContain(words)
    expect(p.read("new.loop")).toContain("it is fixed")

    const state = async () => JSON.parse((await p.loop(["status", "main.loop", "--json"])).stdout).state
    expect(await state()).toBe("running")
    p.touch("go")
    await until(async () => (await state()) !== "running")
    expect(await state()).toBe("met")
  })

  test("a worker with no sandbox can neither start a loop nor steer its own", async () => {
    const calls = [call("start", { loop: "other.loop" }), call("say", { loop: "fix.loop", note: "x" }), call("stop")]
    const model = await scriptedModel([...calls, { shell: "echo fixed > state.txt" }, DONE])
    addServer(model.env, ["UNTILMET_HOME"])
    const loop = (...lines: string[]) => ['loop "x":', "goal: fix it", FIXED, "judged by nobody", ...lines].join("\n  ")
    const p = project({
      "state.txt": "broken\n",
      "fix.loop": loop(`run with ${program}`, 'use tools from the "loop" server'),
      "other.loop": loop('run with the command "true"'),
    })
    const { code, output } = await p.loop(["run", "fix.loop", "--no-sandbox"], model.env)
    expect(code, output).toBe(0)
    expect(model.requests.at(-1)?.raw.match(/this is a turn inside a loop's run/g)).toHaveLength(3)
    expect(JSON.parse((await p.loop(["status", "other.loop", "--json"])).stdout).state).toBe("new")
  })
})
