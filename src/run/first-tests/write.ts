// The turn in which an agent writes the tests. It works in a copy, from which only new test files are taken.
import { isUtf8 } from "node:buffer"
import { bullets, fenced, joined, section } from "../../agents/markdown.js"
import { openRoles } from "../../bar/roles.js"
import type { TestFile } from "../../core/events.js"
import type { Exit } from "../../core/results.js"
import { describeCheck, isUnseen } from "../../plan/checks.js"
import { listed } from "../../plan/wording.js"
import { treeDir } from "../../state/paths.js"
import { openSnapshots, type Snapshots } from "../../workspace/snapshots.js"
import { LINK, PROGRAM } from "../../workspace/store.js"
import { differences, fileAt, sameEntry } from "../../workspace/trees.js"
import { openView, type View } from "../../workspace/view.js"
import { attemptOf, type RunContext, spend, stateOf, turnContextOf } from "../context.js"
import { takeTurn } from "../fallback.js"
import { outOfReach, viewConfinement } from "../judging.js"
import { type ListedAgent, nameOf } from "../listed.js"
import { hiddenFromAgents } from "../opening.js"
import { agentsAt } from "../panel.js"
import { goalText, keepPrompt } from "../prompts.js"
import { mountingOf, serviceLines, withTurnServices } from "../services.js"
import { openSpeech } from "../speech.js"
import { watch } from "../trees.js"
import { isSandboxed, type TurnEnd, tryTurn, withScratch } from "../turn.js"
import { exitFor } from "../working.js"
import { testChecks, withFiles } from "./files.js"

/** The journal holds them. */
const MAX_BYTES = 256 * 1024

export async function writeFirstTests(ctx: RunContext): Promise<Exit | undefined> {
  const { snapshots, setup } = ctx
  const { tree } = attemptOf(ctx)
  const draft = stateOf(ctx).firstTests?.files ?? []
  const hidden = await hiddenFromAgents(ctx)
  const view = await openView(snapshots, withFiles(snapshots.store, tree, draft), {
    hide: [...hidden, ...outOfReach(ctx)],
    mountWith: setup.testAuthor?.agents.flat().some(({ adapter }) => adapter.inProcess) ? undefined : mountingOf(ctx),
    serves: setup.plan.services !== undefined,
    ownFolder: true,
  })
  try {
    return await withScratch(async (scratch) => {
      const copy = await openSnapshots({ workspace: view.cwd, top: view.top, treeDir: scratch, loopDir: scratch })
      const before = await copy.baseline()
      const end = await authorTurn(ctx, view, hidden)
      // What a turn that ran out of time or money has left is tried all the same.
      if (end.outcome === "trouble" || (end.outcome === "cut" && (end.by === "cancel" || end.by === "deadline")))
        return exitFor(end)
      const written = await testsAmong(ctx, await filesLeft(ctx, copy, before, draft))
      ctx.journal.record({
        type: "tests-written",
        ...written,
        agent: end.agent && ctx.redactor.text(nameOf(end.agent)),
      })
      if (written.complaint) ctx.reporter.warn(`The tests written first are refused. ${written.complaint}`)
      return undefined
    })
  } finally {
    await view.dispose()
  }
}

async function authorTurn(ctx: RunContext, view: View, hidden: string[]): Promise<TurnEnd & { agent?: ListedAgent }> {
  const { testAuthor, plan } = ctx.setup
  if (!testAuthor) throw new Error("Nobody is there to write the tests.")
  const agents = agentsAt(testAuthor, 0)
  const { tree, round } = attemptOf(ctx)
  const permissions = plan.worker.permissions === "bypass" ? "bypass" : "auto"
  const prompt = ctx.redactor.text(await authorPrompt(ctx))
  keepPrompt(ctx, "tests written first", prompt)
  // An unconfined agent can reach the real tree, and what it does there must not pass for the user's.
  if (agents.some(({ adapter }) => adapter.inProcess) || !isSandboxed(ctx.sandbox, permissions)) await watch(ctx, tree)
  ctx.confinement.noteWork()
  const confinement = await viewConfinement(ctx, view, hidden)
  return takeTurn(turnContextOf(ctx), {
    agents,
    tries: 3,
    attempt(author, note) {
      const { adapter, model } = author
      const name = `the tests' author (${ctx.redactor.text(nameOf(author))})`
      return withTurnServices(ctx, { adapter, confinement, view }, (env) =>
        tryTurn(
          { ...turnContextOf(ctx), env },
          {
            ...{ adapter, prompt: prompt + note, model, permissions, round, role: "execute", cwd: view.cwd },
            confinement,
            speech: openSpeech(ctx.redactor, (event) => ctx.reporter.emit(event, name)),
            spend: (cost) => spend(ctx, name, cost, name),
          },
        ),
      )
    },
  })
}

async function authorPrompt(ctx: RunContext): Promise<string> {
  const { context, judges } = ctx.setup.plan
  const complaint = stateOf(ctx).firstTests?.complaint
  const checks = testChecks(ctx.setup.plan).filter((check) => !isUnseen(check))
  const rules = [
    "Add new test files only, with any helpers and data in the tests' own folder. Your working folder is a copy: changes to files that are there, and all other new files, are thrown away.",
    "The tests must fail now, because the goal is not met, and pass once it is. Run them, and see that they fail for that reason.",
    "Test only what the goal states, through the names that it or the code gives, so that any right solution passes.",
    "Nobody can mend them later, so they must be steady, and must satisfy the project's linters and formatters.",
    ...(judges.testsFirst?.unseen
      ? [
          "The other agent never sees them. Give their files names that it would not pick, such as with `acceptance` in them.",
        ]
      : []),
  ]
  return joined([
    section(
      "Your task",
      "Write the tests for the goal below. Another agent will then do the work, so do none of it.",
      bullets(rules),
    ),
    section("Goal", await goalText(ctx)),
    section("The checks that must find and run your tests", bullets(checks.map(describeCheck))),
    section("Services, whose ports differ from run to run", bullets(serviceLines(ctx.setup.plan))),
    section("Look at", bullets([...context.lookAt, ...context.examples, ...context.knowledge])),
    section(
      "Your last try was refused",
      complaint && "Any tests that it left are in your folder.",
      complaint && fenced(complaint),
    ),
  ])
}

interface LeftFiles {
  files: TestFile[]
  /** What else the agent changed. */
  dropped: string[]
}

/** The new files that are text, with those of the last try that are still there. */
async function filesLeft(ctx: RunContext, copy: Snapshots, before: string, draft: TestFile[]): Promise<LeftFiles> {
  const after = await copy.take()
  const paths = new Set([...draft, ...differences(copy.store, before, after)].map(({ path }) => path))
  const left: LeftFiles = { files: [], dropped: [] }
  for (const path of paths) {
    const entry = fileAt(copy.store, after, path)
    const isNew = !fileAt(ctx.snapshots.store, attemptOf(ctx).tree, path)
    const bytes = entry && isNew && entry.mode !== LINK && !copy.store.isLarge(entry.id) && copy.store.get(entry.id)
    if (bytes && bytes.length <= MAX_BYTES && isUtf8(bytes))
      left.files.push({
        path,
        text: ctx.redactor.text(bytes.toString()),
        ...(entry.mode === PROGRAM && { program: true }),
      })
    else if (entry || !isNew) left.dropped.push(path)
  }
  return left
}

async function testsAmong(ctx: RunContext, left: LeftFiles): Promise<{ files: TestFile[]; complaint?: string }> {
  const { snapshots, setup } = ctx
  const { store, top } = snapshots
  const { tree } = attemptOf(ctx)
  const authored = withFiles(store, tree, left.files)
  const roles = await openRoles({ snapshots, plan: setup.plan, treeDir: treeDir(top, setup.env) }, tree)
  const { tests, edits } = roles.testsOnto(authored)
  const whole = new Set(edits.flatMap(([path, entry]) => (sameEntry(entry, fileAt(store, authored, path)) ? path : [])))
  const files = left.files.filter(({ path }) => tests.includes(path) && whole.has(path))
  const dropped = [...left.dropped, ...left.files.flatMap((file) => (files.includes(file) ? [] : file.path))]
  const lost =
    dropped.length > 0 ? `Only new test files are taken from the tests' author, and not ${listed(dropped)}.` : ""
  if (lost && files.length > 0) ctx.reporter.warn(lost)
  if (files.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0) > MAX_BYTES)
    return { files: [], complaint: `The tests are over ${MAX_BYTES / 1024} kB.` }
  return files.length > 0
    ? { files }
    : { files, complaint: ctx.redactor.text(`No new test file was written. ${lost}`.trim()) }
}
