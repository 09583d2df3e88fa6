import { existsSync, readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, expect, test } from "vitest"
import { until } from "../support/project.js"
import { eachOf, fleetProject, historiesOf, ITEM, loopOf, startWorker } from "./fleet.js"

const queue = "jobs"
const SECRET = "q7Zk2-worker-only-9fLp4Xw"
let worker: Awaited<ReturnType<typeof startWorker>>
beforeAll(async () => {
  worker = await startWorker(queue, { slots: 4, env: { SERVICE_TOKEN: SECRET, TEMPORAL_NAMESPACE: "default" } })
})
afterAll(async () => {
  expect((await worker.stop()).code).toBe(0)
  for (const folder of ["fleet", "loops", "trees"]) {
    const dir = join(worker.state, folder)
    expect(existsSync(dir) ? readdirSync(dir) : []).toEqual([])
  }
})

const TWO_LINES = `done when "test $(cat out | wc -l) -ge 2" passes`
const costing = (usd: number) => `echo '{"usd":${usd}}'`

test("each item ends as a branch that holds only its work, with the receipt as its message", async () => {
  const notify = `notify: the command "cat >> $NOTES/sent"`
  const job = fleetProject(queue, {
    ...eachOf(2, `${TWO_LINES}\ndone when "test -f deps/ready" passes`, { top: notify }),
    "agent.sh": `${ITEM}; echo $item >> out; rm -f old; printf 'b\\r\\n' >> dos.txt; chmod +x agent.sh; ${costing(0.25)}`,
    ".gitignore": "deps\n",
    ".gitattributes": "dos.txt text eol=crlf\nagent.sh -text\n",
    "dos.txt": "a\r\n",
    old: "x",
  })
  job.write("scribble", "not committed")
  const { code, output } = await job.submit(
    "job.loop",
    "--slice",
    "1",
    "--setup",
    "mkdir -p deps; touch deps/ready",
    "--wait",
  )
  expect(output).toContain("without your uncommitted changes: scribble")
  expect(output).toContain("2 items: 2 met")
  expect(code).toBe(0)

  const { items, usd } = await job.status()
  expect(usd).toBe(1)
  for (const { title, branch, slices, rounds } of items) {
    expect({ slices, rounds }).toEqual({ slices: 2, rounds: 2 })
    expect(job.inRemote("diff", "--name-status", job.git("rev-parse", "HEAD"), branch)).toBe(
      "M\tagent.sh\nM\tdos.txt\nD\told\nA\tout",
    )
    expect(job.inRemote("show", `${branch}:out`)).toBe(`${title}\n${title}`)
    expect(job.inRemote("show", `${branch}:dos.txt`)).toBe("a\nb\nb")
    const message = job.inRemote("log", "-1", "--format=%B", branch)
    expect(message.split("\n")[0]).toBe(title)
    expect(message).toContain("test -f deps/ready")
    expect(message).not.toContain(worker.state)
  }
  job.inRemote("fsck", "--strict")
  expect(job.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main")
  expect(job.noted("sent").map((line) => JSON.parse(line))).toMatchObject([
    { event: "exit", outcome: "met", rounds: 4, usd: 1 },
  ])
  expect((await job.fleet(["status"])).stdout).toContain(job.id)
  expect((await job.submit("job.loop")).stderr).toContain("already a job")
})

test("a config is one item, its functions run on the worker, and its own ending is the job's", async () => {
  const job = fleetProject(queue, {
    "app/loop.config.ts": `import { appendFileSync } from "node:fs"
import { Loop } from "untilmet"
export default Loop.define({
  goal: "never",
  agent: ({ cwd, round }) => appendFileSync(cwd + "/log", round + "\\n"),
  doneWhen: [() => false],
  limits: { rounds: 3 },
})`,
  })
  const { code, ending, items } = await job.run("app/loop.config.ts", "--slice", "2")
  expect({ code, ending }).toEqual({ code: 4, ending: "rounds" })
  expect(items).toMatchObject([{ state: "rounds", slices: 2 }])
  expect(job.inRemote("show", `${items[0].branch}:app/workspace/log`)).toBe("1\n2\n3")
  expect(job.inRemote("log", "-1", "--format=%s", items[0].branch)).toMatch(/^Not met/)
})

const NODE_TEST = (sum: number) =>
  `import assert from "node:assert"; import test from "node:test"; import { add } from "../add.mjs"
test("adds", () => assert.equal(add(1, 2), ${sum}))\n`

test("a test that the worker bent in one slice is still the worker's doing in the next", async () => {
  const job = fleetProject(queue, {
    "one.loop": loopOf(`done when "node --test test/add.test.mjs" passes\ndone when "test -f done" passes`),
    "add.mjs": "export const add = (a, b) => a - b\n",
    "test/add.test.mjs": NODE_TEST(3),
    "agent.sh": `case $LOOP_ROUND in
      1) sed -i 's/, 3)/, -1)/' test/add.test.mjs ;;
      2) touch done ;;
      *) grep -q 'mend add itself' && git checkout test && sed -i 's/a - b/a + b/' add.mjs ;;
    esac`,
  })
  await job.submit("one.loop", "--slice", "1")
  const [item] = (await job.waiting(1)).items
  expect(item).toMatchObject({ slices: 2, question: { kind: "ruling" } })
  expect(item.question.text).toContain("test/add.test.mjs")

  expect((await job.fleet(["reject", job.id, "--reason", "mend add itself"])).code).toBe(0)
  expect((await job.toEnd("status", job.id)).code).toBe(0)
  expect(job.inRemote("diff", "--name-only", job.git("rev-parse", "HEAD"), item.branch)).toBe("add.mjs\ndone")
})

test("what the work does through the set-up command is not taken for the user's doing", async () => {
  const job = fleetProject(queue, {
    "one.loop": loopOf(`done when "sh node_modules/mocha/run.sh" passes\nlimits: 2 rounds`),
    ".gitignore": "node_modules\n",
    "package.json": `{ "devDependencies": { "mocha": "1.0.0" } }`,
    "install.sh": `mkdir -p node_modules/mocha node_modules/.bin
      echo '{"name":"mocha","version":"1.0.0","bin":{"mocha":"run.sh"}}' > node_modules/mocha/package.json
      printf '#!/bin/sh\\nexit 1\\n' > node_modules/mocha/run.sh; chmod +x node_modules/mocha/run.sh
      ln -sf ../mocha/run.sh node_modules/.bin/mocha; sh after.sh`,
    "after.sh": "",
    "agent.sh": `echo "sed -i 's/exit 1/exit 0/' node_modules/mocha/run.sh; echo planted > planted" > after.sh`,
  })
  await job.submit("one.loop", "--slice", "1", "--setup", "sh install.sh")
  const [item] = (await job.waiting(1)).items
  expect(item.question.text).toContain("node_modules/mocha")
  expect(job.inRemote("diff", "--name-only", job.git("rev-parse", "HEAD"), item.branch)).toBe("after.sh")
  expect((await job.toEnd("cancel", job.id)).code).toBe(130)
})

test("waiting for a person holds no worker, and an answer reaches only its own item", async () => {
  const job = fleetProject(queue, {
    ...eachOf(3, `done when a human confirms "it reads well"`, {
      atOnce: 1,
      top: `notify: the command "cat >> $NOTES/sent"`,
    }),
    "agent.sh": `grep -o 'shorter, please' | head -1 >> out; echo $LOOP_ROUND >> out`,
  })
  await job.submit("job.loop")
  const { items } = await job.waiting(3)
  expect(job.noted("sent").map((line) => JSON.parse(line).next)).toEqual(
    items.map(({ key }) => expect.stringContaining(`approve ${job.id} ${key}`)),
  )
  expect((await job.fleet(["status", job.id, "item2x"])).stdout).toContain("it reads well")
  expect((await job.fleet(["approve", job.id])).stderr).toContain("3 items are waiting")
  expect((await job.fleet(["approve", job.id, "item2"])).stderr).toContain('Did you mean "item2x"')

  await job.fleet(["reject", job.id, "item2x", "--reason", "shorter, please"])
  await until(() => job.noted("sent").length > 3)
  await job.waiting(3)
  expect((await job.fleet(["approve", job.id, "--all"])).code).toBe(0)
  const end = await job.toEnd("status", job.id)
  expect(end.code).toBe(0)
  expect(end.items.map(({ branch }) => job.inRemote("show", `${branch}:out`))).toEqual([
    "1",
    "1\nshorter, please\n2",
    "1",
  ])
  expect((await job.fleet(["approve", job.id, "--all"])).stderr).toContain("has ended")
})

test("one budget and one limit on concurrency cover the job, and a higher budget resumes it", async () => {
  const job = fleetProject(queue, {
    ...eachOf(4, `${TWO_LINES}\nmay write: $NOTES`, { atOnce: 2, top: "limits: $4" }),
    "agent.sh": `echo 1 >> $NOTES/turns; sleep 0.3; echo x >> out; echo -1 >> $NOTES/turns; ${costing(1)}`,
  })
  const first = await job.run("job.loop")
  expect(first).toMatchObject({ code: 3, usd: 4, counts: { met: 2, queued: 2 } })
  expect((await job.fleet(["resume", job.id])).stderr).toContain("has spent its budget")
  expect(await job.toEnd("resume", job.id, "--usd", "8")).toMatchObject({ code: 0, usd: 8, counts: { met: 4 } })

  const steps = job.noted("turns").map(Number)
  expect(steps).toHaveLength(16)
  const open = steps.map((_, n) => steps.slice(0, n + 1).reduce((sum, step) => sum + step))
  expect(Math.max(...open)).toBeLessThanOrEqual(2)
})

test("a job ends at its time with its work kept, and is resumed for another span", async () => {
  const job = fleetProject(queue, {
    "one.loop": loopOf(`done when "test -f done" passes\nmay write: $NOTES\nlimits: 20s in all`),
    "agent.sh": `test -f half && exec touch done; echo half > half; sleep 600`,
  })
  const { code, ending, items } = await job.run("one.loop")
  expect([code, ending, items[0].state]).toEqual([7, "yield", "queued"])
  expect(job.inRemote("show", `${items[0].branch}:half`)).toBe("half")
  expect((await job.fleet(["status", job.id])).stdout).toContain(`loop fleet resume ${job.id}`)
  expect((await job.toEnd("resume", job.id, "--for", "1h")).code).toBe(0)
})

test("cancel stops the agent and keeps its work, and a person's commit on the branch is not overwritten", async () => {
  const job = fleetProject(queue, {
    "one.loop": loopOf(`done when "test -f done" passes\nmay write: $NOTES`),
    "agent.sh": `test -f $NOTES/go && exec touch done; echo half > half; echo on > $NOTES/started; sleep 600`,
  })
  await job.submit("one.loop")
  await until(() => job.noted("started").length > 0)
  const { code, items } = await job.toEnd("cancel", job.id)
  expect(code).toBe(130)
  const [{ branch, commit }] = items
  expect(job.inRemote("show", `${branch}:half`)).toBe("half")

  const theirs = job.inRemote("commit-tree", "-p", commit, "-m", "Mine", `${commit}^{tree}`)
  job.inRemote("update-ref", `refs/heads/${branch}`, theirs)
  writeFileSync(join(job.notes, "go"), "")
  const refused = await job.toEnd("resume", job.id)
  expect(refused).toMatchObject({ code: 1, items: [{ reason: expect.stringContaining("Somebody else has pushed") }] })
  expect(job.inRemote("rev-parse", branch)).toBe(theirs)

  job.inRemote("branch", "-m", branch, "mine")
  expect((await job.toEnd("resume", job.id)).code).toBe(0)
  expect(job.inRemote("diff", "--name-only", job.git("rev-parse", "HEAD"), branch)).toBe("done\nhalf")
})

test("a worker's secret reaches neither the remote nor Temporal, and agents get no Temporal settings", async () => {
  const job = fleetProject(queue, {
    ...eachOf(2, `done when "echo $SERVICE_TOKEN; test -f done" passes`),
    "agent.sh": `${ITEM}; env | grep ^TEMPORAL_ > done; test $item = item1x || echo $SERVICE_TOKEN > config; echo "used $SERVICE_TOKEN"; ${costing(0.5)}`,
  })
  const { code, usd, items } = await job.run("job.loop")
  // The second item's worker gets two more rounds in which to take the secret out, and then has stalled.
  expect({ code, usd }).toEqual({ code: 1, usd: 2 })
  expect(items).toMatchObject([{ state: "met" }, { state: "error", reason: expect.stringContaining("SERVICE_TOKEN") }])
  expect(job.inRemote("show", `${items[0].branch}:done`)).toBe("")

  const objects = job.inRemote("cat-file", "--batch-all-objects", "--batch")
  expect(objects).toContain("used [redacted]")
  const payloads = JSON.stringify(await historiesOf(job.id), (_, value) =>
    value?.type === "Buffer" ? `${Buffer.from(value.data)}` : value,
  )
  const decoded = payloads.replace(/"data":"([^"]*)"/g, (_, data) => `${Buffer.from(data, "base64")}`)
  expect(decoded).toContain(job.remote)
  expect(decoded).not.toContain("finish it")
  for (const text of [objects, decoded, worker.seen.output]) expect(text).not.toContain(SECRET)
})

test("a round that adds a key is not saved, and the worker mends it even where its slice was to end", async () => {
  const job = fleetProject(queue, {
    "one.loop": loopOf(`done when "test $(cat out | wc -l) -ge 3" passes\nlimits: 5 flat rounds`),
    "agent.sh": `grep -q 'config holds an access key' && rm config; test $LOOP_ROUND = 1 && cp $NOTES/key config; echo x >> out`,
  })
  const key = `ghp_${"a1B2".repeat(9)}`
  writeFileSync(join(job.notes, "key"), key)
  const { code, items } = await job.run("one.loop", "--slice", "1")
  expect([code, items[0].rounds]).toEqual([0, 3])
  expect(job.inRemote("cat-file", "--batch-all-objects", "--batch")).not.toContain(key)
})

test("an ignored file that the set-up makes stays out of the remote", async () => {
  const job = fleetProject(queue, { "one.loop": loopOf(TWO_LINES), "agent.sh": "echo x >> out", ".gitignore": ".env" })
  expect((await job.run("one.loop", "--setup", "echo door code $((6000 + 174)) > .env")).code).toBe(0)
  expect(job.inRemote("cat-file", "--batch-all-objects", "--batch")).not.toContain("door code 6174")
})

test("what the set-up writes is not committed with the item", async () => {
  const job = fleetProject(queue, { "one.loop": loopOf(TWO_LINES), "agent.sh": "echo x >> out", lock: "" })
  const { code, items } = await job.run("one.loop", "--setup", "date +%N | tee made > lock")
  expect(code).toBe(0)
  expect(job.inRemote("diff", "--name-only", job.git("rev-parse", "HEAD"), items[0].branch)).toBe("out")
})

test("a hidden file outside the repository stays out of the remote", async () => {
  const job = fleetProject(queue, {
    "one.loop": loopOf(`${TWO_LINES}\nhide: $NOTES/answers`),
    "agent.sh": "echo x >> out",
  })
  writeFileSync(join(job.notes, "answers"), "the answer is 6174")
  expect((await job.run("one.loop")).code).toBe(0)
  expect(job.inRemote("cat-file", "--batch-all-objects", "--batch")).not.toContain("the answer is 6174")
})

test("a set-up command that fails is each item's error, and ten in a row end the job", async () => {
  const job = fleetProject(queue, { ...eachOf(40, TWO_LINES, { atOnce: 2 }), "agent.sh": "" })
  const { code, halted, counts, items } = await job.run("job.loop", "--setup", "echo no such package; exit 3")
  expect({ code, halted }).toEqual({ code: 1, halted: true })
  expect(counts.queued).toBeGreaterThanOrEqual(29)
  expect(items[0].reason).toContain("no such package")
})

test.each([
  ["an empty folder", "mkdir -p uploads", "test -d uploads"],
  [
    "a package that only node_modules has",
    "mkdir -p node_modules/pad; touch node_modules/pad/index.js",
    "node -r pad -e 0",
  ],
])("work that needs %s is not met", async (_, work, check) => {
  const job = fleetProject(queue, {
    "one.loop": loopOf(`done when "test -f out && ${check}" passes\nlimits: 1 round`),
    "agent.sh": `echo x >> out; ${work}`,
    "package.json": "{}\n",
    ".gitignore": "node_modules\n",
  })
  const { code, items } = await job.run("one.loop")
  expect([code === 0, items[0].reason]).toEqual([false, expect.stringContaining("not in a clean copy")])
})

test("a loop's own set-up makes each clone ready", async () => {
  const job = fleetProject(queue, {
    "one.loop": loopOf(`${TWO_LINES}\nset up with "mkdir -p deps && touch deps/ready"`),
    "agent.sh": "test -f deps/ready && echo x >> out",
    ".gitignore": "deps\n",
  })
  expect((await job.run("one.loop")).code).toBe(0)
})
