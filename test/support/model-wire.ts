// A scripted step in the wire formats of Anthropic's Messages API, OpenAI's Responses API and the Gemini API.
import { randomBytes } from "node:crypto"
import type { ServerResponse } from "node:http"
import type { Step } from "./model.js"

export function answerMessages(body, step: Step, response: ServerResponse) {
  const content = messageBlocks(body, step)
  const tokens = tokensOf(step)
  const usage = {
    input_tokens: tokens.in,
    cache_read_input_tokens: tokens.cacheRead,
    cache_creation_input_tokens: tokens.cacheWrite,
    output_tokens: tokens.out,
  }
  const message = { id: id("msg"), type: "message", role: "assistant", model: body.model, stop_sequence: null }
  const stop_reason = content.some((block) => block.type === "tool_use") ? "tool_use" : "end_turn"
  if (!body.stream) {
    return step.cut ? breakOff(response, step) : sendJson(response, 200, { ...message, content, stop_reason, usage })
  }
  const send = openEvents(response, step)
  // As in the real API, the output count is a placeholder until `message_delta`.
  const opening = { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } }
  send("message_start", { message: opening })
  for (const [index, block] of content.entries()) {
    const [empty, type, key, whole] = {
      thinking: [{ thinking: "", signature: "" }, "thinking_delta", "thinking", block.thinking],
      text: [{ text: "" }, "text_delta", "text", block.text],
      tool_use: [{ input: {} }, "input_json_delta", "partial_json", JSON.stringify(block.input)],
    }[block.type]
    send("content_block_start", { index, content_block: { ...block, ...empty } })
    for (const piece of pieces(whole)) send("content_block_delta", { index, delta: { type, [key]: piece } })
    if (block.signature) {
      send("content_block_delta", { index, delta: { type: "signature_delta", signature: block.signature } })
    }
    if (step.cut && block.type === "text") return breakOff(response, step)
    send("content_block_stop", { index })
  }
  send("message_delta", { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: tokens.out } })
  send("message_stop", {})
  response.end()
}

function messageBlocks(body, step: Step) {
  const offers = (name) => body.tools?.some((tool) => tool.name === name)
  const blocks = []
  const say = (text) => blocks.push({ type: "text", text })
  const call = (name, input) => blocks.push({ type: "tool_use", id: id("toolu"), name, input })
  if (step.thinking) blocks.push({ type: "thinking", thinking: step.thinking, signature: "c2lnbmVk" })
  if (step.text || step.cut) say(step.text ?? "Half an answ")
  // The tools of opencode and Copilot CLI are named in lower case.
  if (step.write && offers("write")) call("write", { filePath: step.write.path, content: step.write.content })
  else if (step.write && offers("view")) call("create", { path: step.write.path, file_text: step.write.content })
  else if (step.write) call("Write", { file_path: step.write.path, content: step.write.content })
  if (step.read && offers("view")) call("view", { path: step.read })
  else if (step.read && offers("read")) call("read", { filePath: step.read })
  else if (step.read) call("Read", { file_path: step.read })
  if (step.shell) call(offers("bash") ? "bash" : "Bash", { command: step.shell, description: "Scripted" })
  if (step.tool) call(step.tool.name, step.tool.input)
  if (step.json && offers("StructuredOutput")) call("StructuredOutput", step.json)
  else if (step.json) say(JSON.stringify(step.json))
  return blocks
}

export function answerResponses(body, step: Step, response: ServerResponse) {
  const output = responseItems(body, step)
  const send = openEvents(response, step)
  const head = { id: id("resp"), object: "response", model: body.model }
  send("response.created", { response: { ...head, status: "in_progress" } })
  for (const [output_index, item] of output.entries()) {
    const isMessage = item.type === "message"
    send("response.output_item.added", { output_index, item: isMessage ? { ...item, content: [] } : item })
    for (const delta of isMessage ? pieces(item.content[0].text) : []) {
      send("response.output_text.delta", { item_id: item.id, output_index, content_index: 0, delta })
    }
    if (step.cut && isMessage) return breakOff(response, step)
    send("response.output_item.done", { output_index, item })
  }
  const tokens = tokensOf(step)
  const usage = {
    input_tokens: tokens.in + tokens.cacheRead,
    input_tokens_details: { cached_tokens: tokens.cacheRead },
    output_tokens: tokens.out,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: tokens.in + tokens.cacheRead + tokens.out,
  }
  send("response.completed", { response: { ...head, status: "completed", output, usage } })
  response.end()
}

function responseItems(body, step: Step) {
  const items = []
  const say = (text) =>
    items.push({ type: "message", id: id("msg"), role: "assistant", content: [{ type: "output_text", text }] })
  const call = (name, input, namespace?) =>
    items.push({
      call_id: id("call"),
      name,
      namespace,
      ...(typeof input === "string"
        ? { type: "custom_tool_call", id: id("ctc"), input }
        : { type: "function_call", id: id("fc"), arguments: JSON.stringify(input) }),
    })
  // Codex's newer models reach every tool through one that runs JavaScript.
  const direct = body.tools?.some((tool) => tool.name === "exec_command")
  const use = (name, input) =>
    direct ? call(name, input) : call("exec", `text(await tools.${name}(${JSON.stringify(input)}));`)
  if (step.thinking) {
    items.push({ type: "reasoning", id: id("rs"), summary: [{ type: "summary_text", text: step.thinking }] })
  }
  if (step.text || step.cut) say(step.text ?? "Half an answ")
  if (step.write) {
    const lines = step.write.content.trimEnd().replace(/^/gm, "+")
    use("apply_patch", `*** Begin Patch\n*** Add File: ${step.write.path}\n${lines}\n*** End Patch\n`)
  }
  if (step.read) use("exec_command", { cmd: `cat '${step.read}'`, login: false })
  if (step.shell) use("exec_command", { cmd: step.shell, login: false })
  if (step.tool) call(step.tool.name, step.tool.input, step.tool.namespace)
  if (step.json) say(JSON.stringify(step.json))
  return items
}

export function answerContent(body, step: Step, response: ServerResponse) {
  const parts = contentParts(step)
  const tokens = tokensOf(step)
  const usageMetadata = {
    promptTokenCount: tokens.in + tokens.cacheRead,
    cachedContentTokenCount: tokens.cacheRead,
    // Thinking is billed as output, and counted apart from it.
    thoughtsTokenCount: tokens.out >> 1,
    candidatesTokenCount: tokens.out - (tokens.out >> 1),
    totalTokenCount: tokens.in + tokens.cacheRead + tokens.out,
  }
  const chunk = (parts, finishReason?) => ({
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason }],
    modelVersion: body.model,
    ...(finishReason && { usageMetadata }),
  })
  if (!body.stream) return sendJson(response, 200, chunk(parts, "STOP"))
  response.writeHead(200, { "content-type": "text/event-stream" })
  const send = (data) => response.write(`data: ${JSON.stringify(data)}\r\n\r\n`)
  for (const part of parts) {
    const isText = part.text && !part.thought
    for (const piece of isText ? pieces(part.text).map((text) => ({ text })) : [part]) send(chunk([piece]))
    if (step.cut && isText) return breakOff(response, step)
  }
  send(chunk([], "STOP"))
  response.end()
}

function contentParts(step: Step) {
  const parts = []
  const call = (name, args) => parts.push({ functionCall: { name, args } })
  if (step.thinking) parts.push({ thought: true, text: step.thinking })
  if (step.text || step.cut) parts.push({ text: step.text ?? "Half an answ" })
  if (step.write) call("write_file", { file_path: step.write.path, content: step.write.content })
  if (step.read) call("read_file", { file_path: step.read })
  if (step.shell) call("run_shell_command", { command: step.shell })
  if (step.tool) call(step.tool.name, step.tool.input)
  if (step.json) parts.push({ text: JSON.stringify(step.json) })
  return parts
}

export function sendJson(response: ServerResponse, status: number, body: object, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers })
  response.end(JSON.stringify(body))
}

function openEvents(response: ServerResponse, step: Step) {
  response.writeHead(200, { "content-type": "text/event-stream", "request-id": id("req"), ...step.headers })
  return (type, data) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`)
}

function breakOff(response: ServerResponse, step: Step) {
  if (step.cut === "drop") setTimeout(() => response.destroy(), 50)
}

function tokensOf(step: Step) {
  return { in: 1000, out: 50, cacheRead: 0, cacheWrite: 0, ...step.usage }
}

function pieces(whole: string) {
  return whole.match(new RegExp(`[^]{1,${Math.max(8, Math.ceil(whole.length / 4))}}`, "gu")) ?? []
}

function id(prefix: string) {
  return `${prefix}_${randomBytes(8).toString("hex")}`
}
