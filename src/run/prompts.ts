import { join, resolve } from "node:path"
import { fenced, joined } from "../agents/markdown.js"
import { LoopError, messageOf } from "../errors.js"
import type { PromptCtx, PromptFunction } from "../plan/callbacks.js"
import { formatDuration } from "../plan/duration.js"
import type { PromptRef } from "../plan/plan.js"
import { after } from "../process/run.js"
import { writeWhole } from "../state/files.js"
import { FILES } from "../state/paths.js"
import { attemptOf, type RunContext, stateOf, turnContextOf } from "./context.js"
import { readText } from "./setup.js"
import type { TurnContext } from "./turn.js"

/** The goal as the worker and the judges are given it. */
export async function goalText(ctx: RunContext): Promise<string> {
  const { followUps = [] } = stateOf(ctx)
  const since =
    followUps.length > 0 &&
    "That was met, and the user then asked for what follows. It is now a part of the goal, and where the two differ, the later holds."
  return joined([
    await promptText(ctx, ctx.setup.plan.goal),
    ctx.options.part?.context,
    since,
    ...followUps.map(fenced),
  ])
}

/** A prompt's text for this round. */
export async function promptText(ctx: RunContext, ref: PromptRef | undefined): Promise<string> {
  if (!ref || "text" in ref) return ref?.text ?? ""
  if ("file" in ref) return readText(ctx.setup.barPath(resolve(ctx.setup.root, ref.file)))
  const round = Math.max(1, attemptOf(ctx).round)
  if (ctx.prompts.round !== round) ctx.prompts = { round, texts: new Map() }
  const verdict = stateOf(ctx).last?.verdict
  const previous = verdict && { previous: { feedback: verdict.reason, verdict } }
  const text =
    ctx.prompts.texts.get(ref.function) ??
    callPrompt(ref.function, ctx.setup.functions.prompts[ref.function], { round, ...previous }, turnContextOf(ctx))
  ctx.prompts.texts.set(ref.function, text)
  return text
}

/** A function cannot be ended, so one that outlasts a cancel, or the time for a turn, is left behind. */
export function callPrompt(
  name: string,
  prompt: PromptFunction | undefined,
  about: PromptCtx,
  { signal, timeoutMs }: Pick<TurnContext, "signal" | "timeoutMs">,
): Promise<string> {
  const failure = (what: string, next: string): LoopError =>
    new LoopError("prompt-failed", `The function for \`${name}\` ${what}.`, next)
  const stops: (() => void)[] = []
  return new Promise<string>((resolve, reject) => {
    const cancel = (): void => reject(signal.reason)
    const late = (): void =>
      reject(failure(`did not return within ${formatDuration(timeoutMs ?? 0)}`, "Mend it, or raise `limits.timeout`."))
    if (signal.aborted) return cancel()
    signal.addEventListener("abort", cancel)
    stops.push(after(timeoutMs ?? Infinity, late), () => signal.removeEventListener("abort", cancel))
    const call = async (): Promise<unknown> => prompt?.(about)
    call().then(
      (text) =>
        typeof text === "string" ? resolve(text) : reject(failure("returned no text", "Make it return a string.")),
      (error) => reject(failure(`threw: ${messageOf(error)}`, "Mend it in the config.")),
    )
  }).finally(() => {
    for (const stop of stops) stop()
  })
}

/** Under `debug`, keeps a prompt beside the round's transcript. */
export function keepPrompt(ctx: RunContext, name: string, prompt: string): void {
  if (!ctx.options.debug) return
  const file = `prompt-${name.replace(/\W+/g, "-").slice(0, 80)}.md`
  writeWhole(join(ctx.dir, FILES.round(stateOf(ctx).latest), file), ctx.redactor.text(prompt))
}
