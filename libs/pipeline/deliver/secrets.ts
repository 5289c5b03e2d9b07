import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from "node:crypto";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export const newSecret = (): Buffer => randomBytes(32);

export const showSecret = (secret: Buffer): string => `whsec_${secret.toString("base64")}`;

const deriveKey = (secretKey: string): Buffer =>
  Buffer.from(hkdfSync("sha256", secretKey, "", "landfall webhook secrets", 32));

function decrypt(key: Buffer, sealed: Buffer, owner: string): Buffer | undefined {
  try {
    const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE_BYTES))
      .setAAD(Buffer.from(owner))
      .setAuthTag(sealed.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
  } catch {
    return undefined;
  }
}

/** Encrypts credentials at rest. Each is bound to its owner, so a copied one does not open. */
export class SecretBox {
  readonly #key: Buffer;
  readonly #previousKey: Buffer | undefined;

  constructor(secretKey: string, previousKey?: string) {
    this.#key = deriveKey(secretKey);
    this.#previousKey = previousKey && previousKey !== secretKey ? deriveKey(previousKey) : undefined;
  }

  seal(secret: Buffer, owner: string): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key, nonce).setAAD(Buffer.from(owner));
    return Buffer.concat([nonce, cipher.update(secret), cipher.final(), cipher.getAuthTag()]);
  }

  /** Nothing if neither key opens it. */
  open(sealed: Buffer, owner: string): Buffer | undefined {
    return decrypt(this.#key, sealed, owner) ?? this.#openWithPrevious(sealed, owner);
  }

  /** Nothing unless it was sealed with the previous key. */
  reseal(sealed: Buffer, owner: string): Buffer | undefined {
    const secret = this.#openWithPrevious(sealed, owner);
    return secret && this.seal(secret, owner);
  }

  #openWithPrevious(sealed: Buffer, owner: string): Buffer | undefined {
    return this.#previousKey && decrypt(this.#previousKey, sealed, owner);
  }
}

/** The Standard Webhooks headers, with one signature for each secret in force. */
export function signedHeaders(
  secrets: Buffer[],
  id: string,
  body: string,
  now: Date,
): Record<string, string> {
  const timestamp = String(Math.floor(now.getTime() / 1000));
  const sign = (secret: Buffer): string =>
    `v1,${createHmac("sha256", secret).update(`${id}.${timestamp}.${body}`).digest("base64")}`;
  return {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": secrets.map(sign).join(" "),
  };
}
