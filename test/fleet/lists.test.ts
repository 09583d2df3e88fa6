import { expect, test } from "vitest"
import { fleetProject, startWorker } from "./fleet.js"

test("an item has its own fields and starts from the work that it depends on, unless that is not met", async () => {
  const story = (id: string, more = {}) => ({ id, title: `make ${id}`, check: `test -f ${id}`, passes: false, ...more })
  const userStories = [
    story("top", { dependsOn: ["left", "right", "old"], check: "test $(cat left right top | wc -l) = 4" }),
    story("left"),
    story("right"),
    story("old", { passes: true }),
    story("bad", { check: "false" }),
    story("stranded", { dependsOn: ["bad"] }),
    story("idle", { check: "true" }),
  ]
  const job = fleetProject("lists", {
    "job.loop": 'flow "all":\n  for each story in "prd.json", 3 at a time:\n    run "one.loop"\n    keep going\n',
    "one.loop": `loop "one":\n  goal: {story}\n  done when "{story.check}" passes\n  run with the command "sh agent.sh"\n  limits: 2 rounds\n`,
    "agent.sh": "name=$(grep -o 'make [a-z]*' | head -1 | cut -c6-); test $name = idle || echo $name >> $name",
    "prd.json": JSON.stringify({ userStories }),
  })
  const worker = await startWorker("lists", { slots: 2 })
  const { code, items } = await job.run("job.loop", "--slice", "1").finally(worker.stop)
  expect(code).toBe(4)
  expect(items).toMatchObject([
    { title: "make left", state: "met" },
    { title: "make right", state: "met" },
    { title: "make top", state: "met", slices: 2 },
    { title: "make bad", state: "rounds" },
    { title: "make stranded", state: "queued", rounds: 0, reason: expect.stringContaining("depends on make-bad") },
    { title: "make idle", state: "stalled", reason: expect.stringContaining("No file was changed") },
  ])
  const [left, right, top] = items
  expect(job.inRemote("diff", "--name-only", `${top.branch}^`, top.branch)).toBe("top")
  expect(job.inRemote("rev-parse", `${top.branch}^^@`).split("\n").sort()).toEqual([left.commit, right.commit].sort())
  expect((await job.fleet(["resume", job.id])).stderr).toContain("No item can go on")
})

test("an item whose dependencies conflict ends in an error, before any round", async () => {
  const job = fleetProject("torn", {
    "job.loop": 'flow "all":\n  for each t in "tasks.yaml", 2 at a time:\n    run "one.loop"\n',
    "one.loop":
      'loop "one":\n  goal: {t}\n  done when "test -f same" passes\n  run with the command "echo {t} > same"\n',
    "tasks.yaml": "- { title: a }\n- { title: b }\n- { title: both, deps: [a, b] }\n",
  })
  const worker = await startWorker("torn", { slots: 2 })
  const { code, items } = await job.run("job.loop").finally(worker.stop)
  expect([code, items[2].state, items[2].rounds]).toEqual([1, "error", 0])
  expect(items[2].reason).toContain("conflicts in same")
})

test("a command's output is a list, whose fields are never run, and nothing is ticked off", async () => {
  const flow = (under = "") =>
    `flow "all":\n  for each issue in the output of "cat issues.json":\n    run "one.loop"\n${under}`
  const loop = (check: string) =>
    `loop "one":\n  goal: {issue}\n  done when "${check}" passes\n  run with the command "true"\n`
  const submit = async (job: string, one: string) => {
    const project = fleetProject("nobody", {
      "job.loop": job,
      "one.loop": one,
      "issues.json": '[{"number": 7, "title": "a; b"}]',
    })
    return { ...project, ...(await project.submit("job.loop")) }
  }
  const [good, whole, ticking] = await Promise.all([
    submit(flow(), loop("grep -q {issue} out")),
    submit(flow(), loop("{issue}")),
    submit(flow('    tick them off with "true"\n'), loop("true")),
  ])
  const manifest = JSON.parse(good.inRemote("show", `refs/untilmet/${good.id}/job:job.json`))
  expect(manifest.items).toMatchObject([{ fields: { id: "7", title: "a; b" } }])
  expect(whole.stderr).toContain("not from a list that you wrote")
  expect(ticking.stderr).toContain("cannot honour `tick them off`")
})
