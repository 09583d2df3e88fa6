// What a person needs in order to answer a loop, and the answers that people have given it.
import { dirname, join } from "node:path"
import { own } from "../core/composition/state.js"
import { unruledFindings } from "../core/conclude.js"
import { type Question, takesWords } from "../core/events.js"
import { rulingQuestion } from "../core/questions.js"
import type { Finding } from "../core/results.js"
import type { Running } from "../core/state.js"
import { COMPOSITION_FOLD, compositionDir } from "../state/composition.js"
import { LOOP_FOLD } from "../state/fold.js"
import { type AnswerRecord, type History, readHistory } from "../state/history.js"
import { digestOf, type InboxMessage, isAbout, isHint, isPlainNote, readInbox } from "../state/inbox.js"
import { hasEntry, readJournal, replay } from "../state/journal.js"
import { loopsOf, questionId } from "../state/parts.js"
import type { LoopSummary } from "../state/summary.js"
import { type BothResults, resultsIn } from "../verify/finding.js"

export interface QuestionInFull extends Question {
  answered: boolean
  part?: string
  /** Tells it from another question of the same id. */
  digest: string
  /** Of a ruling, unless its checks are being run again. */
  ruling?: RulingToGive
}

export interface RulingToGive {
  /** The id and the goal of the loop that asks, which may be a part. */
  loop: string
  goal: string
  findings: FindingToRule[]
}

/** `detail` is the evidence of a finding that has no `results`. */
export interface FindingToRule extends Pick<Finding, "id" | "message" | "diff"> {
  results?: BothResults
  detail?: string
}

/** One with no `time` waits for a run to take it. */
export interface GivenAnswer extends Pick<AnswerRecord, "approved" | "text"> {
  /** Its text, less the diff of a ruling. */
  question: string
  part?: string
  time?: number
}

export function questionInFull(summary: LoopSummary): QuestionInFull | undefined {
  const { question, parts } = summary
  if (!question) return undefined
  const asks = ({ id, question: its }: LoopSummary): boolean =>
    its !== undefined && questionId(id, its.id) === question.id
  const asker = parts ? loopsOf(parts).find(({ loop }) => asks(loop))?.loop : summary
  const findings = asker && question.kind === "ruling" ? findingsBehind(asker) : undefined
  const ruling = asker && findings && { loop: asker.id, goal: asker.goal, findings }
  return { ...question, digest: digestOf(question), ruling }
}

function findingsBehind({ stateDir, question }: LoopSummary): FindingToRule[] | undefined {
  const { state } = readJournal(stateDir, LOOP_FOLD)
  if (!state.attempt) return undefined
  const findings = unruledFindings(state as Running, state.attempt)
  if (rulingQuestion(findings, state.attempt.tree).id !== question?.id) return undefined
  return findings.map(({ id, message, diff, detail }) => {
    const results = resultsIn(detail)
    return { id, message, diff, ...(results ? { results } : { detail }) }
  })
}

/** Oldest first. `history` is the loop's own, which a pipeline or flow has none of. */
export function answersGiven(summary: LoopSummary, history: History): GivenAnswer[] {
  const taken = summary.parts ? takenInParts(summary) : history.answers
  return [...taken, ...waitingAnswers(summary)].map(({ question, ...answer }) => ({
    ...answer,
    question: question.kind === "ruling" ? question.text.split("\n\n", 1).join() : question.text,
  }))
}

type PartsAnswer = Omit<GivenAnswer, "question"> & { question: Question }

function takenInParts({ stateDir, parts = [] }: LoopSummary): PartsAnswer[] {
  const answers: PartsAnswer[] = loopsOf(parts).flatMap(({ path, loop }) =>
    takenBy(loop).map((answer) => ({ ...answer, part: path })),
  )
  if (hasEntry(compositionDir(stateDir), "answered")) {
    replay(compositionDir(stateDir), COMPOSITION_FOLD, undefined, (entry, before) => {
      const question = entry.type === "answered" && own(before.questions, entry.path)
      if (question) answers.push({ question, ...entry.answer, part: entry.path, time: entry.time })
    })
  }
  return answers.sort((a, b) => (a.time ?? 0) - (b.time ?? 0))
}

const takenBySummary = new WeakMap<LoopSummary, AnswerRecord[]>()

/** It is read once for each summary, and most parts were never asked anything. */
function takenBy(loop: LoopSummary): AnswerRecord[] {
  const answers =
    takenBySummary.get(loop) ?? (hasEntry(loop.stateDir, "asked") ? readHistory(loop.stateDir).answers : [])
  takenBySummary.set(loop, answers)
  return answers
}

/** The answer to a part lies in its own inbox, or in that of its pipeline or flow. */
function waitingAnswers(summary: LoopSummary): PartsAnswer[] {
  const { stateDir, parts, parent } = summary
  const ofWhole = parts || parent ? readInbox(parent ? join(dirname(stateDir), parent) : stateDir) : []
  const loops = parts ? loopsOf(parts) : [{ loop: summary, path: undefined }]
  const gates =
    parts && ofWhole.length > 0 ? readJournal(compositionDir(stateDir), COMPOSITION_FOLD).state.questions : {}
  const among = (messages: InboxMessage[], question: Question, part?: string): PartsAnswer[] =>
    messages
      .filter((message) =>
        isPlainNote(message) ? takesWords(question) && !isHint(message) : isAbout(message, question),
      )
      .map((message) => ({
        question,
        part,
        text: message.text,
        approved: message.type === "answer" ? message.approved : undefined,
      }))
  const addressed = ofWhole.filter((message) => !isPlainNote(message))
  return [
    ...loops.flatMap(({ path, loop: { id, question, stateDir } }) => {
      if (!question?.answered) return []
      const inWhole = { ...question, id: questionId(id, question.id) }
      return [...among(readInbox(stateDir), question, path), ...among(addressed, inWhole, path)].slice(0, 1)
    }),
    ...Object.entries(gates).flatMap(([path, question]) => among(addressed, question, path).slice(0, 1)),
  ]
}
