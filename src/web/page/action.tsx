// Sending what a person decides, so that one click decides one thing.
import type { ComponentChildren, VNode } from "preact"
import { useEffect, useRef, useState } from "preact/hooks"
import { send } from "./source.js"

interface Action {
  /** Tells whether the server took it. */
  act(verb: string, body?: object): Promise<boolean>
  busy: boolean
  error?: string
}

/** Longer than the gap between the clicks of a double click, which is 500 ms at most by default. */
const DEAF_MS = 800
const actions = new EventTarget()

export function useAction(id: string): Action {
  const [state, setState] = useState<Omit<Action, "act">>({ busy: false })
  const act = async (verb: string, body?: object): Promise<boolean> => {
    setState({ busy: true })
    actions.dispatchEvent(new Event("sending"))
    const error = await send(`loops/${id}/${verb}`, body).then(
      () => undefined,
      ({ message }: Error) => message,
    )
    setState({ busy: false, error })
    actions.dispatchEvent(new Event("sent"))
    return !error
  }
  return { ...state, act }
}

/** Calls `listener` whenever the server has replied to an action from anywhere on the page. */
export function useAfterAction(listener: () => void): void {
  useEffect(() => {
    actions.addEventListener("sent", listener)
    return () => actions.removeEventListener("sent", listener)
  }, [])
}

interface ActionButtonProps {
  onPress(): void
  class?: string
  /** The name for a screen reader, where many buttons have one text. */
  label?: string
  disabled?: boolean
  children: ComponentChildren
}

/**
 * Ignores clicks for a moment after it appears, and after any action, since that may move it under the pointer.
 * So the second half of a double click decides nothing that has not been seen.
 */
export function ActionButton({ onPress, label, disabled, ...rest }: ActionButtonProps): VNode {
  const [deaf, setDeaf] = useState(true)
  const timer = useRef(0)
  useEffect(() => {
    const pause = (): void => {
      setDeaf(true)
      clearTimeout(timer.current)
      timer.current = window.setTimeout(() => setDeaf(false), DEAF_MS)
    }
    pause()
    actions.addEventListener("sending", pause)
    return () => {
      clearTimeout(timer.current)
      actions.removeEventListener("sending", pause)
    }
  }, [])
  // Not `disabled`, which would take the keyboard's focus away.
  const off = deaf || disabled
  return <button {...rest} type="button" aria-label={label} aria-disabled={off} onClick={() => off || onPress()} />
}
