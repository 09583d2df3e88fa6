// Where a loop stands with its people: its question, the answers that it has had, and how its run ended.
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import type { GivenAnswer, QuestionInFull } from "../../api/questions.js"
import { takesWords } from "../../api/words.js"
import type { LoopView } from "../views.js"
import { ActionButton, useAction } from "./action.js"
import { Badge, Card, Command, Problem, Prose, Sentence, useFirst } from "./pieces.js"
import { Ruling } from "./ruling.js"
import { bundle } from "./source.js"
import { moment, stateBadge } from "./words.js"

const FIRST_ANSWERS = 3

export function Situation({ loop }: { loop: LoopView }): VNode {
  const { question, answers } = loop
  const [earlier] = useState(answers.filter(({ time }) => time).length)
  const latest = answers.length > earlier ? answers.at(-1) : undefined
  return (
    <>
      {latest && (
        <section class="card notice idle" role="status" aria-label="The latest answer">
          <Answer answer={latest} />
        </section>
      )}
      <Ending loop={loop} />
      {question && !question.answered && (
        <QuestionForm key={question.id + question.digest} id={loop.id} question={question} />
      )}
    </>
  )
}

/** Every answer, the latest first. */
export function Answers({ answers }: { answers: GivenAnswer[] }): VNode | null {
  const [shown, more] = useFirst(answers.toReversed(), FIRST_ANSWERS)
  if (answers.length === 0) return null
  return (
    <Card title="Answers" class="answers">
      {shown.map((answer, n) => (
        <Answer key={answers.length - n} answer={answer} />
      ))}
      {more}
    </Card>
  )
}

function Answer({ answer: { question, part, approved, text, time } }: { answer: GivenAnswer }): VNode {
  return (
    <div class="answer">
      <div class="title">
        <Badge
          of={approved === undefined ? ["Answered", "idle"] : approved ? ["Approved", "good"] : ["Rejected", "bad"]}
        />
        <span class="small">{[part, time ? moment(time) : "not taken by a run yet"].filter(Boolean).join(" · ")}</span>
      </div>
      <Prose text={question} />
      {text && (
        <blockquote>
          <Prose text={text} />
        </blockquote>
      )}
    </div>
  )
}

/** Why the loop is not running, and what comes next. Where it only waits, its question says that. */
function Ending({ loop }: { loop: LoopView }): VNode | null {
  const { question, standing, resume, next } = loop
  if (loop.running || standing === "met" || standing === "new" || standing === "waiting") return null
  const title = {
    answered: "Your answer is waiting for the next run",
    interrupted: "The last run was cut off",
    cancel: "The run was stopped",
  }
  const [label, tone] = stateBadge(standing)
  const why = question ? loop.ending : loop.detail
  return (
    <Card title={title[standing as keyof typeof title] ?? label} class={`notice ${tone}`}>
      {why && <Prose text={why} />}
      {question && !question.answered && standing in title && (
        <p>Its question is still open. The next run takes the answer.</p>
      )}
      {next ? (
        <p>
          <Sentence text={next} />
        </p>
      ) : (
        resume && <Command text={resume} />
      )}
    </Card>
  )
}

function QuestionForm({ id, question }: { id: string; question: QuestionInFull }): VNode {
  const [reason, setReason] = useState("")
  const [hint, setHint] = useState<string>()
  const { act, busy, error } = useAction(id)
  const inWords = takesWords(question)
  const press = (verb: "approve" | "reject" | "notes") => (): void => {
    const lacking = verb !== "approve" && !reason.trim()
    setHint(
      lacking ? `Write ${verb === "reject" ? "a reason" : "your answer"} first: the worker acts on it.` : undefined,
    )
    const shown = { question: question.id, digest: question.digest }
    if (!lacking) void act(verb, verb === "notes" ? { ...shown, text: reason } : { ...shown, reason })
  }
  return (
    <Card title={bundle ? "It was waiting for an answer" : "This loop needs your answer"} class="notice ask">
      {question.part && <p class="small">From the stage “{question.part}”</p>}
      {question.ruling ? <Ruling {...question.ruling} /> : <p class="prose">{question.text}</p>}
      {!bundle && (
        <>
          <label class="small" for="reason">
            {inWords ? "Your answer" : "Reason, needed to reject"}
          </label>
          <div class="reply">
            <textarea id="reason" rows={1} value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
            <div class="buttons">
              {inWords && (
                <ActionButton class="primary" disabled={busy} onPress={press("notes")}>
                  Send answer
                </ActionButton>
              )}
              <ActionButton class={inWords ? "" : "primary"} disabled={busy} onPress={press("approve")}>
                Approve
              </ActionButton>
              <ActionButton disabled={busy} onPress={press("reject")}>
                Reject
              </ActionButton>
            </div>
          </div>
          <Problem text={hint ?? error} />
        </>
      )}
    </Card>
  )
}
