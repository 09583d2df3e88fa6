import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { ActionButton, useAction } from "./action.js"
import { Problem } from "./pieces.js"

/** Asks once before it stops the run. */
export function StopButton({ id }: { id: string }): VNode {
  const [step, setStep] = useState<"idle" | "asking" | "sent">("idle")
  const { act, busy, error } = useAction(id)
  const stop = async (): Promise<void> => setStep((await act("stop")) ? "sent" : "idle")
  return (
    <div class="buttons">
      <Problem text={error} />
      {step === "asking" && (
        <ActionButton class="danger" disabled={busy} onPress={stop}>
          Stop this run now
        </ActionButton>
      )}
      <button
        type="button"
        disabled={busy || step === "sent"}
        // The second click of a double click would take the question back.
        onClick={({ detail }) => detail > 1 || setStep(step === "idle" ? "asking" : "idle")}
      >
        {{ idle: "Stop", asking: "Keep going", sent: "Stopping…" }[step]}
      </button>
    </div>
  )
}
