import { rmSync } from "node:fs"
import { join, relative, resolve } from "node:path"
import { fromTop, matcher } from "../bar/globs.js"
import { Ledger } from "../bar/ledger.js"
import { isNamedLikeBar } from "../bar/names.js"
import type { Roles } from "../bar/role.js"
import { openRoles } from "../bar/roles.js"
import { type Breach, covers, Seals } from "../bar/seals.js"
import { isShellCheck } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import { LOOP_FOLD } from "../state/fold.js"
import { readJournal } from "../state/journal.js"
import { noteTree } from "../state/moves.js"
import { realFolder } from "../state/paths.js"
import { draftsIn } from "../workspace/drafts.js"
import { IgnoredRecord } from "../workspace/ignored-record.js"
import { isCode, isConfiguration } from "../workspace/kinds.js"
import { treeServers } from "../workspace/sandbox/servers.js"
import { statsOf } from "../workspace/stamps.js"
import type { Entry } from "../workspace/store.js"
import { differences, fileAt, pathsIn } from "../workspace/trees.js"
import { baselineRecipe } from "./baseline.js"
import { changesOf } from "./changes.js"
import { withCopy } from "./copy.js"
import { earlierPartsTests } from "./earlier-parts.js"
import { gatherEvidence, wordsOf } from "./evidence.js"
import { commandOf, learnTests } from "./full.js"
import { type Guard, type GuardContext, shellRuns } from "./guard.js"
import { listIgnored } from "./ignored.js"
import type { Inspection } from "./inspection.js"
import { acceptTools, learnTools, otherEdits } from "./installed.js"
import { PACKAGE } from "./packages.js"
import { findProofs } from "./proof.js"
import { compareWithBaseline } from "./turns.js"

/**
 * Looking for servers is slow, so a part starts from what the part just before it found. One that was started in
 * between is then taken for the worker's, which only costs a clean copy.
 */
let latestServers: { top: string; pids: number[]; at: number } | undefined
const SERVERS_KNOWN_MS = 1000

/** Hold the work tree's lock. */
export async function openGuard(ctx: GuardContext): Promise<Guard> {
  const { snapshots } = ctx
  const { store, top } = snapshots
  const ledger = new Ledger(store, ctx.treeDir)
  noteTree(ctx.treeDir, top)
  for (const draft of draftsIn(store.objects)) rmSync(draft, { force: true })
  const { state } = readJournal(ctx.loopDir, LOOP_FOLD)
  // The history of a loop that worked elsewhere, or on work done elsewhere, says nothing of this ledger.
  if (!ctx.since && state.run && realFolder(resolve(ctx.spec.root, state.run.plan.workspace)) === ctx.workspace)
    ledger.recover(state)
  const seals = new Seals(ctx)
  const record = new IgnoredRecord(snapshots, ctx.ignoredIn ?? ctx.treeDir, ledger.entries.windows)
  const servers = (): number[] => {
    latestServers = { top, pids: treeServers({ tops: [top] }).map(({ pid }) => pid), at: performance.now() }
    return latestServers.pids
  }
  let earlierServers: number[] | undefined
  const latest = async (): Promise<string> => ledger.entries.seen ?? snapshots.peek()

  const checks = hashOf(ctx.spec.plan.checks.filter(isShellCheck).map(commandOf)).slice(0, 12)
  const rolesAt = (baseline: string): Promise<Roles> =>
    openRoles({ snapshots, plan: ctx.spec.plan, treeDir: ctx.treeDir }, baseline)
  // Or a worker could have git ignore a test, and a new baseline would take it for one that the user deleted.
  snapshots.held = () => {
    const { seen, original } = ledger.entries
    return seen && seen !== original ? pathsIn(store, seen).filter(looksLikeBar) : []
  }

  const originalOf = (tree: string): string => ctx.since ?? ledger.originalOf(tree)
  const inspectionOf = async (tree: string, signal: AbortSignal, original = originalOf(tree)): Promise<Inspection> => {
    const changes = changesOf(store, original, tree, matcher(fromTop(snapshots, ctx.spec.plan.mayChange)))
    const roles = await rolesAt(original)
    const [ignored, hidden] = [await record.changes(), seals.hidden(tree)]
    const hasNewServer = earlierServers !== undefined && servers().some((pid) => !earlierServers?.includes(pid))
    return { ctx, ledger, roles, changes, ignored, hidden, hasNewServer, signal }
  }

  return {
    originalOf,
    seal: () => seals.hash(),
    readOnly: async () => seals.readOnly(await latest()),
    hidden: async () => seals.hidden(await latest()),
    ignoredChanges: async () => listIgnored(await record.changes()),
    warnings: () => warningsOf(ctx, seals),

    async inspect(tree, runs, signal) {
      const inspection = await inspectionOf(tree, signal)
      const evidence = await gatherEvidence(inspection, seals.protect, runs)
      const earlier = evidence.failures.length === 0 ? earlierPartsTests(inspection) : undefined
      if (earlier) {
        const { findings } = await gatherEvidence(await inspectionOf(tree, signal, earlier.tree), seals.protect, runs)
        const named = new Set(evidence.findings.flatMap(({ paths }) => paths))
        const isNews = (path: string): boolean => earlier.paths.includes(path) && !named.has(path)
        evidence.findings.push(...findings.filter(({ paths }) => paths.some(isNews)))
      }
      const named = ctx.since ? [] : evidence.findings.flatMap(({ paths }) => paths)
      if (named.length > 0) ledger.save({ doubted: [...new Set([...(ledger.entries.doubted ?? []), ...named])] })
      return evidence
    },

    async onBaseline(tree, checks, signal, use, from) {
      const inspection = await inspectionOf(tree, signal)
      return withCopy(inspection, await baselineRecipe(inspection, from), checks, use)
    },

    async prove({ baseline, tree, check, outcome }, signal) {
      return findProofs(await inspectionOf(tree, signal, baseline), check, outcome)
    },
    compare: async (tree, request, signal) => compareWithBaseline(await inspectionOf(tree, signal), request),

    close: () => record.release(),

    async watch(tree) {
      const isRecent = latestServers?.top === top && performance.now() - latestServers.at < SERVERS_KNOWN_MS
      if (!ctx.onlyChecks) earlierServers ??= isRecent ? latestServers?.pids : servers()
      // The user's own checks, on the user's own files, leave nothing that is a worker's.
      if (!ctx.onlyChecks || ledger.originalOf(tree) !== tree) await record.watch()
      ledger.startWatching(tree, await seals.watching(tree))
    },

    async release(tree, { confined = false, byWorker = false } = {}) {
      const { watching, seen = tree } = ledger.entries
      if (!watching) {
        ledger.see(tree)
        return { tree, notices: [] }
      }
      const found = await seals.breaches(watching, seen, tree, byWorker)
      const outOfReach = confined && found.length > 0 ? [...seals.readOnly(seen), ...seals.hidden(seen)] : []
      const stands = ({ path, before, after }: Breach): boolean =>
        covers(outOfReach, path) ||
        (ctx.backlogs?.paths.includes(path) === true &&
          before?.mode === after?.mode &&
          ctx.backlogs.mayStand(path, store.get(before?.id ?? ""), store.get(after?.id ?? "")))
      const standing = new Set(found.filter(stands))
      const breaches = found.filter((breach) => !standing.has(breach))
      const usersOwn = snapshots.pathsOf([...standing].map(({ path }) => path))
      const notices = breaches.length > 0 ? [await seals.putBack(breaches, tree)] : []
      const left = breaches.length > 0 ? await snapshots.take() : tree
      ledger.stopWatching(
        left,
        usersOwn.map((path) => [path, fileAt(store, left, path)]),
        differences(store, seen, left).flatMap(({ path, before }): [string, string][] =>
          before || isConfiguration(path) ? [[path, checks]] : [],
        ),
      )
      return { tree: left, notices }
    },

    async baseline(tree, all) {
      const [runs, ignored] = [shellRuns(all), record.known()]
      const untouched = ledger.originalOf(tree) === tree && !ignored.some(({ path }) => isSettings(path))
      for (const run of runs) learnTests(ctx, ledger, run, untouched ? "original" : "work")
      await learnTools(ctx, { ledger, ignored }, wordsOf(ctx, runs))
    },

    async accept(tree, { runs: all, allowed, more }) {
      if (ctx.since) return
      const runs = shellRuns(all)
      const mayChange = matcher(fromTop(snapshots, ctx.spec.plan.mayChange))
      const ruled = new Set(allowed.flatMap(({ paths }) => paths))
      const final = !more && runs.some(({ outcome }) => outcome.tests)
      // These checks say nothing of what a worker did to get past others.
      const elsewhere = ledger.entries.under?.flatMap(([path, under]) => (under === checks ? [] : path)) ?? []
      const roles = final && elsewhere.length > 0 ? await rolesAt(ledger.originalOf(tree)) : undefined
      const undone = new Set([
        ...(ledger.entries.doubted ?? []),
        ...(roles?.reversals(tree) ?? []).map(({ path }) => path),
      ])
      const foreign = new Set(elsewhere.filter((path) => undone.has(path) || looksLikeBar(path) || !isCode(path)))
      const pending = differences(store, ledger.originalOf(tree), tree)
      const taken = pending.filter(
        ({ path, before }) =>
          ruled.has(path) ||
          mayChange(path) ||
          // Tests and scripts that this part wrote are the bar for the parts after it.
          (final ? !foreign.has(path) : !before && !isConfiguration(path)),
      )
      if (allowed.some(({ kind }) => kind === "runner-edited")) await acceptTools(ctx, ledger, wordsOf(ctx, runs))
      const isAll = final && taken.length === pending.length
      const words = wordsOf(ctx, runs)
      const others = isAll ? await otherEdits(ctx, { ledger, ignored: record.known() }, words, pending) : []
      // Settings that no ruling allowed stay a worker's, since they may bear on another loop's checks.
      const isRuled = (path: string): boolean => covers([...ruled], path)
      record.accept((path) => !isRuled(path) && (!isAll || isSettings(path) || covers(others, join(top, path))))
      if (isAll) ledger.acceptAll(tree)
      else
        ledger.acceptSome(
          tree,
          taken.map(({ path, after }): [string, Entry | undefined] => [path, after]),
          allowed.map(({ id }) => id),
        )
      const on = ledger.originalOf(tree) === tree ? "original" : "met, with changes not yet accepted"
      for (const run of runs) learnTests(ctx, ledger, run, on)
    },
  }
}

function isSettings(path: string): boolean {
  return isConfiguration(path) && !PACKAGE.test(path)
}

function looksLikeBar(path: string): boolean {
  return isNamedLikeBar(path) || isConfiguration(path)
}

async function warningsOf({ snapshots, spec, workspace }: GuardContext, seals: Seals): Promise<string[]> {
  const warnings: string[] = []
  if (spec.plan.hide.length + spec.plan.protect.length === 0) return warnings
  const tree = await snapshots.peek()
  for (const path of seals.hidden(tree).slice(0, 20)) {
    if (!statsOf(path)) warnings.push(`\`hide\` names ${relative(workspace, path)}, which is not there.`)
  }
  const files =
    spec.plan.protect.length > 0
      ? [...(await snapshots.files(tree)), ...(await snapshots.outsiders()).ignored.map(({ path }) => path)]
      : []
  for (const glob of spec.plan.protect) {
    const globs = fromTop(snapshots, [glob])
    if (globs.length > 0 && !files.some(matcher(globs)))
      warnings.push(`\`protect\` names ${glob}, which matches no file yet.`)
  }
  return warnings
}
