// The lines of a .loop file change what the real programs get, and what they can do.
import { appendFileSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { describe, expect, test } from "vitest"
import { finish } from "../support/library.js"
import { scriptedModel } from "../support/model.js"
import { APPROVE, FIX, loopFile, MODELS, NATIVE, skill } from "./real.js"

const DONE = { text: "Done." }

describe.each(NATIVE)("%s", (program) => {
  const runWith = `run with ${program}`
  const [fast, strong] = MODELS[program]
  const modelsIn = ({ requests }) => requests.map(({ body }) => body.model)

  test("`models:` has the fast one plan, judge and finish, and the strong one act", async () => {
    const model = await scriptedModel([
      { text: "THE_PLAN" },
      FIX,
      DONE,
      // The skill, and then the goal.
      ...[APPROVE, APPROVE],
      { shell: "touch tidy" },
      DONE,
      ...[APPROVE, APPROVE],
    ])
    const { loop } = loopFile([
      runWith,
      `models: fast ${fast}, strong ${strong}`,
      "each cycle: plan, then act, then observe",
      'done when the skill "review" approves',
      "  the bar: it is fixed",
      "also: tidy up",
    ])
    const { ending, reason } = await finish(loop, { env: model.env })
    expect(ending, reason).toBe("met")
    expect(modelsIn(model)).toEqual([fast, strong, strong, fast, fast, fast, fast, fast, fast])
    expect(model.requests[1].raw).toContain("THE_PLAN")
  })

  test("`use skills` names the file, which the worker can read and cannot change", async () => {
    const file = ".claude/skills/tidy/SKILL.md"
    const model = await scriptedModel([{ shell: `echo CHANGED >> ${file}; cat ${file}` }, FIX, DONE])
    const { p, loop } = loopFile([runWith, "use skills: tidy"], { [file]: skill("tidy") })
    expect((await finish(loop, { env: model.env })).ending).toBe("met")
    expect(model.requests[0].raw).toContain(`tidy: ${p.path(file)}`)
    expect(model.requests[1].raw).toContain("SKILL_BODY")
    expect(p.read(file)).toBe(skill("tidy"))
    expect(() => loopFile([runWith, "use skills: tidy"]).loop.run({ env: model.env })).toThrow('no skill "tidy"')
  })

  test("`use tools from` gives the worker alone a server's tools, and refuses a server that is missing or down", async () => {
    const tool = program === "claude" ? { name: "mcp__tickets__next" } : { name: "next", namespace: "mcp__tickets" }
    const call = { tool: { ...tool, input: {} } }
    const model = await scriptedModel([
      call,
      FIX,
      DONE,
      call,
      APPROVE,
      call,
      FIX,
      DONE,
      { text: "Unused.", wait: 5000 },
    ])
    const server = resolve("test/agents/fixtures/mcp-server.mjs")
    const mcpServers = { tickets: { command: "node", args: [server] }, broken: { command: "false", args: [] } }
    writeFileSync(join(model.env.HOME, ".claude.json"), JSON.stringify({ mcpServers }))
    for (const [name, { command, args }] of Object.entries(mcpServers)) {
      const section = `[mcp_servers.${name}]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\n`
      appendFileSync(join(model.env.HOME, ".codex/config.toml"), section)
    }
    const run = (...lines) => finish(loopFile([`${runWith} using "${strong}"`, ...lines]).loop, { env: model.env })
    const use = (name) => `use tools from the "${name}" server`
    const used = await run(use("tickets"), `judged by ${program} using "${strong}"`)
    expect([used.ending, used.of("tool-call")[0].toolName]).toEqual(["met", "mcp__tickets__next"])
    const answered = used.of("tool-result").filter(({ output }) => JSON.stringify(output).includes("TICKET_42"))
    expect(answered.map(({ phase }) => phase)).toEqual(["execute"])
    const unnamed = await run()
    expect(unnamed.ending).toBe("met")
    expect(JSON.stringify(unnamed.of("tool-result"))).not.toContain("TICKET_42")
    await expect(run(use("tikets"))).rejects.toThrow(`no MCP server named "tikets". Did you mean "tickets"?`)
    const down = await run(use("broken"))
    expect([down.ending, down.reason]).toEqual(["error", expect.stringContaining("broken")])
  })
})
