// The commits that git settings ask for along the way, and what each commit says.
import { join } from "node:path"
import { PRE_COMMIT } from "../core/bar.js"
import { boundItems, isLoop, loopsIn, type Part, partOf, pathOf } from "../core/composition/parts.js"
import type { Judged } from "../core/state.js"
import type { BranchedItem } from "../git/item-branches.js"
import { messageFrom, subjectFrom, withoutClosing } from "../git/message.js"
import { fillBranch, fillText } from "../plan/item.js"
import type { Plan } from "../plan/plan.js"
import { itemFieldsIn } from "../plan/settings/git.js"
import { firstLine } from "../plan/wording.js"
import { readSummary } from "../state/status.js"
import { readRecord, writeRecord } from "../workspace/records.js"
import { dirOf } from "./parts/context.js"
import type { Session } from "./session.js"
import { promptSource } from "./setup.js"
import { NO_MARKERS } from "./unfit.js"

/** What a commit is about. */
interface CommitTopic {
  name: string
  goal: string
  /** Its subject where there is no `commit as`. */
  plain: string
  /** Its words may come from a list or an issue, and so must not close one. */
  quoted?: boolean
}

const VERIFIED = "Verified by untilmet."
const MOST_FOLLOW_UPS = 3

/** Under `commit each cycle`: what follows a round that is not met. The one that is gets the goal's own message. */
export function commitRound(session: Session): ((round: Judged) => Promise<void>) | undefined {
  const { git, options } = session
  if (git?.setup.plan.commit !== "cycle") return undefined
  return async ({ round, results = [] }) => {
    if (
      results.some(
        ({ id, hook, status }) => (hook === "commit" || id === NO_MARKERS || id === PRE_COMMIT) && status !== "passed",
      )
    )
      return
    const topic = topicOfWhole(session)
    const plain = `${options.part?.path ?? topic.plain}: round ${round}`
    const message = worded(session, { ...topic, plain }, `The goal is not met yet, after round ${round}.`)
    await git.commitSoFar(withoutClosing(message), { guarded: true })
  }
}

/** Under `commit each story` or `each cycle`. Returns why it could not be made. */
export async function commitPart(session: Session, part: Part): Promise<string | undefined> {
  return commitsParts(session) ? session.git?.commitSoFar(partMessage(session, part)) : undefined
}

/** Undefined for a part that is no item's, or that of a list whose fields the name does not have. */
export function branchFor(session: Session, part: Part): BranchedItem | undefined {
  const [template, item] = [session.git?.setup.itemBranch, part.scope.items.at(-1)]
  if (!template || !item || (isLoop(part) && part.joins)) return undefined
  const wanted = fillBranch(template, session.redactor.json(boundItems(part)))
  if (itemFieldsIn(wanted).length > 0) return undefined
  return { path: item.path, wanted, title: firstLine(partMessage(session, part)) }
}

/** Under `commit each cycle` the rounds of a part that is parked have been committed, and are taken back. */
export async function commitRemoval(session: Session, path: string): Promise<void> {
  if (session.git?.setup.plan.commit !== "cycle") return
  const topic = { ...topicOfWhole(session), plain: `${path}: take back unfinished work`, quoted: true }
  await session.git.commitSoFar(withoutClosing(worded(session, topic, `${path} is not met, so its work is taken out.`)))
}

/** Tries, before any round, the signer and every message that is known by now. Those of a list's items are not. */
export async function verifyCommits(session: Session): Promise<void> {
  const { git, spec } = session
  if (!git || git.setup.plan.commit === "never") return
  await git.verifySigner()
  if (!git.hasHook("commit-msg") || itemFieldsIn(git.setup.plan.message).length > 0) return
  const parts = commitsParts(session) && spec.plan.kind !== "loop" ? loopsIn(partOf(spec.plan)) : []
  for (const part of parts) await git.verifyMessage(partMessage(session, part))
  await git.verifyMessage(wholeMessage(session, []))
}

/** Call before a worker begins on `part`. */
export async function verifyPartCommit(session: Session, part: Part): Promise<void> {
  const { git } = session
  if (!git || !commitsParts(session) || (isLoop(part) && part.joins)) return
  const branch = branchFor(session, part)
  if (branch) await git.itemBranches?.verifyName(branch.wanted)
  const fields = fieldsOf(session, part)
  if (fields.length > 0) writeRecord(fieldsFile(git), fields)
  if (git.hasHook("commit-msg")) await git.verifyMessage(partMessage(session, part))
}

/** `parts` are the names of those of a pipeline or flow. */
export function wholeMessage(session: Session, parts: string[]): string {
  const topic = topicOfWhole(session)
  const body = session.spec.plan.kind === "loop" ? topic.goal : parts.map((name) => `- ${name}`).join("\n")
  return worded(session, topic, verifiedBody(session, body, session.dir))
}

/** A team that squashes takes the title for the commit's subject, and so has the same rule for it. */
export function pullRequestTitle(session: Session): string {
  const [topic, template] = [topicOfWhole(session), session.git?.setup.plan.message]
  if (!template || itemFieldsIn(template).length > 0) return titleOfTasks(session) ?? subjectLine(session, topic.plain)
  return session.redactor.text(subjectFrom(firstLine(template.trim()), valuesOf(session, topic, [])))
}

/** A flow that is named after its list, as under `--tasks`, is better told by what was done. */
function titleOfTasks({ spec: { plan }, dir, redactor }: Session): string | undefined {
  if (plan.kind !== "flow" || plan.title !== plan.steps[0]?.forEach?.file) return undefined
  const [first, ...more] = readSummary(dir).parts?.[0]?.parts.filter(({ state }) => state === "met") ?? []
  const template = more.length > 0 ? `{first}, and ${more.length} more` : "{first}"
  return first && subjectFrom(template, () => withoutClosing(redactor.text(first.name)))
}

export function subjectLine({ redactor }: Session, text: string): string {
  return subjectFrom("{text}", () => redactor.text(text))
}

export function commitsParts({ git }: Session): boolean {
  return ["story", "cycle"].includes(git?.setup.plan.commit ?? "")
}

function partMessage(session: Session, part: Part): string {
  const goal = isLoop(part) ? goalOf(session, part.plan, part.name) : part.name
  const topic = { name: part.name, goal, plain: plainSubject(session, part), quoted: part.scope.items.length > 0 }
  return worded(session, topic, verifiedBody(session, goal, dirOf(session, part)), fieldsOf(session, part))
}

/** The name of a flow's only step would stand before each of its items, and tell nothing. */
function plainSubject({ spec: { plan } }: Session, part: Part): string {
  const [item] = part.scope.items
  return item && plan.kind === "flow" && plan.steps.length === 1
    ? part.path.slice(pathOf(item.step.path, "").length)
    : part.path
}

/**
 * Without the follow-ups of the loop in `dir`, a correction would say the same as the commit that it corrects. Each is
 * cut to a line, since its user cannot reword one that a rule for messages refuses.
 */
function verifiedBody(session: Session, text: string, dir: string): string {
  const followUps = readSummary(dir).followUps?.slice(-MOST_FOLLOW_UPS) ?? []
  return [text, ...followUps.map((note) => subjectLine(session, `Follow-up: ${note.text}`)), VERIFIED].join("\n\n")
}

function topicOfWhole(session: Session): CommitTopic {
  const { plan, name } = session.spec
  const text = plan.kind === "loop" && "text" in plan.goal ? plan.goal.text : undefined
  return {
    name: plan.title ?? name,
    goal: goalOf(session, plan, plan.title ?? name),
    plain: plan.title ?? text ?? name,
    quoted: session.options.part?.parent !== undefined,
  }
}

function goalOf({ spec }: Session, plan: Plan, otherwise: string): string {
  return plan.kind === "loop" && !("function" in plan.goal) ? promptSource(plan.goal, spec) : otherwise
}

function worded(session: Session, topic: CommitTopic, body: string, fields: [string, string][] = []): string {
  const [template, safe] = [session.git?.setup.plan.message, safeText(session, topic)]
  if (!template) return messageFrom("{plain}", () => safe(topic.plain), safe(body))
  const message = session.redactor.text(messageFrom(template, valuesOf(session, topic, fields), safe(body)))
  // The item whose fields it borrows may be parked, and its issue must then stay open.
  return fields.length === 0 && itemFieldsIn(template).length > 0 ? withoutClosing(message) : message
}

/** Text is redacted before it is cut, or half a secret would stay. */
function safeText({ redactor }: Session, { quoted }: CommitTopic): (text: string) => string {
  return (text) => (quoted ? withoutClosing(redactor.text(text)) : redactor.text(text))
}

/**
 * A commit that is no item's, as of a round or of what the final check mended, takes the fields of the latest item,
 * which have been seen to pass the rule for messages.
 */
function valuesOf(session: Session, topic: CommitTopic, fields: [string, string][]): (placeholder: string) => string {
  const { name, goal } = topic
  const latest = session.git && readRecord<[string, string][]>(fieldsFile(session.git))
  const headline = firstLine(goal.trim()).replace(/^#+\s+|\.$/g, "")
  const values = new Map([...(latest ?? []), ...fields, ["name", name], ["goal", headline]])
  return (placeholder) => safeText(session, topic)(values.get(placeholder) ?? name)
}

/** The values of those placeholders of `commit as` that the items of `part` fill in. */
function fieldsOf({ git }: Session, part: Part): [string, string][] {
  return itemFieldsIn(git?.setup.plan.message).flatMap((field): [string, string][] => {
    const value = fillText(`{${field}}`, boundItems(part))
    return value === `{${field}}` ? [] : [[field, value]]
  })
}

function fieldsFile({ folder }: NonNullable<Session["git"]>): string {
  return join(folder, "latest-item.json")
}
