import type { Trouble, TurnRequest } from "../agent.js"
import { type Fields, fields, text } from "../fields.js"
import { refusal } from "../permit.js"
import { type AgentSession, openSession } from "../session.js"
import { codexProgram } from "./setup.js"
import type { CodexStream } from "./stream.js"
import { CODEX } from "./trouble.js"

/** A running `codex app-server`, which speaks JSON-RPC. */
export class AppServer {
  readonly ended: Promise<Trouble>
  private readonly session: AgentSession
  private readonly waiting = new Map<unknown, (reply: Fields) => void>()
  private calls = 0

  constructor(
    private readonly request: TurnRequest,
    private readonly stream: CodexStream,
  ) {
    this.session = openSession(CODEX.name, request, codexProgram(request), {
      message: (message) => this.receive(message),
      interrupt: () => this.interrupt(),
    })
    this.ended = this.session.ended
  }

  /** Never settles if the program ends first. */
  call(method: string, params: object): Promise<Fields> {
    const id = ++this.calls
    this.session.send({ id, method, params })
    return new Promise((resolve, reject) =>
      this.waiting.set(id, ({ result, error }) =>
        error ? reject(new Error(text(fields(error).message))) : resolve(fields(result)),
      ),
    )
  }

  notify(method: string): void {
    this.session.send({ method })
  }

  close(): void {
    this.session.close()
  }

  private interrupt(): void {
    const { threadId, turnId } = this.stream
    if (turnId) this.session.send({ id: "stop", method: "turn/interrupt", params: { threadId, turnId } })
    else this.close()
  }

  private receive(message: Fields): void {
    const { id, method } = message
    if (typeof method !== "string") this.waiting.get(id)?.(message)
    else if (id !== undefined) this.session.send({ id, ...this.reply(method, fields(message.params)) })
    else this.stream.read(method, fields(message.params))
    if (this.stream.completed) this.close()
    else if (this.stream.lastingTrouble) this.session.interrupt()
  }

  /** It is set to ask only when it has no sandbox of its own, and only so that a push can be refused. */
  private reply(method: string, params: Fields): object {
    if (method === "item/commandExecution/requestApproval" || method === "item/fileChange/requestApproval") {
      const refused = refusal(this.request, { kind: "execute", command: text(params.command) })
      return { result: { decision: refused ? "decline" : "accept" } }
    }
    return { error: { code: -32601, message: "Nobody is there to answer." } }
  }
}
