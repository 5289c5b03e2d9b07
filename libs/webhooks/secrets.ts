import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from "node:crypto";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export const newSecret = (): Buffer => randomBytes(32);

export const showSecret = (secret: Buffer): string => `whsec_${secret.toString("base64")}`;

/** Encrypts signing secrets at rest. Each is bound to its endpoint, so a copied one does not open. */
export class SecretBox {
  readonly #key: Buffer;

  constructor(secretKey: string, _previousKey?: string) {
    this.#key = Buffer.from(hkdfSync("sha256", secretKey, "", "landfall webhook secrets", 32));
  }

  seal(secret: Buffer, endpointId: string): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key, nonce).setAAD(Buffer.from(endpointId));
    return Buffer.concat([nonce, cipher.update(secret), cipher.final(), cipher.getAuthTag()]);
  }

  opens(sealed: Buffer, endpointId: string): boolean {
    try {
      this.open(sealed, endpointId);
      return true;
    } catch {
      return false;
    }
  }

  open(sealed: Buffer, endpointId: string): Buffer {
    const decipher = createDecipheriv(CIPHER, this.#key, sealed.subarray(0, NONCE_BYTES))
      .setAAD(Buffer.from(endpointId))
      .setAuthTag(sealed.subarray(-TAG_BYTES));
    try {
      return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    } catch {
      throw new Error(
        `SECRET_KEY does not open the secret of ${endpointId}. Restore the key, or rotate the secret.`,
      );
    }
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
    "user-agent": "landfall",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": secrets.map(sign).join(" "),
  };
}
