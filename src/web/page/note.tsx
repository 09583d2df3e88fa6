import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { takesWords } from "../../api/words.js"
import type { LoopView } from "../views.js"
import { ActionButton, useAction } from "./action.js"
import { Command, Problem, Prose } from "./pieces.js"

/** Sends a note, and says what becomes of those that no worker has had yet. */
export function NoteForm({ loop }: { loop: LoopView }): VNode {
  const { takesFollowUp, question, standing, resume } = loop
  const [text, setText] = useState("")
  const { act, busy, error } = useAction(loop.id)
  const waiting = [...loop.followUps.flatMap(({ text, waits }) => (waits ? text : [])), ...loop.notes]
  const settled = standing === "met" || standing === "impossible"
  const asked = question && !question.answered && takesWords(question) ? question : undefined
  const send = async (): Promise<void> => {
    if (await act("notes", { text, question: asked?.id ?? null, digest: asked?.digest })) setText("")
  }
  return (
    <section class="card note">
      <h2>
        <label for="note">{takesFollowUp ? "Ask for a correction" : "Note to the worker"}</label>
      </h2>
      {takesFollowUp && <p class="small">It joins the goal, and the loop opens again with its history and spend.</p>}
      {settled && !takesFollowUp && (
        <p class="small">This loop is settled, so it has no next round unless it reopens.</p>
      )}
      {asked && <p class="small">It also answers the question.</p>}
      {waiting.length > 0 && (
        <div role="status">
          <p class="small">
            {settled
              ? "No worker has read this, and none will unless the loop reopens:"
              : "Waiting for the next round:"}
          </p>
          {waiting.map((note, n) => (
            <blockquote key={n}>
              <Prose text={note} />
            </blockquote>
          ))}
          {resume && !question && !settled && <Command text={resume} />}
        </div>
      )}
      <textarea id="note" rows={2} value={text} onInput={(event) => setText(event.currentTarget.value)} />
      <Problem text={error} />
      <div class="buttons">
        <ActionButton key={asked?.digest} disabled={busy || !text.trim()} onPress={send}>
          {takesFollowUp ? "Send follow-up" : "Send note"}
        </ActionButton>
      </div>
    </section>
  )
}
