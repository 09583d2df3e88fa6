import { readFile } from "node:fs/promises"
import { messageOf } from "../errors.js"
import type { TurnRequest } from "./agent.js"
import { pngStrips } from "./png-strips.js"

export type PromptPart = { type: "text"; text: string } | { type: "image"; mimeType: string; data: string }

/** Model services refuse an image whose stated type is wrong, so the type comes from the bytes and not the name. */
const SIGNATURES = {
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8/,
  "image/webp": /^RIFF.{4}WEBP/s,
}

/** With more in one request, Anthropic refuses any image over 2000 px. */
const MAX_IMAGE_PARTS = 20

/** Each image under its file name, then the prompt, so that what the prompt puts last stays last. */
export async function promptParts({ prompt, images, emit }: TurnRequest): Promise<PromptPart[]> {
  const parts: PromptPart[] = []
  let room = MAX_IMAGE_PARTS
  for (const [index, path] of images.entries()) {
    const label = `Image ${JSON.stringify(path)}`
    try {
      const strips = await readImage(path, Math.floor(room / (images.length - index)))
      room -= strips.length
      const how = strips.length > 1 ? `, cut into ${strips.length} strips from top to bottom` : ""
      parts.push({ type: "text", text: `${label}${how}:` }, ...strips)
    } catch (error) {
      const message = `${label} could not be attached: ${messageOf(error)}`
      emit({ type: "warning", message })
      parts.push({ type: "text", text: message })
    }
  }
  return [...parts, { type: "text", text: prompt }]
}

async function readImage(path: string, mostStrips: number): Promise<PromptPart[]> {
  const bytes = await readFile(path)
  const opening = bytes.toString("latin1", 0, 12)
  const mimeType = Object.entries(SIGNATURES).find(([, signature]) => signature.test(opening))?.[0]
  if (!mimeType) throw new Error("it is not a PNG, JPEG, GIF or WebP file.")
  const strips = mimeType === "image/png" ? cutUp(bytes, mostStrips) : [bytes]
  return strips.map((strip) => ({ type: "image", mimeType, data: strip.toString("base64") }))
}

function cutUp(png: Buffer, most: number): Buffer[] {
  try {
    return pngStrips(png, most)
  } catch {
    // The model's service may read what we cannot.
    return [png]
  }
}
