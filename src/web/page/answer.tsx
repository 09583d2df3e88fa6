// What a person can do to a loop: answer its question, send a note, stop it.
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { takesWords } from "../../api/words.js"
import type { LoopView } from "../views.js"
import { Card, Command, Problem, Prose, Sentence } from "./pieces.js"
import { bundle, send } from "./source.js"
import { stateBadge } from "./words.js"

type PendingQuestion = NonNullable<LoopView["question"]>

/** The question, or why the loop is not running, and what comes next. */
export function Situation({ loop }: { loop: LoopView }): VNode | null {
  const { question, standing, resume, next, detail } = loop
  if (question && !question.answered) return <QuestionForm key={question.id} id={loop.id} question={question} />
  if (loop.running || standing === "met" || standing === "new") return null
  const title = { answered: "Your answer is waiting for the next run", interrupted: "The last run was cut off" }
  return (
    <Card
      title={title[standing as keyof typeof title] ?? stateBadge(standing)[0]}
      class={`notice ${stateBadge(standing)[1]}`}
    >
      {detail && <Prose text={detail} />}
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

export function NoteForm({ loop }: { loop: LoopView }): VNode {
  const [text, setText] = useState("")
  const { act, busy, error } = useAction(loop.id)
  const waiting = [...loop.followUps.flatMap(({ text, waits }) => (waits ? text : [])), ...loop.notes]
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault()
    if (await act("notes", { text })) setText("")
  }
  return (
    <form class="card" onSubmit={submit}>
      <h2>
        <label for="note">{loop.takesFollowUp ? "Ask for a correction" : "Note to the worker"}</label>
      </h2>
      {loop.takesFollowUp && (
        <p class="small">It joins the goal, and the loop opens again with its history and spend.</p>
      )}
      {waiting.length > 0 && (
        <div role="status">
          <p class="small">
            {loop.standing === "met" ? "It was met before a worker read:" : "Waiting for the next round:"}
          </p>
          {waiting.map((note) => (
            <blockquote key={note}>
              <Prose text={note} />
            </blockquote>
          ))}
          {loop.resume && !loop.question && loop.standing !== "met" && <Command text={loop.resume} />}
        </div>
      )}
      <textarea id="note" rows={2} value={text} onInput={(event) => setText(event.currentTarget.value)} />
      <Problem text={error} />
      <div class="buttons">
        <button type="submit" disabled={busy || !text.trim()}>
          {loop.takesFollowUp ? "Send follow-up" : "Send note"}
        </button>
      </div>
    </form>
  )
}

export function StopButton({ id }: { id: string }): VNode {
  const [step, setStep] = useState<"idle" | "asking" | "sent">("idle")
  const { act, busy, error } = useAction(id)
  const press = async (): Promise<void> => setStep(step === "idle" ? "asking" : (await act("stop")) ? "sent" : "idle")
  return (
    <div class="buttons">
      <Problem text={error} />
      <button
        type="button"
        class={step === "asking" ? "danger" : ""}
        disabled={busy || step === "sent"}
        onClick={press}
      >
        {{ idle: "Stop", asking: "Stop this run now", sent: "Stopping…" }[step]}
      </button>
      {step === "asking" && (
        <button type="button" onClick={() => setStep("idle")}>
          Keep going
        </button>
      )}
    </div>
  )
}

function QuestionForm({ id, question }: { id: string; question: PendingQuestion }): VNode {
  const [reason, setReason] = useState("")
  const [hint, setHint] = useState<string>()
  const { act, busy, error } = useAction(id)
  const inWords = takesWords(question)
  const press = (verb: "approve" | "reject" | "notes") => (): void => {
    const lacking = verb !== "approve" && !reason.trim()
    setHint(
      lacking ? `Write ${verb === "reject" ? "a reason" : "your answer"} first: the worker acts on it.` : undefined,
    )
    if (!lacking) void act(verb, verb === "notes" ? { text: reason } : { question: question.id, reason })
  }
  return (
    <Card title={bundle ? "It was waiting for an answer" : "This loop needs your answer"} class="notice ask">
      {question.part && <p class="small">From the stage “{question.part}”</p>}
      <p class="prose">{question.text}</p>
      {!bundle && (
        <>
          <label class="small" for="reason">
            {inWords ? "Your answer" : "Reason, needed to reject"}
          </label>
          <div class="reply">
            <textarea id="reason" rows={1} value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
            <div class="buttons">
              {inWords && (
                <button type="button" class="primary" disabled={busy} onClick={press("notes")}>
                  Send answer
                </button>
              )}
              <button type="button" class={inWords ? "" : "primary"} disabled={busy} onClick={press("approve")}>
                Approve
              </button>
              <button type="button" disabled={busy} onClick={press("reject")}>
                Reject
              </button>
            </div>
          </div>
          <Problem text={hint ?? error} />
        </>
      )}
    </Card>
  )
}

/** `act` tells whether the server took it. */
function useAction(id: string): { act(verb: string, body?: object): Promise<boolean>; busy: boolean; error?: string } {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false })
  const act = async (verb: string, body?: object): Promise<boolean> => {
    setState({ busy: true })
    const error = await send(`loops/${id}/${verb}`, body).then(
      () => undefined,
      ({ message }: Error) => message,
    )
    setState({ busy: false, error })
    return !error
  }
  return { ...state, act }
}
