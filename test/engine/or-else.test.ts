// `or else` and `when stalled`, with functions and commands as the agents.
import { Agent } from "untilmet"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { churn, FIXED, finish, fix, loopOn, no, yes } from "../support/library.js"
import { project } from "../support/project.js"
import { OK, scriptedLoop } from "../support/scripts.js"

const down = () => scriptedAgent([{ crash: "It is down." }])
const rounds = (agent) => agent.calls.map(({ round }) => round)

describe("or else", () => {
  test("an agent that fails is passed over for a while, and then has its place again", async () => {
    const realNow = Date.now
    const later = (ctx) => {
      const clock = vi.spyOn(Date, "now").mockImplementation(() => realNow() + 61_000)
      onTestFinished(() => clock.mockRestore())
      return churn(ctx)
    }
    const agent = scriptedAgent([{ write: { "half.txt": "x" }, usd: 0.25, crash: "It is down." }, fix])
    const [second, third] = [down(), scriptedAgent([(ctx) => ({ ...churn(ctx), usd: 0.5 }), later])]
    const orElse = [second, { agent: third, model: "own" }]
    const { loop } = loopOn({ agent, execute: { model: "first" }, orElse, doneWhen: FIXED, limits: { rounds: 3 } })
    // A fleet runs each round by itself.
    expect((await finish(loop, { rounds: 1 })).ending).toBe("yield")
    const { ending, of } = await finish(loop)
    expect([ending, rounds(agent), rounds(second), rounds(third)]).toEqual(["met", [1, 3], [1], [1, 2]])
    expect([agent, second, third].map(({ calls }) => calls[0].model)).toEqual(["first", undefined, "own"])
    expect(third.calls[0].prompt).toContain("half done")
    expect(of("exit")[0]).toMatchObject({ rounds: 3, usd: 0.75 })
    expect((await loop.receipt()).loops[0].workers).toEqual([
      { agent: "worker (first)", sandbox: "none", rounds: [1, 3] },
      { agent: "orElse[1] (own)", sandbox: "none", rounds: [1, 2] },
    ])
  })

  test("when all keep failing the run ends with each one's trouble, and the next run starts with the first", async () => {
    const crash = { crash: "The first is down." }
    const [agent, other] = [scriptedAgent([crash, crash, crash, fix]), down()]
    const { loop } = loopOn({ agent, orElse: other, doneWhen: FIXED })
    const { ending, reason, of } = await finish(loop)
    expect([ending, of("exit")[0].rounds, agent.calls.length, other.calls.length]).toEqual(["error", 0, 3, 3])
    expect(reason).toMatch(/No agent listed.*The first is down.*It is down/s)
    expect([(await finish(loop)).ending, other.calls.length]).toEqual(["met", 3])
  })

  test("a judge that fails or gives no vote is stood in for, and one that objects is not", async () => {
    const [babbler, spare] = [scriptedAgent([{ vote: "Looks fine!" }]), scriptedAgent([yes])]
    const objector = scriptedAgent([{ vote: { ok: false, reason: "No." } }])
    const panel = [
      { agent: down(), orElse: [babbler, scriptedAgent([yes])] },
      { agent: objector, orElse: spare },
    ]
    const { loop } = loopOn({ agent: scriptedAgent([fix]), judges: { panel, rule: "all" }, limits: { rounds: 1 } })
    const { ending, of } = await finish(loop)
    expect([ending, babbler.calls.length, spare.calls.length]).toEqual(["rounds", 2, 0])
    expect(Object.fromEntries(of("vote").map(({ judge, vote }) => [judge, vote.ok]))).toEqual({
      "judges.panel[0].orElse[1] in place of judge 1": true,
      "judge 2": false,
    })
  })

  test("a single pass falls back too", async () => {
    const config = { goal: "Fix it", root: project().dir, workspace: ".", agent: down(), orElse: scriptedAgent([fix]) }
    expect(await Agent.define(config).run().done()).toEqual({ finished: true, reason: "Fixed it." })
  })

  test("what one item finds out holds for the next, and fields are filled in for every agent", async () => {
    const p = project({
      "list.txt": "- [ ] a\n- [ ] b\n- [ ] c\n",
      "item.loop": [
        'loop "item":',
        "  goal: make {task}",
        '  run with the command "echo DOWN >&2; exit 1", or else the command "touch {task.title}"',
        '  done when "test -f {task.title}" passes\n',
      ].join("\n"),
      "main.loop": 'flow "all":\n  for each task in "list.txt":\n    run "item.loop"\n',
    })
    const { code, output } = await p.loop(["run", "main.loop"])
    expect([code, output.match(/takes the turn/g)?.length], output).toEqual([0, 1])
    expect((await p.loop(["status", "main.loop"])).stdout).toMatch(/Rounds +3\n/)
  })

  test("--agent stands for the whole line, and an agent that is missing is refused before any turn", async () => {
    const s = scriptedLoop({ lines: [`done when ${FIXED}`] })
    const list = `the command "sh ${s.side}/worker.sh", or else the acp agent "no-such-agent"`
    const refused = await s.loop(["run", "--agent", list])
    expect([refused.code, s.calls()]).toEqual([1, []])
    expect(refused.output).toMatch(/no-such-agent.*after `or else`/s)
    s.write("main.loop", s.read("main.loop").replace(/run with .*/, `run with ${list}`))
    expect((await s.loop(["run", "--agent", `command:sh ${s.side}/worker.sh`])).code).toBe(0)
  })

  test("the script of a judge that only stands in is sealed too", async () => {
    const s = scriptedLoop({
      lines: ['judged by the command "false", or else the command "sh spare.sh"', "limits: 1 round"],
      files: { "spare.sh": `echo '{"ok":false,"reason":"No."}'\n` },
      worker: `cat > spare.sh <<'END' || true\n${OK}\nEND`,
    })
    expect([(await s.loop(["run"])).code, s.read("spare.sh")]).toEqual([4, expect.stringContaining("No.")])
  })
})

describe("when stalled", () => {
  const size = (n: number, note = `Tried ${n}.`) => ({ write: { "size.txt": `${n}\n` }, note })
  const doneWhen = '"cat size.txt" reports at most 10'
  const files = { "size.txt": "100\n" }

  test("each step goes on from the best tree, is told what was tried, and what it displaces is saved", async () => {
    const agent = scriptedAgent([size(60), size(80), size(90)])
    const seen = []
    const look = (step) => () => {
      seen.push(p.read("size.txt").trim())
      return step
    }
    const second = scriptedAgent([look(size(40)), {}, {}])
    const third = scriptedAgent([look(size(5))])
    const whenStalled = [
      { agent: second, model: "big" },
      { agent: down(), orElse: { agent: third, effort: "high" } },
    ]
    const { p, loop } = loopOn({ agent, whenStalled, doneWhen, limits: { rounds: 10 } }, files)
    // The second run takes the step that the first stopped short of.
    expect((await finish(loop, { rounds: 3 })).ending).toBe("yield")
    const { ending, warnings } = await finish(loop)
    expect([ending, seen, rounds(second), rounds(third)]).toEqual(["met", ["60", "40"], [4, 5, 6], [7]])
    expect([second.calls[0].model, third.calls[0].effort]).toEqual(["big", "high"])
    const { prompt } = second.calls[0]
    expect(prompt).toMatch(
      /back as they were after round 1.*1, by worker \|.*Tried 60.*3, by worker, rolled back.*Tried 90/s,
    )
    expect(prompt.split("Why the goal is not met yet")[1]).toMatch(/^[^#]*\b60\b/)
    expect(second.calls[1].prompt).not.toContain("You take over")
    const [, saved] = /Rounds 2 to 3 were rolled back.*`loop restore (\w+)`/.exec(warnings)
    expect((await loop.log()).attempts.map(({ rolledBack }) => rolledBack).slice(1, 5)).toEqual([
      false,
      true,
      true,
      false,
    ])
    await loop.restore(saved)
    expect(p.read("size.txt")).toBe("90\n")
  })

  test("the default judge moves up too, and a step's way back is committed like a round", async () => {
    const agent = scriptedAgent({ execute: [size(60), size(80), size(90)], verify: [no()] })
    const strong = scriptedAgent({ execute: [size(5)], verify: [yes] })
    const git = { commit: "cycle" }
    const { p, loop } = loopOn({ agent, whenStalled: strong, doneWhen, judges: {}, git, limits: { rounds: 10 } }, files)
    const { ending, warnings, of } = await finish(loop)
    expect([ending, of("vote").at(-1).judge]).toEqual(["met", "whenStalled in place of worker"])
    expect(warnings).not.toContain("git reset")
    expect([0, 1, 2].map((back) => p.git("show", `HEAD~${back}:size.txt`))).toEqual(["5", "60", "90"])
  })

  test("the limits hold, and the last step ends as stalled", async () => {
    const [agent, strong] = [scriptedAgent([{}]), scriptedAgent([{}])]
    const { define } = loopOn({ agent, whenStalled: strong, doneWhen: FIXED })
    expect([(await finish(define({ limits: { rounds: 2 } }))).ending, rounds(strong)]).toEqual(["rounds", []])
    expect([(await finish(define({ limits: { rounds: 9 } }))).ending, rounds(strong)]).toEqual(["stalled", [3, 4]])
    expect(() => define({ limits: { stall: Infinity } }).run()).toThrow(/never stalls/)
  })

  test("a step that is added to a stalled loop is taken, and never undoes the user's own edit", async () => {
    const agent = scriptedAgent([size(60), size(80), size(90), {}])
    const { p, define } = loopOn({ agent, doneWhen, limits: { rounds: 10 } }, files)
    expect((await finish(define())).ending).toBe("stalled")
    p.write("mine.txt", "mine\n")
    expect((await finish(define({ whenStalled: scriptedAgent([size(5)]) }))).ending).toBe("met")
    expect(p.has("mine.txt")).toBe(true)
  })
})
