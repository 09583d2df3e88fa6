// What the protocol leaves unsaid about a program: where it keeps its state, how to make it ask before it acts, what it spent.
import type { AgentNeeds, AgentProgram, Trouble, TurnRequest } from "../agent.js"
import type { Fields } from "../fields.js"
import type { Vendor } from "../trouble.js"
import type { AcpStream } from "./stream.js"

export interface Profile extends Vendor {
  /** The command that makes it speak the protocol. */
  command: string
  /** Its flags choose the model, and hold it to the turn's permissions. */
  needsFlags?: true
  /** Its flags choose the effort too. */
  takesEffort?: true
  /** Throws a LoopError if it cannot work there. */
  verify?(needs: AgentNeeds): void
  /** `folder` is a judge's session folder. */
  setup(request: TurnRequest, folder?: string): Partial<Omit<AgentProgram, "file">>
  observe?(request: TurnRequest, stream: AcpStream): Promise<Observer>
}

/** Follows what a program reports outside the protocol, for one turn. */
export interface Observer {
  /** Sent in the greeting, among the client's capabilities. */
  asks?: Fields
  /** Hears each message first. True if the message is not to be passed on. */
  hear?(message: Fields): boolean
  /** Hears what it prints besides messages. */
  stray?(printed: string): void
  /** Called once the program has started, for reports that come by another way than messages. */
  follow?(ended: Promise<unknown>): void
  /** Setting this ends the turn. It stands in place of whatever the protocol says of the ending. */
  trouble?: Trouble
  /** Called when the program has gone, with its reply to the prompt and the trouble that the protocol told of. */
  end?(reply: Fields, told: Trouble | undefined, stderr: string): void
}
